// Lets a mouse, a finger or the keyboard point at places in a plane.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const STEPS_ACROSS = 60;
const SHIFT_FACTOR = 5;

/**
 * `current()` is the place from which the arrow keys move. The handlers are optional:
 * - `move(place, isPressed, device)`; the arrow keys count as pressed;
 * - `press(place, device)`, where the device is "mouse", "touch", "pen" or "keyboard";
 * - `release()`, which the keyboard never calls.
 */
export function followPointing(plane, current, { move, press, release }) {
  const { element } = plane;
  const listen = (type, listener) =>
    element.addEventListener(type, (event) => plane.bounds && listener(event));

  function placeUnder({ clientX, clientY }) {
    const { left, top } = element.getBoundingClientRect();
    return plane.placeOf([clientX - left, clientY - top]);
  }

  listen("pointerdown", (event) => {
    if (event.button !== 0) return;
    element.setPointerCapture(event.pointerId);
    press?.(placeUnder(event), event.pointerType);
    move?.(placeUnder(event), true, event.pointerType);
  });
  listen("pointermove", (event) => {
    move?.(placeUnder(event), element.hasPointerCapture(event.pointerId), event.pointerType);
  });
  listen("lostpointercapture", () => release?.());
  listen("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key in ARROWS) {
      const step = (plane.width / STEPS_ACROSS) * (event.shiftKey ? SHIFT_FACTOR : 1);
      const pixel = plane.pixelOf(current()).map((at, axis) => at + step * ARROWS[event.key][axis]);
      move?.(plane.placeOf(pixel), true, "keyboard");
    } else if (event.key === "Enter" || event.key === " ") {
      press?.(current(), "keyboard");
    } else {
      return;
    }
    event.preventDefault();
  });
}
