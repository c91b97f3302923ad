// Choose an image, and drag a box on it. The form's `box` field is the one record of the box.

import { post, tell } from "./api.js";
import { onDrag, surface } from "./surface.js";

const form = document.querySelector("#new");
const drop = document.querySelector("#drop");
const canvas = drop.querySelector("canvas");
const { file, box } = form.elements;
let image = null;

const paint = surface(canvas, (context, width, height) => {
  if (!image) return;
  const fit = Math.min(width / image.columns, height / image.rows);
  const [left, top] = [(width - image.columns * fit) / 2, (height - image.rows * fit) / 2];
  Object.assign(image, { fit, left, top });
  context.drawImage(image.bitmap, left, top, image.columns * fit, image.rows * fit);
  const [x, y, w, h] = box.value.split(",").map((value) => value * fit);
  Object.assign(context, { strokeStyle: "#ffb02e", lineWidth: 2 });
  context.strokeRect(left + x, top + y, w, h);
});

async function show() {
  const [chosen] = file.files;
  image = null;
  box.value = "";
  tell(form, "");
  try {
    const response = chosen && (await post("/new/overview", chosen));
    const bitmap = response && (await createImageBitmap(await response.blob()));
    if (bitmap && chosen === file.files[0]) {
      const [columns, rows] = response.headers.get("X-Size").split(",").map(Number);
      image = { bitmap, columns, rows };
      box.required = response.headers.get("X-Needs-Box") === "1";
      document.querySelector("#prompt").textContent = box.required
        ? "Drag a box closely around the lesion."
        : "This is a crop. Drag a box only to narrow it.";
    }
  } catch (error) {
    tell(form, error.message, true);
  }
  drop.querySelector(".empty").hidden = Boolean(image);
  paint();
}

file.addEventListener("change", show);
if (file.files.length) show(); // chosen before this script had loaded
box.addEventListener("input", paint);
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  event.preventDefault();
  file.files = event.dataTransfer.files;
  show();
});

onDrag(canvas, (...ends) => {
  if (!image) return;
  const corner = canvas.getBoundingClientRect();
  const span = (client, origin, limit) =>
    ends
      .map((end) => Math.round((end[client] - origin) / image.fit))
      .map((value) => Math.min(limit, Math.max(0, value)))
      .sort((a, b) => a - b);
  const [left, right] = span("clientX", corner.left + image.left, image.columns);
  const [top, bottom] = span("clientY", corner.top + image.top, image.rows);
  box.value = [left, top, right - left, bottom - top].join();
  paint();
});
