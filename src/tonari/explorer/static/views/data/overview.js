// The parts of Your data that describe the whole evaluation.

import { paired } from "../../lib/chart.js";
import { fill, html } from "../../lib/dom.js";
import { counted, whole } from "../../lib/format.js";
import { icon } from "../../lib/symbols.js";
import { ANY } from "./finder.js";

const MAX_KEYED_CLASSES = 24;

export function showOverview(parts, { name, axes, classes, lines, unused, warnings, notices, is_ordered }) {
  const option = (title, value) => html("option", { value }, title);
  parts.name.textContent = name;
  for (const menu of [parts.x, parts.y]) fill(menu, axes.map(option));
  fill(parts.label, option(`All ${whole(classes.length)}`, ANY), classes.map(option));
  parts.text.title = parts.text.placeholder = ["ID", ...unused].join(", ");
  parts.confusionFigure.hidden = is_ordered;
  fill(parts.facts, lines.map(([term, text]) => [html("dt", {}, term), html("dd", {}, text)]));
  fill(
    parts.warnings,
    warnings.map((text) => html("p", { class: "caution" }, text)),
    notices.map((text) => html("p", { class: "note" }, text)),
  );
}

/** Of many classes, it names those of the chosen row and its neighbours. */
export function legendOf({ overview: { classes, looks, is_ordered }, row }, chosen) {
  const inView = new Set([chosen, ...(row?.labels ?? [])].filter((label) => label in classes));
  const labels = classes.length <= MAX_KEYED_CLASSES ? classes.keys() : inView;
  const key = (look, text) => html("li", {}, html("span", { class: `chip ${look}` }), text);
  return [
    [...labels].slice(0, MAX_KEYED_CLASSES).map((label) => html("li", { class: "class" }, icon(looks[label]), classes[label])),
    key("ringed", is_ordered ? "a large error" : "a mistake"),
    key("nearest", "the chosen row"),
  ];
}

export function captionOf({ rows, total, map, asked }, { features }) {
  const drawn = rows.length < total && `${whole(rows.length)} of the ${whole(total)} rows are drawn.`;
  const mapNote = map
    ? `The map is of this 2-D projection only: the model itself uses ${counted(features, "feature")}.`
    : "These rows have too many classes for a map.";
  return [drawn, asked.with_map && mapNote].filter(Boolean).join(" ");
}

export function curveChart({ title, ks, training, held_out, k }) {
  return {
    x: { title: "k", range: [1, Math.max(2, ks.at(-1))], isLog: true },
    y: { title },
    lines: [
      { name: "on the training rows", style: "training", points: paired(ks, training) },
      { name: "cross-validated", style: "held-out", points: paired(ks, held_out) },
    ],
    marker: { x: k, text: `k = ${k}` },
  };
}
