// A picture of part of the plane: a canvas for the many points, under SVG for the few that move.

import { fill, html, pathThrough, svg } from "./dom.js";

export class Plane {
  #canvas = html("canvas");
  #top = svg("svg", { "aria-hidden": "true" });
  #paint;
  #overlay;
  bounds = null; // [left, right, bottom, top]; nothing is drawn until it is set

  /** `paint(context, plane)` draws the canvas, and `overlay(plane)` returns SVG elements. */
  constructor(element, { paint, overlay = () => [] }) {
    this.element = element;
    this.#paint = paint;
    this.#overlay = overlay;
    element.append(this.#canvas, this.#top);
    new ResizeObserver(() => this.draw()).observe(element);
  }

  draw() {
    ({ clientWidth: this.width, clientHeight: this.height } = this.element);
    if (!this.bounds || !this.width) return;
    this.#canvas.width = Math.round(this.width * devicePixelRatio);
    this.#canvas.height = Math.round(this.height * devicePixelRatio);
    const context = this.#canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.lineJoin = context.lineCap = "round";
    this.#paint(context, this);
    this.drawOverlay();
  }

  drawOverlay() {
    if (this.bounds && this.width) fill(this.#top, this.#overlay(this));
  }

  /** Pixels for one unit along x. */
  get scale() {
    return this.width / (this.bounds[1] - this.bounds[0]);
  }

  pixelOf([x, y]) {
    const [left, , bottom, top] = this.bounds;
    return [(x - left) * this.scale, ((top - y) / (top - bottom)) * this.height];
  }

  /** A pixel outside the picture counts as on its edge. */
  placeOf([across, down]) {
    const [left, right, bottom, top] = this.bounds;
    const fraction = (pixels, all) => Math.min(Math.max(pixels / all, 0), 1);
    return [
      left + fraction(across, this.width) * (right - left),
      top - fraction(down, this.height) * (top - bottom),
    ];
  }

  /** SVG path data through some places. */
  path(places) {
    return pathThrough(places.map((place) => this.pixelOf(place)));
  }

  /** The number of the point that looks closest to `place`, or −1 if none is within `pixels`. */
  pick(points, place, pixels) {
    const [x, y] = this.pixelOf(place);
    let picked = -1;
    points.forEach((point, number) => {
      const [across, down] = this.pixelOf(point);
      const distance = Math.hypot(across - x, down - y);
      if (distance < pixels) [picked, pixels] = [number, distance];
    });
    return picked;
  }
}
