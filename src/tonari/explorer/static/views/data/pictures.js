// Draws the scatter of the user's rows, and the chosen row's lines to its neighbours.

import { rem, svg } from "../../lib/dom.js";
import { short } from "../../lib/format.js";
import { INK, symbol, symbolSize, paintSymbol } from "../../lib/symbols.js";
import { Regions } from "../../lib/regions.js";
import { linearTicks } from "../../lib/scales.js";
import { crosshair, segment } from "../../lib/shapes.js";

const DAY_MILLISECONDS = 86_400_000;

function paintTicks(context, plane, { asked }, { dates }) {
  const [left, right, bottom, top] = plane.bounds;
  const text = (value, axis) =>
    dates.includes(axis) ? new Date(value * DAY_MILLISECONDS).toISOString().slice(0, 10) : short(value);
  context.font = `${0.8 * rem()}px system-ui, sans-serif`;
  context.fillStyle = "#566074";
  context.strokeStyle = "#1d243314";
  for (const value of linearTicks(left, right, plane.width / (6 * rem()))) {
    const [x] = plane.pixelOf([value, top]);
    context.stroke(new Path2D(`M${x} 0V${plane.height}`));
    context.fillText(text(value, asked.x), x + 3, plane.height - 4);
  }
  for (const value of linearTicks(bottom, top, plane.height / (4 * rem()))) {
    const [, y] = plane.pixelOf([left, value]);
    context.stroke(new Path2D(`M0 ${y}H${plane.width}`));
    if (y < plane.height - 1.2 * rem()) context.fillText(text(value, asked.y), 4, y - 3);
  }
}

export function paintScatter(context, plane, { scatter, overview }) {
  const { points, labels, is_wrong: isWrong, map } = scatter;
  const size = 0.85 * symbolSize(points.length, plane.width);
  if (map) new Regions(map, overview.looks).paint(context, plane);
  paintTicks(context, plane, scatter, overview);
  const looks = labels.map((label) => overview.looks[label]);
  points.forEach((point, at) => paintSymbol(context, plane.pixelOf(point), looks[at], size));
  context.strokeStyle = INK;
  context.lineWidth = 1;
  for (const point of points.filter((_, at) => isWrong[at])) {
    context.beginPath();
    context.arc(...plane.pixelOf(point), 1.9 * size, 0, 2 * Math.PI);
    context.stroke();
  }
}

export function rowOverlay(plane, { overview, scatter, row, pointer }) {
  const keyed = pointer && plane.element.matches(":focus-visible") && crosshair(plane, pointer);
  const isOnTheseAxes = row?.asked.x === scatter.asked.x && row.asked.y === scatter.asked.y;
  if (!isOnTheseAxes) return [keyed];
  const size = Math.max(0.28 * rem(), 1.2 * symbolSize(scatter.points.length, plane.width));
  const placed = [...row.points.keys()].filter((at) => !row.points[at].includes(null));
  const looks = row.labels.map((label) => overview.looks[label]);
  const symbols = placed.map((at) =>
    symbol(plane.pixelOf(row.points[at]), looks[at], size, { class: "symbol neighbor" }),
  );
  if (placed[0] !== 0) return [symbols, keyed];
  const [cx, cy] = plane.pixelOf(row.points[0]);
  return [
    placed.map((at) => segment(plane, row.points[0], row.points[at], "spoke")),
    svg("circle", { class: "best", cx, cy, r: 2.4 * size, stroke: INK }),
    symbols.reverse(),
    keyed,
  ];
}
