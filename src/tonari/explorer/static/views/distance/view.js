// The Distance view: one spoilt table under three distances.

import { Chart } from "../../lib/chart.js";
import { fill } from "../../lib/dom.js";
import { figure } from "../../lib/figures.js";
import { percent } from "../../lib/format.js";
import { Plane } from "../../lib/plane.js";
import { LAST, Player } from "../../lib/player.js";
import { Pointer, POINTER_RANGES } from "../../lib/pointer.js";
import { followPointing } from "../../lib/pointing.js";
import { CLASS_NAMES, offerProblems } from "../../lib/problems.js";
import { showVote } from "../../lib/vote.js";
import { learningChart, neighborOverlay, paintPoints, partBars } from "./pictures.js";

export const DEFAULTS = {
  problem: "xor",
  seed: 0,
  stretch: 1,
  noise: 0,
  space: "raw",
  step: LAST,
  x: 1,
  y: 1,
  pinned: false,
};
export const RANGES = { ...POINTER_RANGES, step: [LAST, 1000] };

function questionOf({ problem, seed, stretch, noise, space, step }) {
  return { table: { problem, seed, stretch, noise }, space, step: space === "learned" ? step : LAST };
}

export function start({ parts, settings, channel }) {
  const shown = { table: null, space: null, vote: null, learning: null };
  const [chart, player] = [new Chart(parts.curve), new Player(parts, settings, { space: "learned" })];
  const pointsPlane = new Plane(parts.points, {
    paint: (context, plane) => paintPoints(context, plane, shown.table.points, shown.table.labels),
    overlay: (plane) => neighborOverlay(plane, shown.table.points, shown.vote, shown.vote?.query, pointer.isPinned),
  });
  const seenPlane = new Plane(parts.seen, {
    paint: (context, plane) => shown.table && paintPoints(context, plane, shown.space.points, shown.table.labels),
    overlay: (plane) => neighborOverlay(plane, shown.space.points, shown.vote),
  });

  function showErrors() {
    const { table, learning } = shown;
    if (!table) return;
    const position = learning && player.show(learning.steps.length - 1);
    fill(
      parts.figures,
      figure("Error as they are", percent(table.errors.raw), "training"),
      figure("Standardised", percent(table.errors.standardised), "held-out"),
      figure("Learned", learning ? percent(learning.errors[position]) : "–", "true"),
      figure("Bayes error", percent(table.bayes), "bayes"),
    );
    if (!learning) return;
    parts.stepTitle.textContent = `after ${learning.steps[position]} steps`;
    chart.show(learningChart(learning, table, position));
  }

  const tables = channel("distance/points", (table) => {
    shown.table = table;
    pointsPlane.bounds = table.bounds;
    for (const plane of [pointsPlane, seenPlane]) plane.draw();
    showErrors();
  });
  const showSpace = (space) => {
    shown.space = space;
    seenPlane.bounds = space.bounds;
    seenPlane.draw();
    fill(parts.columns, partBars(space.parts));
  };
  const showLearning = (learning) => {
    shown.learning = learning;
    showErrors();
  };
  const spaces = channel("distance/space", showSpace, { dims: [parts.seen, parts.columns] });
  const learnings = channel("distance/learning", showLearning, { patience: 0, dims: [parts.curve] });
  const votes = channel("distance/vote", (vote, { x, y }) => {
    shown.vote = { ...vote, query: [x, y] };
    for (const plane of [pointsPlane, seenPlane]) plane.drawOverlay();
    showVote(parts.vote, vote, CLASS_NAMES);
  });

  function askVote() {
    const [x, y] = pointer.place;
    votes.ask({ ...questionOf(settings.values), x, y });
  }
  const pointer = new Pointer(settings, parts.unpin, askVote);

  settings.watch((values) => {
    const question = questionOf(values);
    if (tables.ask(question.table)) {
      shown.learning = null;
      player.show(null);
      learnings.cancel();
    }
    if (values.space === "learned") learnings.ask(question.table);
    parts.learning.hidden = values.space !== "learned";
    spaces.ask(question);
    askVote();
    pointsPlane.drawOverlay();
    showErrors();
  });
  followPointing(pointsPlane, () => pointer.place, {
    move: (place, isPressed) => pointer.moveTo(place, isPressed),
    press: (place) => pointer.press(place, pointsPlane),
  });
  offerProblems(parts.problem);
}
