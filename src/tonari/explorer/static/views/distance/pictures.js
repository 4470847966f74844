// Draws the Distance view: the points with the query's neighbours, each column's part, and the errors.

import { paired } from "../../lib/chart.js";
import { html } from "../../lib/dom.js";
import { counted, percent } from "../../lib/format.js";
import { crosshair, segment } from "../../lib/shapes.js";
import { paintSymbol, symbol, symbolSize } from "../../lib/symbols.js";

export function paintPoints(context, plane, points, labels) {
  const size = 0.8 * symbolSize(points.length, plane.width);
  points.forEach((point, row) => paintSymbol(context, plane.pixelOf(point), labels[row], size));
}

/** The neighbours among `points`, joined to the `query` if there is one. */
export function neighborOverlay(plane, points, vote, query = null, isPinned = false) {
  if (!vote) return [];
  const size = 1.2 * symbolSize(points.length, plane.width);
  const neighbor = (row, at) =>
    symbol(plane.pixelOf(points[row]), vote.labels[at], size, { class: "symbol neighbor", "data-row": row });
  return [
    query && vote.rows.map((row) => segment(plane, query, points[row], "spoke")),
    vote.rows.map(neighbor),
    query && crosshair(plane, query, isPinned),
  ];
}

export function partBars([across, upward, ...noise]) {
  const bar = (title, part) =>
    html(
      "div",
      {},
      title,
      html("b", {}, percent(part, 0)),
      html("div", { class: "bar" }, html("span", { class: "spent", style: { width: percent(part) } })),
    );
  return [
    bar("Across", across),
    bar("Upward", upward),
    noise.length > 0 && bar(`${counted(noise.length, "column")} of noise`, noise.reduce((a, b) => a + b)),
  ];
}

/** The first error is that before any training, which a logarithmic axis shows at step 1. */
export function learningChart({ steps, errors }, table, position) {
  const xs = steps.map((step) => Math.max(step, 1));
  return {
    x: { title: "steps of training", range: [1, xs.at(-1)], isLog: true },
    y: { title: "Error" },
    lines: [{ name: "learned, on new points", style: "true", points: paired(xs, errors), hasDots: true }],
    levels: [
      { name: "standardised", style: "held-out", value: table.errors.standardised },
      { name: "Bayes error", style: "bayes", value: table.bayes },
    ],
    marker: { x: xs[position], text: percent(errors[position]) },
  };
}
