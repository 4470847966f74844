// Adds, moves and removes points. A point that is moved is removed, and added at its new place.

import { Changes } from "./changes.js";

const REACH_IN_PIXELS = { mouse: 9, pen: 12, touch: 24, keyboard: 40 };

export class Tools {
  #plane;
  #settings;
  #scene;
  #grip = null; // the point that is being dragged; once it has moved, it is the last added one

  /** `scene()` gives the points on show. */
  constructor(plane, settings, scene) {
    this.#plane = plane;
    this.#settings = settings;
    this.#scene = scene;
    plane.element.addEventListener("blur", () => this.release());
  }

  press(place, device) {
    if (this.#grip) return this.release(); // a second Enter puts the point down
    const { tool } = this.#settings.values;
    const scene = this.#scene();
    const row = this.#plane.pick(scene.points, place, REACH_IN_PIXELS[device] ?? 12);
    // Only a mouse is precise enough to drag without saying so first.
    const mayDrag = tool === "move" || (tool === "look" && device === "mouse");
    if (tool.startsWith("add")) {
      this.#change((changes) => changes.add(place, Number(tool.slice("add".length))));
    } else if (row >= 0 && tool === "remove") {
      this.#change((changes) => changes.remove(scene, row));
    } else if (row >= 0 && mayDrag) {
      this.#grip = { scene, row, place, hasMoved: false };
      this.#plane.element.classList.add("holding");
    }
  }

  move(place) {
    const grip = this.#grip;
    if (!grip || (!grip.hasMoved && String(place) === String(grip.place))) return;
    const { scene, row, hasMoved } = grip;
    grip.hasMoved = true;
    this.#change((changes) =>
      hasMoved && changes.added.length
        ? changes.moveLastTo(place)
        : changes.remove(scene, row).add(place, scene.labels[row]),
    );
  }

  release() {
    this.#grip = null;
    this.#plane.element.classList.remove("holding");
  }

  #change(change) {
    this.#settings.set(change(new Changes(this.#settings.values)).asSettings);
  }
}
