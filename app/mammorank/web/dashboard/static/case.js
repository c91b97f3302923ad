// The case page: its views, and the keys that work them all together.

import { isShortcut } from "./forms.js";
import { View } from "./view.js";

const toggles = {};
const views = [...document.querySelectorAll("[data-view]")].map((each) => new View(each, toggles));

for (const button of document.querySelectorAll("[data-toggle]")) {
  button.addEventListener("click", () => {
    button.ariaPressed = toggles[button.dataset.toggle] = !toggles[button.dataset.toggle];
    views.forEach((view) => view.render());
  });
}
document.querySelector("[data-reset]").addEventListener("click", () => {
  views.forEach((view) => view.reset());
});

const KEYS = {
  w: (view) => view.window(-0.05, 0),
  s: (view) => view.window(0.05, 0),
  q: (view) => view.window(0, -0.1),
  d: (view) => view.window(0, 0.1),
  "+": (view) => view.zoom(1.25),
  "=": (view) => view.zoom(1.25),
  "-": (view) => view.zoom(0.8),
};
const PANS = { ArrowLeft: [40, 0], ArrowRight: [-40, 0], ArrowUp: [0, 40], ArrowDown: [0, -40] };

document.addEventListener("keydown", (event) => {
  if (!isShortcut(event)) return;
  const pan = event.shiftKey && PANS[event.key];
  const action = pan ? (view) => view.pan(...pan) : KEYS[event.key.toLowerCase()];
  if (action) {
    event.preventDefault();
    views.forEach(action);
  } else if (event.key === "Enter" && !event.repeat && event.target === document.body) {
    document.querySelector("#read")?.requestSubmit();
  }
});
