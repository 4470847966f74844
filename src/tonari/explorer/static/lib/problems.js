// The library's known problems, as a menu offers them.

import { fill, html } from "./dom.js";

export const CLASS_NAMES = ["Blue", "Red", "Green"];

export const classCount = (problem) => (problem === "three-classes" ? 3 : 2);

const TITLES = {
  "two-gaussians": "Two clouds",
  mislabelled: "10% mislabelled",
  moons: "Moons",
  ring: "Ring and core",
  xor: "Four clouds (XOR)",
  checkerboard: "Checkerboard",
  spirals: "Spirals",
  imbalanced: "A rare class",
  "three-classes": "Three classes",
};

export function offerProblems(select, { without = [] } = {}) {
  const offered = Object.entries(TITLES).filter(([name]) => !without.includes(name));
  fill(select, offered.map(([value, title]) => html("option", { value }, title)));
}
