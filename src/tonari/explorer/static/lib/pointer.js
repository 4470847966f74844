// The place that a view is asked about. The address remembers it, as `x` and `y`.

import { rounded } from "./format.js";

export const POINTER_RANGES = { x: [-100, 100, true], y: [-100, 100, true] };

const DECIMALS = 3;

export class Pointer {
  #settings;
  #report;
  #exact = [NaN, NaN];
  #pinned = null;

  /** `report()` is called after each move. Nothing else is redrawn, so hovering stays quick. */
  constructor(settings, report) {
    this.#settings = settings;
    this.#report = report;
  }

  get place() {
    const { x, y } = this.#settings.values;
    const isOwn = String(this.#exact.map((at) => rounded(at, DECIMALS))) === String([x, y]);
    return isOwn ? this.#exact : [x, y];
  }

  moveTo(place) {
    this.#exact = place;
    const [x, y] = place.map((at) => rounded(at, DECIMALS));
    this.#settings.note({ x, y });
    this.#report();
  }

  /** Come back here whenever the mouse leaves `element`, as it must on its way to a bookmark. */
  pin(place, element) {
    this.#pinned = place;
    element.onmouseleave = () => this.moveTo(this.#pinned);
  }
}
