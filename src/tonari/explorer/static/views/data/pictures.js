// Draws the scatter of the user's rows, and the chosen row's lines to its neighbours.

import { rem, svg } from "../../lib/dom.js";
import { tickLabels } from "../../lib/format.js";
import { INK, symbol, symbolSize, paintSymbol } from "../../lib/symbols.js";
import { Regions } from "../../lib/regions.js";
import { linearTicks } from "../../lib/scales.js";
import { crosshair, segment } from "../../lib/shapes.js";
import { ANY } from "./finder.js";

const DAY_MILLISECONDS = 86_400_000;
const FADED_OPACITY = 0.12;
const HOVER_PIXELS = 12;
const MAX_TAGS = 8;
const CHOSEN = { symbol: 1.4, ring: 2.8 }; // in the sizes of a neighbour

function dateLabels(days) {
  const length = days[1] - days[0] < 1 ? 19 : 10;
  return days.map((day) => new Date(day * DAY_MILLISECONDS).toISOString().slice(0, length).replace("T", " "));
}

function paintTicks(context, plane, { asked }, { dates }) {
  const [left, right, bottom, top] = plane.bounds;
  const labelled = (values, axis) =>
    (dates.includes(axis) ? dateLabels : tickLabels)(values).map((text, at) => [values[at], text]);
  context.font = `${0.8 * rem()}px system-ui, sans-serif`;
  context.fillStyle = "#566074";
  context.strokeStyle = "#1d243314";
  for (const [value, text] of labelled(linearTicks(left, right, plane.width / (8 * rem())), asked.x)) {
    const [x] = plane.pixelOf([value, top]);
    context.stroke(new Path2D(`M${x} 0V${plane.height}`));
    context.fillText(text, x + 3, plane.height - 4);
  }
  for (const [value, text] of labelled(linearTicks(bottom, top, plane.height / (4 * rem())), asked.y)) {
    const [, y] = plane.pixelOf([left, value]);
    context.stroke(new Path2D(`M0 ${y}H${plane.width}`));
    if (y < plane.height - 1.2 * rem()) context.fillText(text, 4, y - 3);
  }
}

const isChosen = ({ labels, asked }, at) => asked.label === ANY || labels[at] === asked.label;

export function paintScatter(context, plane, { scatter, overview }) {
  const { points, labels, is_wrong: isWrong, map } = scatter;
  const size = 0.85 * symbolSize(points.length, plane.width);
  if (map) new Regions(map, overview.looks).paint(context, plane);
  paintTicks(context, plane, scatter, overview);
  for (const chosen of [false, true]) {
    const some = [...points.keys()].filter((at) => isChosen(scatter, at) === chosen);
    context.globalAlpha = chosen ? 1 : FADED_OPACITY;
    for (const at of some) paintSymbol(context, plane.pixelOf(points[at]), overview.looks[labels[at]], size);
    context.strokeStyle = INK;
    context.lineWidth = 1;
    for (const at of some.filter((each) => isWrong[each])) {
      context.beginPath();
      context.arc(...plane.pixelOf(points[at]), 1.9 * size, 0, 2 * Math.PI);
      context.stroke();
    }
  }
}

/** The position of the closest point that the filter by class leaves, or −1. */
export function pickRow(plane, scatter, place, pixels) {
  const points = scatter.points.map((point, at) => (isChosen(scatter, at) ? point : [NaN, NaN]));
  return plane.pick(points, place, pixels);
}

/** Text beside points. Any that would cover an earlier one is left out. */
function tags(plane, entries) {
  const [unit, taken] = [rem(), []];
  return entries.map(([point, text, gap = unit / 2]) => {
    const [[x, y], width] = [plane.pixelOf(point), 0.55 * unit * (text.length + 1)];
    const left = x + width > plane.width - unit ? x - width - gap : x + gap;
    if (taken.some(([l, r, at]) => left < r && l < left + width && Math.abs(at - y) < unit)) return null;
    taken.push([left, left + width, y]);
    return svg("text", { class: "tag", x: left, y: Math.max(unit, y - unit / 2) }, text);
  });
}

export function rowOverlay(plane, { overview, scatter, row, pointer }) {
  const keyed = pointer && plane.element.matches(":focus-visible") && crosshair(plane, pointer);
  const under = pointer ? pickRow(plane, scatter, pointer, HOVER_PIXELS) : -1;
  const named = under < 0 ? [] : [[scatter.points[under], `${scatter.ids[under]}: ${overview.classes[scatter.labels[under]]}`]];
  const isInThisPicture = ["space", "x", "y"].every((key) => row?.asked[key] === scatter.asked[key]);
  if (!isInThisPicture) return [keyed, tags(plane, named)];
  const size = Math.max(0.28 * rem(), 1.2 * symbolSize(scatter.points.length, plane.width));
  const placed = [...row.points.keys()].filter((at) => !row.points[at].includes(null));
  const symbolOf = (at, scale, style) =>
    symbol(plane.pixelOf(row.points[at]), overview.looks[row.labels[at]], scale * size, { class: `symbol ${style}` });
  const ids = placed
    .filter((at) => at < MAX_TAGS)
    .map((at) => [row.points[at], row.lines[at].id, at ? undefined : (CHOSEN.ring + 0.5) * size]);
  const [cx, cy] = plane.pixelOf(row.points[0]);
  return [
    placed[0] === 0 && placed.map((at) => segment(plane, row.points[0], row.points[at], "spoke")),
    placed.filter((at) => at > 0).map((at) => symbolOf(at, 1, "neighbor")).reverse(),
    tags(plane, [...named, ...ids]),
    // Last, and on a disc of its own, since its neighbours crowd around it.
    placed[0] === 0 && [
      svg("circle", { class: "own-disc", cx, cy, r: CHOSEN.ring * size }),
      symbolOf(0, CHOSEN.symbol, "own"),
    ],
    keyed,
  ];
}
