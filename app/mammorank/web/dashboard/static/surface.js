// A canvas that fills its figure at the screen's own resolution.

export function surface(canvas, draw) {
  const context = canvas.getContext("2d");
  const paint = () => {
    const { clientWidth: width, clientHeight: height } = canvas;
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.imageSmoothingQuality = "high";
    draw(context, width, height);
  };
  new ResizeObserver(paint).observe(canvas);
  return paint;
}

// Call `move` with each pointer event of a drag, and with the one that began it.
export function onDrag(canvas, move) {
  let start = null;
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture((start = event).pointerId);
  });
  canvas.addEventListener("pointermove", (event) => start && move(event, start));
  canvas.addEventListener("lostpointercapture", () => (start = null));
}
