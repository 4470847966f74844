// Each class's colour and plot symbol. The symbol alone is enough to tell two classes apart.

import { svg } from "./dom.js";

export const INK = "#1d2433";
export const GREY = "#8a91a0";

const COLOURS = [
  "#0b6cb8",
  "#d6372b",
  "#12875a",
  "#d98a00",
  "#8a4fc4",
  "#1fa5c4",
  "#d4549b",
  "#7d5a3c",
  "#7f9414",
  "#3b4660",
  "#ef7143",
];

function polygon(corners, radiusAt, turn = 0) {
  const corner = (_, at) => {
    const angle = 2 * Math.PI * (at / corners + turn);
    return `${radiusAt(at) * Math.sin(angle)} ${-radiusAt(at) * Math.cos(angle)}`;
  };
  return `M${Array.from({ length: corners }, corner).join("L")}Z`;
}

// All have about the area of the unit circle. Their number shares no factor with the colours'.
const SHAPES = [
  "M1 0A1 1 0 0 0-1 0A1 1 0 0 0 1 0Z",
  polygon(3, () => 1.45),
  polygon(4, () => 1.25, 1 / 8),
  polygon(4, () => 1.3),
  polygon(3, () => 1.45, 1 / 2),
  "M-.45-1.25h.9v.8h.8v.9h-.8v.8h-.9v-.8h-.8v-.9h.8Z",
  polygon(10, (at) => (at % 2 ? 0.7 : 1.5)),
  polygon(3, () => 1.45, 1 / 4),
  polygon(8, (at) => (at % 2 ? 0.6 : 1.6), 1 / 8),
  polygon(3, () => 1.45, 3 / 4),
];
const OUTLINES = SHAPES.map((shape) => new Path2D(shape));

// From low values to high. It gets lighter all the way, so it needs no colour vision.
const RAMP = ["#3b1464", "#3f4290", "#2c6e9b", "#1f948c", "#43b670", "#9bc53a", "#e8c51a"];

/** Stands in for a class's number: a circle in the colour of a value's `rank`, from 0 to 1. */
export const byValue = (rank) => ({ colour: RAMP[Math.round(rank * (RAMP.length - 1))] });

export const colourOf = (label) => label.colour ?? COLOURS[label % COLOURS.length];
const shapeOf = (label) => (label.colour ? 0 : label % SHAPES.length);

/** [red, green, blue], mixed with white so that `strength` of the colour is left. */
export function tint(colour, strength) {
  const channel = (at) => parseInt(colour.slice(at, at + 2), 16);
  return [1, 3, 5].map((at) => Math.round(255 - strength * (255 - channel(at))));
}

/** Smaller symbols for more points. */
export function symbolSize(count, planeWidth) {
  return Math.max(1.8, (planeWidth / 100) * Math.min(1.1, 2.9 / count ** 0.23));
}

export function paintSymbol(context, [x, y], label, size, { isHollow = false } = {}) {
  const outline = OUTLINES[shapeOf(label)];
  context.save();
  context.transform(size, 0, 0, size, x, y);
  context.lineWidth = isHollow ? 0.3 : 0.4;
  context.strokeStyle = isHollow ? colourOf(label) : "white";
  context.stroke(outline);
  context.fillStyle = colourOf(label);
  if (!isHollow) context.fill(outline);
  context.restore();
}

export function symbol([x, y], label, size, attributes = {}) {
  return svg("path", {
    class: "symbol",
    d: SHAPES[shapeOf(label)],
    fill: colourOf(label),
    transform: `translate(${x} ${y}) scale(${size})`,
    ...attributes,
  });
}

/** The symbol as a character in a line of text. */
export function icon(label) {
  const attributes = { class: "icon", viewBox: "-1.5 -1.5 3 3", "aria-hidden": "true" };
  return svg("svg", attributes, symbol([0, 0], label, 1));
}
