// Dragging slides the picture. Letting go tells the server the new centre, and it draws the rest.

const WIDTH = 640;
const TILE = 256;
let drag;

addEventListener("pointerdown", (event) => {
  const view = event.target.closest(".a2-map-view");
  if (!view || event.button || event.target.closest("button, label")) return;
  drag = { view, x: event.clientX, y: event.clientY };
  view.setPointerCapture(event.pointerId);
  event.preventDefault();
});

const worldOf = (view) => view.querySelector(".a2-map-world");

addEventListener("pointermove", ({ clientX, clientY }) => {
  if (drag) worldOf(drag.view).style.translate = `${clientX - drag.x}px ${clientY - drag.y}px`;
});

addEventListener("pointercancel", () => {
  if (drag) worldOf(drag.view).style.translate = "";
  drag = undefined;
});

addEventListener("pointerup", ({ clientX, clientY }) => {
  if (!drag) return;
  const { view } = drag;
  const [right, down] = [clientX - drag.x, clientY - drag.y];
  drag = undefined;
  if (Math.hypot(right, down) < 4) return void (worldOf(view).style.translate = "");
  const [x, y, zoom] = view.dataset.view.split(",").map(Number);
  const side = (TILE * 2 ** zoom * view.clientWidth) / WIDTH;
  const input = view.querySelector("input[hidden]");
  input.value = [x - right / side, y - down / side, zoom];
  input.dispatchEvent(new Event("input", { bubbles: true }));
  // The patch takes the slide away. This is for a move that changed nothing, or never arrived.
  setTimeout(() => drag || (worldOf(view).style.translate = ""), 2000);
});
