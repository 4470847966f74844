// A line chart in SVG, with its legend.

import { fill, html, pathThrough, rem, svg } from "./dom.js";
import { tickLabels } from "./format.js";
import { scale } from "./scales.js";

const MARGINS = { left: 2.7, right: 1.1, top: 1.2, bottom: 2.3 }; // in rem

/** [x, y] pairs from two lists. */
export const paired = (xs, ys) => ys.map((y, at) => [xs[at], y]);

/** [k, value] pairs from a list that starts at k = 1. */
export const byK = (values) => values.map((value, at) => [at + 1, value]);

function legendEntry({ name, style }, sample) {
  const attributes = { class: `swatch ${style}`, viewBox: "0 0 24 10", "aria-hidden": "true" };
  return name && html("li", {}, svg("svg", attributes, sample), name);
}

export class Chart {
  #picture = svg("svg", { role: "img" });
  #legend = html("ul", { class: "legend" });
  #content = null;
  #x;
  #y;

  /** `pick(x)` is called when the chart is clicked or dragged on. */
  constructor(element, pick = null) {
    const frame = html("div", { class: pick ? "frame pickable" : "frame" }, this.#picture);
    element.append(frame, this.#legend);
    new ResizeObserver(() => this.#draw()).observe(frame);
    const report = (event) => {
      if (!this.#x || event.buttons !== 1) return;
      pick(this.#x.valueOf(event.clientX - frame.getBoundingClientRect().left));
    };
    if (pick) for (const type of ["pointerdown", "pointermove"]) frame.addEventListener(type, report);
  }

  /**
   * `content` has:
   * - `x`: { title, range, isLog, ticks }; `y`: { title, top }, for fractions from 0 up;
   * - `lines`: [{ name, style, points, hasDots }], where the style is a class in figures.css;
   * - `bands`: [{ name, style, points }], with points as [x, low, high];
   * - `levels`: [{ name, style, value }], horizontal and labelled in place;
   * - `marker`: { x, text }, vertical.
   */
  show(content) {
    this.#content = { lines: [], bands: [], levels: [], ...content };
    const { lines, bands, x, y } = this.#content;
    this.#picture.ariaLabel = `${y.title} against ${x.title}`;
    fill(
      this.#legend,
      lines.map((line) => legendEntry(line, svg("path", { class: "line", d: "M1 5H23" }))),
      bands.map((band) => legendEntry(band, svg("path", { class: "band", d: "M1 0H23V10H1Z" }))),
    );
    this.#draw();
  }

  #draw() {
    const { clientWidth: width, clientHeight: height } = this.#picture.parentNode;
    if (!this.#content || !width) return;
    const { x, y, lines, bands, levels, marker } = this.#content;
    const unit = rem();
    const box = {
      left: MARGINS.left * unit,
      right: width - MARGINS.right * unit,
      top: MARGINS.top * unit,
      bottom: height - MARGINS.bottom * unit,
    };
    this.#x = scale(x.range, [box.left, box.right], x.isLog);
    this.#y = scale([0, y.top ?? this.#highest()], [box.bottom, box.top]);
    fill(
      this.#picture,
      this.#axes(box, unit),
      bands.map((band) => this.#band(band)),
      marker && this.#marker(marker, box, unit),
      svg(
        "g",
        { style: { clipPath: `inset(${box.top}px 0 0) view-box` } },
        lines.map((line) => this.#line(line, unit)),
      ),
      levels.map((level) => this.#level(level, box, unit)),
    );
  }

  #highest() {
    const { lines, bands, levels } = this.#content;
    const heights = [...lines, ...bands].flatMap(({ points }) => points.map((p) => p.at(-1)));
    return 1.08 * Math.max(0.01, ...heights, ...levels.map(({ value }) => value));
  }

  #pixelOf([x, y]) {
    return [this.#x.pixelOf(x), this.#y.pixelOf(y)];
  }

  #axes({ left, right, top, bottom }, unit) {
    const across = this.#content.x.ticks ?? this.#x.ticks((right - left) / (3.2 * unit));
    const up = this.#y.ticks(Math.max(3, (bottom - top) / (1.8 * unit)));
    const [xLabels, yLabels] = [tickLabels(across), tickLabels(up.map((share) => 100 * share))];
    const xTick = (value, at) => {
      const x = this.#x.pixelOf(value);
      return [
        svg("path", { class: "axis", d: `M${x} ${bottom}v${unit / 4}` }),
        svg("text", { class: "middle", x, y: bottom + unit }, xLabels[at]),
      ];
    };
    const yTick = (value, at) => {
      const y = this.#y.pixelOf(value);
      return [
        svg("path", { class: value ? "grid" : "axis", d: `M${left} ${y}H${right}` }),
        svg("text", { class: "end", x: left - unit / 3, y, dy: ".35em" }, `${yLabels[at]}%`),
      ];
    };
    const title = { class: "middle title", x: (left + right) / 2, y: bottom + 2 * unit };
    return [across.map(xTick), up.map(yTick), svg("text", title, this.#content.x.title)];
  }

  #band({ style, points }) {
    const lows = points.map(([x, low]) => [x, low]);
    const highs = points.map(([x, , high]) => [x, high]).reverse();
    const d = `${pathThrough([...lows, ...highs].map((point) => this.#pixelOf(point)))}Z`;
    return svg("g", { class: style }, svg("path", { class: "band", d }));
  }

  #line({ style, points, hasDots }, unit) {
    const pixels = points.map((point) => this.#pixelOf(point));
    const dot = ([cx, cy], r) => svg("circle", { class: "dot", cx, cy, r: r * unit });
    const marked = points.findIndex(([x]) => x === this.#content.marker?.x);
    return svg(
      "g",
      { class: style },
      svg("path", { class: "line", d: pathThrough(pixels) }),
      hasDots && pixels.map((pixel) => dot(pixel, 0.19)),
      marked >= 0 && dot(pixels[marked], 0.28),
    );
  }

  #level({ name, style, value }, { left, right }, unit) {
    const y = this.#y.pixelOf(value);
    return svg(
      "g",
      { class: style },
      svg("path", { class: "line", d: `M${left} ${y}H${right}` }),
      svg("text", { class: "end tag", x: right, y: y + 0.95 * unit }, name),
    );
  }

  #marker({ x: value, text }, { left, right, top, bottom }, unit) {
    const x = Math.min(Math.max(this.#x.pixelOf(value), left), right);
    const halfWidth = 0.28 * unit * text.length;
    const labelX = Math.max(Math.min(x, right + unit - halfWidth), halfWidth);
    return [
      svg("path", { class: "marker", d: `M${x} ${top}V${bottom}` }),
      svg("text", { class: "middle tag", x: labelX, y: top - unit / 3 }, text),
    ];
  }
}
