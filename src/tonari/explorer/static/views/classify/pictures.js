// Draws the Classify view's two planes: the points with one vote, and the decision map.

import { rem } from "../../lib/dom.js";
import { GREY, INK, symbol, symbolSize, paintSymbol } from "../../lib/symbols.js";
import { ball, crosshair, segment } from "../../lib/shapes.js";

const DROPPED_OPACITY = 0.35;
const MAX_SPOKES = 60; // more would hide the points

function paintCells(context, plane, cells) {
  context.lineWidth = 0.75;
  context.strokeStyle = GREY;
  context.stroke(new Path2D(cells.map((cell) => `${plane.path(cell)}Z`).join("")));
}

function paintSymbols(context, plane, { points, labels }, rows, size, options) {
  for (const row of rows) paintSymbol(context, plane.pixelOf(points[row]), labels[row], size, options);
}

export function paintPoints(context, plane, scene) {
  const size = symbolSize(scene.points.length, plane.width);
  const kept = new Set(scene.kept);
  const dropped = [...scene.points.keys()].filter((row) => !kept.has(row));
  paintCells(context, plane, scene.cells);
  context.globalAlpha = DROPPED_OPACITY;
  paintSymbols(context, plane, scene, dropped, size, { isHollow: true });
  context.globalAlpha = 1;
  paintSymbols(context, plane, scene, kept, size);
}

export function paintMap(context, plane, { scene, regions }) {
  regions?.paint(context, plane);
  paintCells(context, plane, scene.cells);
  paintSymbols(context, plane, scene, scene.kept, 0.62 * symbolSize(scene.points.length, plane.width));
  context.lineWidth = 0.19 * rem();
  context.strokeStyle = INK;
  context.setLineDash([0, 0.42 * rem()]);
  context.stroke(new Path2D(scene.boundary.map((line) => plane.path(line)).join("")));
}

export function voteOverlay(plane, { scene, vote }, isPinned) {
  if (!vote) return [];
  const { x, y, rule, scene: { metric } } = vote.asked;
  const query = [x, y];
  const size = (vote.rows.length > MAX_SPOKES ? 1 : 1.2) * symbolSize(scene.points.length, plane.width);
  const neighbor = (point, at) =>
    symbol(plane.pixelOf(point), vote.labels[at], size, {
      class: "symbol neighbor",
      "data-row": vote.rows[at],
    });
  return [
    ball(plane, query, vote.distances.at(-1), "neighborhood", metric),
    rule.threshold && ball(plane, query, rule.threshold, "threshold", metric),
    vote.rows.length <= MAX_SPOKES && vote.points.map((to) => segment(plane, query, to, "spoke")),
    vote.points.map(neighbor),
    crosshair(plane, query, isPinned),
  ];
}

export function mapOverlay(plane, { vote }, isPinned) {
  return vote && crosshair(plane, [vote.asked.x, vote.asked.y], isPinned);
}
