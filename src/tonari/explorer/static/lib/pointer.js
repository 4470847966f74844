// The place that a view is asked about. The address remembers it, and whether it is pinned there.

import { rounded } from "./format.js";

export const POINTER_RANGES = { x: [-100, 100, true], y: [-100, 100, true] };

const DECIMALS = 3;
const PIN_REACH_IN_PIXELS = 10;

export class Pointer {
  #settings;
  #report;
  #exact = [NaN, NaN];

  /** `report()` is called after each move. Nothing else is redrawn, so hovering stays quick. */
  constructor(settings, unpinButton, report) {
    this.#settings = settings;
    this.#report = report;
    unpinButton.onclick = () => {
      // A hidden button cannot keep the focus, so its picture takes it.
      if (unpinButton.matches(":focus-visible")) unpinButton.previousElementSibling.focus();
      settings.set({ pinned: false });
    };
    addEventListener("keydown", ({ key }) => key === "Escape" && unpinButton.offsetParent && unpinButton.click());
    settings.watch(({ pinned }) => (unpinButton.hidden = !pinned));
  }

  get place() {
    const { x, y } = this.#settings.values;
    const isOwn = String(this.#exact.map((at) => rounded(at, DECIMALS))) === String([x, y]);
    return isOwn ? this.#exact : [x, y];
  }

  get isPinned() {
    return this.#settings.values.pinned;
  }

  /** A pin moves only if it is dragged. */
  moveTo(place, isDragged) {
    if (this.isPinned && !isDragged) return;
    this.#exact = place;
    const [x, y] = place.map((at) => rounded(at, DECIMALS));
    this.#settings.note({ x, y });
    this.#report();
  }

  /** A press on the pin releases it, and any other puts it there. */
  press(place, plane) {
    const isOnPin = this.isPinned && plane.pick([this.place], place, PIN_REACH_IN_PIXELS) === 0;
    this.moveTo(place, true);
    this.#settings.set({ pinned: !isOnPin });
  }
}
