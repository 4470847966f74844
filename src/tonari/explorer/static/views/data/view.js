// Your data: a scatter of the rows, ways to find one, and that row's neighbours.

import { Chart } from "../../lib/chart.js";
import { fill } from "../../lib/dom.js";
import { Plane } from "../../lib/plane.js";
import { followPointing } from "../../lib/pointing.js";
import { byValue } from "../../lib/symbols.js";
import { ANY, confusionTable, matrixClasses, OTHER, showList } from "./finder.js";
import { Marks } from "./marks.js";
import { showNeighbors } from "./neighbors.js";
import { captionOf, curveChart, legendOf, showOverview } from "./overview.js";
import { paintScatter, pickRow, rowOverlay } from "./pictures.js";

const NO_ROW = -1;

export const DEFAULTS = {
  space: "own",
  x: 0,
  y: 1,
  map: false,
  label: ANY,
  verdict: ANY,
  focus: ANY,
  id: "",
  row: NO_ROW,
  all: false,
};
export const RANGES = { row: [NO_ROW, 2 ** 31], verdict: [OTHER, 2 ** 31] };

function withLooks(overview, space) {
  const last = Math.max(1, overview.classes.length - 1);
  const looks = overview.classes.map((_, at) => (overview.is_ordered ? byValue(at / last) : at));
  return { ...overview, looks, space };
}

export function start({ parts, settings, channel }) {
  const shown = { overview: null, scatter: null, row: null, pointer: null };
  const chart = new Chart(parts.curve);
  const plane = new Plane(parts.plane, {
    paint: (context) => paintScatter(context, plane, shown),
    overlay: () => rowOverlay(plane, shown),
  });
  const wishes = { toSeeRow: false, forFirstListed: false };
  const marks = new Marks(parts, channel, { choose, changed: showRow });

  function choose(row) {
    wishes.toSeeRow = true;
    settings.set({ row });
  }

  function showRow() {
    const { row, overview } = shown;
    if (!overview) return;
    fill(parts.classes, legendOf(shown, settings.values.label));
    if (!row) return;
    showNeighbors(parts, row, overview, { showsAll: settings.values.all, choose, badge: (key) => marks.badge(key) });
    marks.offer(row, overview);
    for (const button of parts.listed.querySelectorAll("button")) {
      button.ariaPressed = Number(button.dataset.row) === row.asked.row;
    }
    plane.drawOverlay();
    const { top } = parts.neighbors.getBoundingClientRect();
    const isOutOfSight = top < 0 || top > 0.85 * innerHeight;
    if (wishes.toSeeRow && rows.isCurrent && isOutOfSight) parts.rowFigure.scrollIntoView({ block: "nearest" });
  }

  function showConfusion() {
    const hadFocus = parts.confusion.contains(document.activeElement);
    const chooseCell = (label, verdict) => {
      wishes.forFirstListed = true;
      settings.set({ label, verdict, id: "" });
    };
    fill(parts.confusion, confusionTable(shown.overview, settings.values, chooseCell));
    if (hadFocus) parts.confusion.querySelector("[aria-pressed=true]")?.focus();
  }

  const scatters = channel("data/scatter", (scatter, asked) => {
    shown.scatter = { ...scatter, asked };
    parts.caption.textContent = captionOf(shown.scatter, shown.overview);
    plane.bounds = scatter.bounds;
    plane.draw();
  });
  const rows = channel("data/row", (row, asked) => {
    shown.row = { ...row, asked };
    showRow();
    wishes.toSeeRow &&= !rows.isCurrent;
  });
  const lists = channel("data/rows", (list, asked) => {
    showList(parts, list, asked, shown.overview, choose);
    if (wishes.forFirstListed && list.listed.length) settings.set({ row: list.listed[0].row });
    wishes.forFirstListed &&= !lists.isCurrent;
  });
  const curves = channel("data/errors", (curve) => {
    parts.curveTitle.textContent = `${curve.title} against k`;
    chart.show(curveChart(curve));
  });
  const showEvaluation = (overview, { space }) => {
    shown.overview = withLooks(overview, space);
    // Each distance has another first mistake, and the row on show must stay.
    if (shown.row && settings.values.row === NO_ROW) settings.note({ row: shown.row.asked.row });
    showOverview(parts, shown.overview);
    settings.set({});
    parts.spaces.querySelector(`[value=${overview.distance}]`).checked = true;
  };
  const overviews = channel("data/overview", showEvaluation, { dims: [parts.plane, parts.facts] });

  settings.watch(({ space, x, y, map, label, verdict, id, row }) => {
    overviews.ask({ space });
    if (shown.overview?.space !== space) return;
    scatters.ask({ space, x, y, with_map: map, label });
    const columns = verdict === OTHER ? matrixClasses(shown.overview, settings.values) : [];
    lists.ask({ space, label, verdict, columns, text: id });
    curves.ask({ space });
    if (!rows.ask({ space, x, y, row: row === NO_ROW ? shown.overview.first_row : row })) showRow();
    showConfusion();
  });
  for (const control of parts.label.closest("fieldset").querySelectorAll("[name]")) {
    control.addEventListener("input", () => {
      wishes.forFirstListed = true;
      // A cell of the matrix set both the class and the verdict, so both go.
      const wasCell = settings.values.verdict !== ANY;
      const label = control === parts.text && wasCell ? ANY : Number(parts.label.value);
      settings.note({ label, verdict: ANY, focus: label });
    });
  }
  followPointing(plane, () => shown.pointer ?? plane.placeOf([plane.width / 2, plane.height / 2]), {
    press: (place) => choose(shown.scatter.rows[pickRow(plane, shown.scatter, place, Infinity)]),
    move(place) {
      shown.pointer = place;
      plane.drawOverlay();
    },
  });
}
