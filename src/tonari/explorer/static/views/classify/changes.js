// Stores the points that the user added and removed as two settings: "x_y_class*…" and "7*19".

import { rounded } from "../../lib/format.js";

export const NO_CHANGES = { added: "", removed: "" };

const DECIMALS = 3;

const entries = (text) => (text ? text.split("*") : []);

export class Changes {
  constructor({ added, removed }) {
    this.added = entries(added).map((point) => point.split("_").map(Number));
    this.removed = entries(removed).map(Number);
  }

  get asSettings() {
    return {
      added: this.added.map((point) => point.join("_")).join("*"),
      removed: this.removed.join("*"),
    };
  }

  add([x, y], label) {
    this.added.push([rounded(x, DECIMALS), rounded(y, DECIMALS), label]);
    return this;
  }

  moveLastTo(place) {
    return this.add(place, this.added.pop()?.[2] ?? 0);
  }

  /** The scene may be a moment old, so an added point is found by its place, not its number. */
  remove(scene, row) {
    if (row < scene.drawn.length) {
      this.removed = [...new Set([...this.removed, scene.drawn[row]])];
    } else {
      const [x, y] = scene.points[row];
      const at = this.added.findIndex((point) => point[0] === x && point[1] === y);
      if (at >= 0) this.added.splice(at, 1);
    }
    return this;
  }
}
