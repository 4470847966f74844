// Draws a search after some of its steps: its regions, its points, and the current search radius.

import { rem, svg } from "../../lib/dom.js";
import { GREY, INK, symbolSize } from "../../lib/symbols.js";
import { ball, crosshair, segment } from "../../lib/shapes.js";

const MEASURED = "#0b6cb8";
const SKIPPED = "#b86e00";
const CURRENT = "#7b3fb8";

/** What the first `done` steps have measured and skipped. */
export function stateAt({ steps, nodes }, done) {
  const [measured, skipped, regions] = [new Set(), new Set(), new Map()];
  for (const step of steps.slice(0, done)) {
    const { action, subject } = step;
    if (action === "measure") measured.add(subject);
    if (action === "skip_row") skipped.add(subject);
    if (action === "skip_node") for (const row of nodes[subject].rows) skipped.add(row);
    if (action.endsWith("_node")) regions.set(subject, action === "skip_node");
  }
  for (const row of measured) skipped.delete(row);
  return { done, step: steps[done - 1], measured, skipped, regions };
}

/** The part of the plane beyond the first point that a sweep leaves out. */
function slabCorners({ points, bounds, asked }, { rows, axis }) {
  const values = rows.map((row) => points[row][axis]);
  const isAbove = values[0] >= [asked.x, asked.y][axis];
  const ends = [bounds.slice(0, 2), bounds.slice(2)];
  ends[axis][isAbove ? 0 : 1] = isAbove ? Math.min(...values) : Math.max(...values);
  return { low: [ends[0][0], ends[1][0]], high: [ends[0][1], ends[1][1]] };
}

function outline(plane, trace, node) {
  const path = new Path2D();
  if (node.centre) {
    path.arc(...plane.pixelOf(node.centre), node.radius * plane.scale, 0, 2 * Math.PI);
  } else {
    const { low, high } = node.low ? node : slabCorners(trace, node);
    const [[left, bottom], [right, top]] = [plane.pixelOf(low), plane.pixelOf(high)];
    path.rect(left, top, right - left, bottom - top);
  }
  return path;
}

function paintRegions(context, plane, trace, { regions, step }) {
  for (const [number, isSkipped] of regions) {
    const path = outline(plane, trace, trace.nodes[number]);
    const isCurrent = step.action.endsWith("_node") && step.subject === number;
    context.fillStyle = `${SKIPPED}1c`;
    if (isSkipped) context.fill(path);
    context.strokeStyle = isCurrent ? CURRENT : isSkipped ? `${SKIPPED}99` : `${MEASURED}66`;
    context.lineWidth = isCurrent ? 0.18 * rem() : 1;
    context.stroke(path);
  }
}

/** Measured points are filled, skipped ones are crosses, and the rest are rings. */
export function paintSearch(context, plane, trace, state) {
  paintRegions(context, plane, trace, state);
  const size = 0.8 * symbolSize(trace.points.length, plane.width);
  context.lineWidth = Math.max(1, size / 3);
  trace.points.forEach((point, row) => {
    const [x, y] = plane.pixelOf(point);
    context.beginPath();
    if (state.skipped.has(row)) {
      for (const side of [-0.7 * size, 0.7 * size]) {
        context.moveTo(x - side, y - 0.7 * size);
        context.lineTo(x + side, y + 0.7 * size);
      }
    } else {
      context.arc(x, y, 0.85 * size, 0, 2 * Math.PI);
    }
    const isMeasured = state.measured.has(row);
    context.fillStyle = MEASURED;
    context.strokeStyle = isMeasured ? MEASURED : state.skipped.has(row) ? SKIPPED : GREY;
    if (isMeasured) context.fill();
    context.stroke();
  });
}

/** A line for the distance that the step compares. */
function stepOverlay(plane, { points, nodes, asked, bounds }, { action, subject }) {
  const query = [asked.x, asked.y];
  if (!action.endsWith("_node")) {
    const axis = Object.values(nodes)[0]?.axis;
    const [left, right, bottom, top] = bounds;
    const [x, y] = points[subject];
    const front = axis === 0 ? [[x, bottom], [x, top]] : [[left, y], [right, y]];
    return [
      axis !== undefined && segment(plane, ...front, "threshold"),
      segment(plane, query, points[subject], "measurement"),
    ];
  }
  const node = nodes[subject];
  if (node.centre) {
    const [cx, cy] = plane.pixelOf(node.centre);
    const dot = svg("circle", { cx, cy, r: 0.25 * rem(), fill: CURRENT });
    return [segment(plane, query, node.centre, "measurement"), dot];
  }
  const { low, high } = node.low ? node : slabCorners({ points, bounds, asked }, node);
  const closest = query.map((value, axis) => Math.min(Math.max(value, low[axis]), high[axis]));
  return segment(plane, query, closest, "measurement");
}

export function searchOverlay(plane, trace, { step }) {
  const query = [trace.asked.x, trace.asked.y];
  const size = 1.15 * symbolSize(trace.points.length, plane.width);
  const ring = (row) => {
    const [cx, cy] = plane.pixelOf(trace.points[row]);
    return svg("circle", { class: "best", "data-row": row, cx, cy, r: size, stroke: INK });
  };
  const isFull = step && step.radius !== null;
  return [
    isFull && ball(plane, query, step.radius, "neighborhood"),
    isFull && trace.asked.eps > 0 && ball(plane, query, step.radius / (1 + trace.asked.eps), "threshold"),
    step && stepOverlay(plane, trace, step),
    step?.nearest.map(ring),
    crosshair(plane, query),
  ];
}
