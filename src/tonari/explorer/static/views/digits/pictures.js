// Draws digits as dark ink on white: one alone, or all of one class on a sheet.

import { html } from "../../lib/dom.js";

const SIDE = 16;
const PITCH = SIDE + 2;

function inked(pixels, row) {
  const image = new ImageData(SIDE, SIDE);
  pixels.subarray(row * SIDE * SIDE, (row + 1) * SIDE * SIDE).forEach((ink, at) => {
    image.data.set([255 - ink, 255 - ink, 255 - ink, 255], 4 * at);
  });
  return image;
}

export function thumbnail(pixels, row) {
  const canvas = html("canvas", { class: "digit", width: SIDE, height: SIDE });
  canvas.getContext("2d").putImageData(inked(pixels, row), 0, 0);
  return canvas;
}

export function sheet({ pixels, labels, test }, digit, neighbors) {
  const rows = [...labels.keys()].filter((row) => labels[row] === digit);
  const across = Math.round(Math.sqrt(rows.length));
  const size = { width: across * PITCH, height: Math.ceil(rows.length / across) * PITCH };
  const name = { role: "img", "aria-label": `All images of ${digit}` };
  const canvas = html("canvas", { class: "digit", ...size, ...name });
  const context = canvas.getContext("2d");
  rows.forEach((row, at) => {
    const [x, y] = [(at % across) * PITCH, Math.floor(at / across) * PITCH];
    context.putImageData(inked(pixels, row), x + 1, y + 1);
    context.fillStyle = "#9aa3b5d9";
    if (test.includes(row)) context.fillRect(x + 1, y + 1, SIDE, SIDE);
    context.strokeStyle = "#f5a300";
    context.lineWidth = 2;
    if (neighbors.includes(row)) context.strokeRect(x + 1, y + 1, SIDE, SIDE);
  });
  return canvas;
}
