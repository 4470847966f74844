// Draws digits as dark ink on white: one alone, or all of one class on a sheet.

import { fill, html, svg } from "../../lib/dom.js";

const SIDE = 16;
const PITCH = SIDE + 2;

function inked(pixels, row) {
  const image = new ImageData(SIDE, SIDE);
  const greys = new Uint32Array(image.data.buffer);
  for (let at = 0; at < greys.length; at++) greys[at] = ~(0x010101 * pixels[row * greys.length + at]);
  return image;
}

export function thumbnail(pixels, row) {
  const canvas = html("canvas", { class: "digit", width: SIDE, height: SIDE });
  canvas.getContext("2d").putImageData(inked(pixels, row), 0, 0);
  return canvas;
}

/** The images are painted once. What changes with each move of the pen lies over them, in SVG. */
export class Sheet {
  #corners;
  #marks;

  constructor({ pixels, labels }, digit) {
    const rows = [...labels.keys()].filter((row) => labels[row] === digit);
    const across = Math.round(Math.sqrt(rows.length));
    const [width, height] = [across * PITCH, Math.ceil(rows.length / across) * PITCH];
    const cornerOf = (at) => [(at % across) * PITCH + 1, Math.floor(at / across) * PITCH + 1];
    const name = { role: "img", "aria-label": `All images of ${digit}` };
    const canvas = html("canvas", { class: "digit", width, height, ...name });
    this.#corners = new Map(rows.map((row, at) => [row, cornerOf(at)]));
    for (const [row, corner] of this.#corners) canvas.getContext("2d").putImageData(inked(pixels, row), ...corner);
    this.#marks = svg("svg", { viewBox: `0 0 ${width} ${height}`, "aria-hidden": "true" });
    this.element = html("div", {}, canvas, this.#marks);
  }

  mark(test, neighbors) {
    const square = (style) => (row) => {
      const [x, y] = this.#corners.get(row) ?? [];
      return x && svg("rect", { class: style, "data-row": row, x, y, width: SIDE, height: SIDE });
    };
    fill(this.#marks, test.map(square("greyed")), neighbors.map(square("framed")));
  }
}
