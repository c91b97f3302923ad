// What every page does: post its forms to the API, and answer the keyboard.
//
// A form reloads the page when it succeeds, unless `data-then` names an address or "stay".
// In `data-then` and `data-done`, {a.b} stands for that field of the answer.

import { post, tell } from "./api.js";

const fill = (text, answer) =>
  text.replace(/{([\w.]+)}/g, (_, path) => path.split(".").reduce((o, key) => o?.[key], answer));

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  const fields = new FormData(form, event.submitter);
  try {
    const json = { "Content-Type": "application/json" };
    const response = await (fields.has("file")
      ? post(form.action, fields)
      : post(form.action, JSON.stringify(Object.fromEntries(fields)), json));
    const answer = response.status === 204 ? {} : await response.json();
    const { then, done = "" } = form.dataset;
    if (then !== "stay") return then ? location.assign(fill(then, answer)) : location.reload();
    tell(form, fill(done, { origin: location.origin, ...answer }));
    form.dispatchEvent(new CustomEvent("answered", { detail: answer }));
  } catch (error) {
    tell(form, error.message, true);
  }
  form.ariaBusy = null;
});

export const isShortcut = (event) =>
  !(event.ctrlKey || event.metaKey || event.altKey) &&
  !event.target.matches("input:not([type=radio]), select, textarea");

document.addEventListener("keydown", (event) => {
  if (!isShortcut(event)) return;
  const control = document.querySelector(`[data-key="${CSS.escape(event.key.toLowerCase())}"]`);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (control) {
    event.preventDefault();
    if (control.matches("input")) control.focus();
    control.click();
  } else if (step && event.target.matches(".rows a")) {
    event.preventDefault();
    const links = [...document.querySelectorAll(".rows a")];
    links[links.indexOf(event.target) + step]?.focus();
  }
});

// A patient must not stay on an unattended screen after the session has timed out.
const { idleMinutes } = document.documentElement.dataset;
if (idleMinutes) setTimeout(() => location.replace("/sign-in"), idleMinutes * 60_000);
