// Draws the Classify view's two planes: the points with one vote, and the decision map.

import { rem } from "../../lib/dom.js";
import { GREY, INK, mark, markSize, paintMark } from "../../lib/marks.js";
import { ball, crosshair, segment } from "../../lib/shapes.js";

const DROPPED_OPACITY = 0.35;
const MOST_SPOKES = 60; // more would hide the points

function paintCells(context, plane, cells) {
  context.lineWidth = 0.75;
  context.strokeStyle = GREY;
  context.stroke(new Path2D(cells.map((cell) => `${plane.path(cell)}Z`).join("")));
}

function paintMarks(context, plane, { points, labels }, rows, size, options) {
  for (const row of rows) paintMark(context, plane.pixelOf(points[row]), labels[row], size, options);
}

export function paintPoints(context, plane, scene) {
  const size = markSize(scene.points.length, plane.width);
  const kept = new Set(scene.kept);
  const dropped = [...scene.points.keys()].filter((row) => !kept.has(row));
  paintCells(context, plane, scene.cells);
  context.globalAlpha = DROPPED_OPACITY;
  paintMarks(context, plane, scene, dropped, size, { isHollow: true });
  context.globalAlpha = 1;
  paintMarks(context, plane, scene, kept, size);
}

export function paintMap(context, plane, { scene, regions }) {
  regions?.paint(context, plane);
  paintCells(context, plane, scene.cells);
  paintMarks(context, plane, scene, scene.kept, 0.62 * markSize(scene.points.length, plane.width));
  context.lineWidth = 0.19 * rem();
  context.strokeStyle = INK;
  context.setLineDash([0, 0.42 * rem()]);
  context.stroke(new Path2D(scene.boundary.map((line) => plane.path(line)).join("")));
}

export function voteOverlay(plane, { scene, vote }) {
  if (!vote) return [];
  const { x, y, rule, scene: { metric } } = vote.asked;
  const query = [x, y];
  const size = (vote.rows.length > MOST_SPOKES ? 1 : 1.2) * markSize(scene.points.length, plane.width);
  const neighbour = (point, at) =>
    mark(plane.pixelOf(point), vote.labels[at], size, {
      class: "mark neighbour",
      "data-row": vote.rows[at],
    });
  return [
    ball(plane, query, vote.distances.at(-1), "neighbourhood", metric),
    rule.threshold && ball(plane, query, rule.threshold, "threshold", metric),
    vote.rows.length <= MOST_SPOKES && vote.points.map((to) => segment(plane, query, to, "spoke")),
    vote.points.map(neighbour),
    crosshair(plane, query),
  ];
}

export function mapOverlay(plane, { vote }) {
  return vote && crosshair(plane, [vote.asked.x, vote.asked.y]);
}
