// Zoom, pan, layers and keyboard steps for one image.
const svg = document.querySelector(".viewer");
const view = svg.viewBox.baseVal;
const whole = { width: view.width, height: view.height };
const pointers = new Map();

function rescale() {
  const unit = 1 / svg.getScreenCTM().a;
  svg.style.setProperty("--unit", unit);
  svg.classList.toggle("close", unit < 0.34);
}

function zoom(factor, about = { x: view.x + view.width / 2, y: view.y + view.height / 2 }) {
  const scale = Math.min(Math.max(view.width / factor, 8), whole.width) / view.width;
  [view.x, view.y] = [about.x - (about.x - view.x) * scale, about.y - (about.y - view.y) * scale];
  [view.width, view.height] = [view.width * scale, view.height * scale];
  if (view.width >= whole.width * 0.999) Object.assign(view, whole, { x: 0, y: 0 });
  rescale();
}

const inImage = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
const apart = (one, other) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY);

svg.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoom(Math.exp(-event.deltaY / 400), inImage(event));
});
svg.addEventListener("dblclick", (event) => zoom(2, inImage(event)));
svg.addEventListener("pointerdown", (event) => {
  svg.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, event);
});
svg.addEventListener("lostpointercapture", (event) => pointers.delete(event.pointerId));
svg.addEventListener("pointermove", (event) => {
  const before = pointers.get(event.pointerId);
  if (!before) return;
  const other = [...pointers.values()].find((one) => one !== before);
  if (other) zoom(apart(event, other) / apart(before, other), inImage(other));
  else {
    const [from, to] = [inImage(before), inImage(event)];
    [view.x, view.y] = [view.x + from.x - to.x, view.y + from.y - to.y];
  }
  pointers.set(event.pointerId, event);
});

for (const button of document.querySelectorAll("[data-zoom]")) button.addEventListener("click", () => zoom(Number(button.dataset.zoom)));
for (const box of document.querySelectorAll("[data-toggles]")) {
  const apply = () => {
    sessionStorage[box.dataset.toggles] = box.checked;
    for (const layer of svg.querySelectorAll(`[data-layer=${box.dataset.toggles}]`)) layer.style.display = box.checked ? "" : "none";
  };
  box.checked = JSON.parse(sessionStorage[box.dataset.toggles] ?? box.checked);
  box.addEventListener("change", apply);
  apply();
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select")) return;
  const control = document.querySelector(`[data-key="${CSS.escape(event.key === "=" ? "+" : event.key)}"]`);
  // A key that is held down must not send the form of each page that follows.
  if (!(event.repeat && control?.form)) control?.click();
});
new ResizeObserver(rescale).observe(svg);

// A worker draws a large image's layers. Until it has, the site answers 202 and the thumbnail shows through.
const drawing = document.querySelector("#drawing");
for (const layer of svg.querySelectorAll("[data-awaited]")) {
  for (let pause = 250; ; pause = Math.min(2 * pause, 3000)) {
    const response = await fetch(layer.dataset.awaited, { method: "HEAD" }).catch(() => null);
    if (response && response.status !== 202 && response.status < 500) break;
    drawing.hidden = false;
    await new Promise((wake) => setTimeout(wake, pause));
  }
  layer.setAttribute("href", layer.dataset.awaited);
}
drawing.hidden = true;
