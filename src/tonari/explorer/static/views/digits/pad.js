// A pad to draw on. Its strokes are one setting: "x_y_x_y*x_y", in hundredths from the top left.

import { rem } from "../../lib/dom.js";
import { INK } from "../../lib/symbols.js";
import { Plane } from "../../lib/plane.js";
import { followPointing } from "../../lib/pointing.js";
import { crosshair } from "../../lib/shapes.js";

const SHORTEST_MOVE = 3;

export function strokesOf(text) {
  const corners = (numbers) => numbers.flatMap((x, at) => (at % 2 ? [] : [[x, numbers[at + 1]]]));
  return text ? text.split("*").map((stroke) => corners(stroke.split("_").map(Number))) : [];
}

export class Pad {
  #plane;
  #report;
  #strokes = [];
  #place = [50, 20];
  #isDown = false;

  /** `report(text)` is called with all the strokes, whenever they grow. */
  constructor(element, report) {
    this.#report = report;
    this.#plane = new Plane(element, {
      paint: (context, plane) => this.#paint(context, plane),
      overlay: (plane) => element.matches(":focus-visible") && crosshair(plane, this.#place),
    });
    this.#plane.bounds = [0, 100, 100, 0];
    followPointing(this.#plane, () => this.#place, {
      press: (place, device) => this.#press(place, device),
      move: (place, isPressed) => isPressed && this.#move(place),
      release: () => (this.#isDown = false),
    });
    for (const type of ["focus", "blur"]) {
      element.addEventListener(type, () => this.#plane.drawOverlay());
    }
  }

  show(text) {
    this.#strokes = strokesOf(text);
    this.#isDown &&= this.#strokes.length > 0;
    this.#plane.draw();
  }

  #press(place, device) {
    this.#isDown = device !== "keyboard" || !this.#isDown;
    if (!this.#isDown) return;
    this.#strokes.push([]);
    this.#move(place);
  }

  #move(place) {
    this.#place = place;
    this.#plane.drawOverlay();
    if (!this.#isDown) return;
    const stroke = this.#strokes.at(-1);
    const last = stroke.at(-1);
    if (last && Math.hypot(place[0] - last[0], place[1] - last[1]) < SHORTEST_MOVE) return;
    stroke.push(place.map(Math.round));
    this.#report(this.#strokes.map((each) => each.flat().join("_")).join("*"));
  }

  #paint(context, plane) {
    context.lineWidth = 1.1 * rem();
    context.strokeStyle = INK;
    for (const stroke of this.#strokes) context.stroke(new Path2D(`${plane.path(stroke)}l0 0`));
  }
}
