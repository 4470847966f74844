// Paints a decision map: each class's region in a tint of its colour, and rejected ones in grey.

import { unpacked } from "./bytes.js";
import { html } from "./dom.js";
import { colourOf, INK, tint } from "./symbols.js";

// Any other cell holds 1 + its class. The last two are prediction sets.
const [REJECTED, EMPTY, SEVERAL] = [0, 254, 255];
const SPECIAL = { [REJECTED]: tint(INK, 0.3), [EMPTY]: tint(INK, 0), [SEVERAL]: tint("#e8b400", 0.42) };

function pixel([red, green, blue]) {
  return new Uint32Array(Uint8Array.of(red, green, blue, 255).buffer)[0];
}

const pixelsOf = (looks) =>
  Uint32Array.from({ length: 256 }, (_, cell) =>
    pixel(SPECIAL[cell] ?? tint(colourOf(looks[cell - 1] ?? cell - 1), 0.27)),
  );

export class Regions {
  #bounds;
  #image;

  /** `looks` may stand in for the classes' numbers; see `byValue`. */
  constructor({ bounds, width, height, cells }, looks = []) {
    const palette = pixelsOf(looks);
    const pixels = Uint32Array.from(unpacked(cells), (cell) => palette[cell]);
    const data = new ImageData(new Uint8ClampedArray(pixels.buffer), width, height);
    this.#bounds = bounds;
    this.#image = html("canvas", { width, height });
    this.#image.getContext("2d").putImageData(data, 0, 0);
  }

  paint(context, plane) {
    const [left, right, bottom, top] = this.#bounds;
    const [x, y] = plane.pixelOf([left, bottom]);
    const [farX, farY] = plane.pixelOf([right, top]);
    context.save();
    context.transform(farX - x, 0, 0, farY - y, x, y); // the first row of cells is the lowest
    context.drawImage(this.#image, 0, 0, 1, 1);
    context.restore();
  }
}
