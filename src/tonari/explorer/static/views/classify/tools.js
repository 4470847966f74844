// Adds, moves and removes points. A point that is moved is removed, and added at its new place.

import { Changes } from "./changes.js";

const REACH_IN_PIXELS = { mouse: 9, pen: 12, touch: 24, keyboard: 40 };
const SLIP_IN_PIXELS = 4; // a shorter drag is a click

export class Tools {
  #plane;
  #settings;
  #history;
  #scene;
  #grip = null; // the point that is being dragged; once it has moved, it is the last added one
  #isDragging = false;

  /** `scene()` gives the points on show. */
  constructor(plane, settings, history, scene) {
    this.#plane = plane;
    this.#settings = settings;
    this.#history = history;
    this.#scene = scene;
    plane.element.addEventListener("blur", () => this.release());
    // After a change from elsewhere, such as an undo, the grip would be on another point.
    settings.watch(() => this.#isDragging || this.release());
  }

  press(place, device) {
    if (this.#grip) return this.release(); // a second Enter puts the point down
    const { tool } = this.#settings.values;
    const scene = this.#scene();
    const row = this.#plane.pick(scene.points, place, REACH_IN_PIXELS[device] ?? 12);
    if (tool.startsWith("add")) {
      this.#history.change(this.#changes().add(place, Number(tool.slice("add".length))).asSettings);
    } else if (row >= 0 && tool === "remove") {
      this.#history.change(this.#changes().remove(scene, row).asSettings);
    } else if (row >= 0 && tool === "move") {
      this.#grip = { scene, row, place, hasMoved: false };
      this.#plane.element.classList.add("holding");
    }
  }

  move(place) {
    const grip = this.#grip;
    if (!grip) return;
    const { scene, row } = grip;
    this.#isDragging = true;
    if (grip.hasMoved) {
      this.#settings.set(this.#changes().moveLastTo(place).asSettings);
    } else if (this.#plane.pick([grip.place], place, SLIP_IN_PIXELS) < 0) {
      grip.hasMoved = true;
      this.#history.change(this.#changes().remove(scene, row).add(place, scene.labels[row]).asSettings);
    }
    this.#isDragging = false;
  }

  release() {
    this.#grip = null;
    this.#plane.element.classList.remove("holding");
  }

  #changes() {
    return new Changes(this.#settings.values);
  }
}
