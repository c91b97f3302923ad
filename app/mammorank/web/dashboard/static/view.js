// One ROI at its full 16 bits, with window, zoom, pan and a scale bar.

import { onDrag, surface } from "./surface.js";

const WHITE = 65535;

export class View {
  constructor(figure, toggles) {
    this.figure = figure;
    this.toggles = toggles;
    [this.columns, this.rows] = figure.dataset.box.split(",").slice(2).map(Number);
    [this.mmAcross, this.mmDown] = figure.dataset.spacing.split(",").map(Number);
    this.shown = new OffscreenCanvas(this.columns, this.rows);
    this.pictures = {};

    const canvas = figure.querySelector("canvas");
    this.paint = surface(canvas, (...size) => this.draw(...size));
    onDrag(canvas, ({ movementX: x, movementY: y, shiftKey, buttons }) =>
      shiftKey || buttons > 1 ? this.pan(x, y) : this.window(y / 400, x / 200),
    );
    canvas.addEventListener("contextmenu", (event) => event.preventDefault());
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(event.deltaY < 0 ? 1.15 : 1 / 1.15);
    });
    this.reset();
    this.load().catch(() => {
      figure.querySelector("figcaption").append(" · The image did not load. Reload the page.");
    });
  }

  async load() {
    const response = await fetch(`${this.figure.dataset.view}/pixels`);
    if (!response.ok) throw new Error(response.statusText);
    this.pixels = new Uint16Array(await response.arrayBuffer());
    this.render();
    this.figure.dataset.loaded = "";
  }

  reset() {
    Object.assign(this, { centre: 0.5, width: 1, scale: 1, x: 0, y: 0 });
    this.render();
  }

  window(darker, wider) {
    this.centre = Math.min(1.5, Math.max(-0.5, this.centre + darker * this.width));
    this.width = Math.min(4, Math.max(0.002, this.width * Math.exp(wider)));
    this.render();
  }

  zoom(factor) {
    factor = Math.min(32, Math.max(0.25, this.scale * factor)) / this.scale;
    this.scale *= factor;
    this.pan(this.x * (factor - 1), this.y * (factor - 1));
  }

  pan(x, y) {
    this.x += x;
    this.y += y;
    this.paint();
  }

  // Window the stored values into the 8 bits that a screen shows.
  render() {
    if (!this.pixels) return;
    const colours = Uint32Array.from({ length: WHITE + 1 }, (_, value) => {
      const level = Math.min(1, Math.max(0, (value / WHITE - this.centre) / this.width + 0.5));
      return 0xff000000 + 0x010101 * Math.round(255 * (this.toggles.invert ? 1 - level : level));
    });
    const image = new ImageData(this.columns, this.rows);
    const rgba = new Uint32Array(image.data.buffer);
    for (let at = 0; at < rgba.length; at++) rgba[at] = colours[this.pixels[at]];
    this.shown.getContext("2d").putImageData(image, 0, 0);
    this.paint();
  }

  // A picture from the service, fetched when it is first wanted.
  picture(kind) {
    this.pictures[kind] ??= Object.assign(new Image(), {
      onload: this.paint,
      src: `${this.figure.dataset.view}/${kind}`,
    });
    return this.pictures[kind].naturalWidth ? this.pictures[kind] : null;
  }

  draw(context, width, height) {
    const place = (across, down) => {
      const fit = this.scale * Math.min(width / across, height / down);
      const [w, h] = [across * fit, down * fit];
      return [(width - w) / 2 + this.x, (height - h) / 2 + this.y, w, h];
    };
    if (this.toggles.input) {
      const input = this.picture("input");
      context.imageSmoothingEnabled = false;
      if (input) context.drawImage(input, ...place(input.width, input.height));
      return this.caption(context, height, "Input: plain above, specks raised below");
    }
    const area = place(this.columns * (this.mmAcross || 1), this.rows * (this.mmDown || 1));
    context.drawImage(this.shown, ...area);
    const evidence = this.toggles.evidence && this.picture("evidence");
    if (evidence) context.drawImage(evidence, ...area);
    if (!this.mmAcross) return this.caption(context, height, "Scale unknown");

    const perMm = area[2] / (this.columns * this.mmAcross);
    const mm = [50, 20, 10, 5, 2, 1, 0.5].find((each) => each * perMm < width / 3) ?? 0.1;
    this.caption(context, height, `${mm} mm`, mm * perMm);
  }

  caption(context, height, text, bar = 0) {
    context.font = getComputedStyle(this.figure).font || "14px system-ui";
    const words = context.measureText(text).width;
    context.fillStyle = "#000";
    context.fillRect(8, height - 38, bar + words + (bar ? 24 : 16), 30);
    context.fillStyle = "#ccd4db";
    context.fillRect(16, height - 24, bar, 3);
    context.fillText(text, bar ? bar + 24 : 16, height - 18);
  }
}
