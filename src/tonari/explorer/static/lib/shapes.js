// SVG shapes that several views lay over a plane. Places and lengths are in the plane's units.

import { rem, svg } from "./dom.js";

const PIN = "M0 0L-1-1.7A1.2 1.2 0 1 1 1-1.7Z";

export function segment(plane, from, to, className) {
  return svg("path", { class: className, d: plane.path([from, to]) });
}

/** The places at one distance from a centre: a circle, a diamond or a square. */
export function ball(plane, centre, radius, className, metric = "euclidean") {
  const [x, y] = plane.pixelOf(centre);
  const r = radius * plane.scale;
  if (metric === "euclidean") return svg("circle", { class: className, cx: x, cy: y, r });
  const d =
    metric === "manhattan"
      ? `M${x - r} ${y}L${x} ${y - r}L${x + r} ${y}L${x} ${y + r}Z`
      : `M${x - r} ${y - r}H${x + r}V${y + r}H${x - r}Z`;
  return svg("path", { class: className, d });
}

/** The cross that stands for the query. A pinned one has a map pin above it. */
export function crosshair(plane, place, isPinned = false) {
  const [x, y] = plane.pixelOf(place);
  const arm = 0.42 * rem();
  const d = `M${x - arm} ${y}H${x + arm}M${x} ${y - arm}V${y + arm}`;
  return [
    svg("path", { class: "halo", d }),
    svg("path", { class: "crosshair", d }),
    isPinned && svg("path", { class: "pin", d: PIN, transform: `translate(${x} ${y - arm}) scale(${arm})` }),
  ];
}
