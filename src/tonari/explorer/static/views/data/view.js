// Your data: a scatter of the rows, the error curve, the mistakes, and one row's neighbours.

import { Chart, paired } from "../../lib/chart.js";
import { fill, html } from "../../lib/dom.js";
import { counted, whole } from "../../lib/format.js";
import { byValue, icon } from "../../lib/symbols.js";
import { Plane } from "../../lib/plane.js";
import { followPointing } from "../../lib/pointing.js";
import { neighborList } from "./neighbors.js";
import { paintScatter, rowOverlay } from "./pictures.js";

const NO_ROW = -1;

export const DEFAULTS = { x: 0, y: 1, map: false, row: NO_ROW };

const MAX_LISTED_CLASSES = 24;

function captionOf({ rows, total, map, asked }, { features }) {
  const drawn = rows.length < total && `${whole(rows.length)} of the ${whole(total)} rows are drawn.`;
  const mapNote = map
    ? `The map is of this 2-D projection only: the model itself uses ${counted(features, "feature")}.`
    : "These rows have too many classes for a map.";
  return [drawn, asked.with_map && mapNote].filter(Boolean).join(" ");
}

function curveChart({ title, ks, training, held_out, k }) {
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

function showOverview(parts, overview, choose) {
  const { name, axes, classes, lines, warnings, mistakes, mistake_count: count } = overview;
  parts.name.textContent = name;
  for (const menu of [parts.x, parts.y]) {
    fill(menu, axes.map((title, value) => html("option", { value }, title)));
  }
  const keys = classes.map((title, label) => html("li", {}, icon(overview.looks[label]), title));
  fill(parts.classes, keys.length <= MAX_LISTED_CLASSES && keys);
  fill(parts.facts, lines.map(([term, text]) => [html("dt", {}, term), html("dd", {}, text)]));
  fill(parts.warnings, warnings.map((text) => html("p", { class: "caution" }, text)));

  const noun = overview.is_regression ? "large error" : "mistake";
  const part = mistakes.length < count ? `, the worst ${mistakes.length}` : "";
  parts.mistakeTitle.textContent = count ? counted(count, noun) + part : "No test row is wrong";
  const entry = ({ row, id, label, verdict }) =>
    html(
      "li",
      {},
      html(
        "button",
        { "data-row": row, click: () => choose(row) },
        html("small", {}, id),
        `${label}, taken for ${verdict}`,
      ),
    );
  fill(parts.mistakes, mistakes.map(entry));
}

export function start({ parts, settings, channel }) {
  const shown = { overview: null, scatter: null, row: null, pointer: null };
  const chart = new Chart(parts.curve);
  const plane = new Plane(parts.plane, {
    paint: (context) => paintScatter(context, plane, shown),
    overlay: () => rowOverlay(plane, shown),
  });

  const scatters = channel("data/scatter", (scatter, asked) => {
    shown.scatter = { ...scatter, asked };
    shown.pointer = null;
    parts.caption.textContent = captionOf(shown.scatter, shown.overview);
    plane.bounds = scatter.bounds;
    plane.draw();
  });
  const rows = channel("data/row", (row, asked) => {
    shown.row = { ...row, asked };
    const kind = row.is_test ? "Test row" : "Training row";
    parts.rowTitle.textContent = `${kind} ${row.shown[0].id}, labelled ${row.shown[0].label}`;
    parts.summary.textContent = row.summary;
    fill(parts.neighbors, neighborList(row, shown.overview.looks));
    for (const button of parts.mistakes.querySelectorAll("button")) {
      button.ariaPressed = Number(button.dataset.row) === asked.row;
    }
    plane.drawOverlay();
  });

  settings.watch(({ x, y, map, row }) => {
    if (!shown.overview) return;
    scatters.ask({ x, y, with_map: map });
    rows.ask({ x, y, row: row === NO_ROW ? (shown.overview.mistakes[0]?.row ?? 0) : row });
  });
  channel("data/overview", (overview) => {
    const last = Math.max(1, overview.classes.length - 1);
    const looks = overview.classes.map((_, at) => (overview.is_regression ? byValue(at / last) : at));
    shown.overview = { ...overview, looks };
    showOverview(parts, shown.overview, (row) => settings.set({ row }));
    settings.set({});
  }).ask({});
  channel("data/errors", (curve) => {
    parts.curveTitle.textContent = `${curve.title} against k`;
    chart.show(curveChart(curve));
  }).ask({});

  followPointing(plane, () => shown.pointer ?? plane.placeOf([plane.width / 2, plane.height / 2]), {
    press(place) {
      settings.set({ row: shown.scatter.rows[plane.pick(shown.scatter.points, place, Infinity)] });
    },
    move(place) {
      shown.pointer = place;
      if (parts.plane.matches(":focus-visible")) plane.drawOverlay();
    },
  });
}
