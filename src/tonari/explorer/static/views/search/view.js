// Search: asks for a trace, and shows the search as it stood after any of its steps.

import { fill, html } from "../../lib/dom.js";
import { figure } from "../../lib/figures.js";
import { rounded, whole } from "../../lib/format.js";
import { Plane } from "../../lib/plane.js";
import { LAST, Player } from "../../lib/player.js";
import { POINTER_RANGES } from "../../lib/pointer.js";
import { followPointing } from "../../lib/pointing.js";
import { offerProblems } from "../../lib/problems.js";
import { paintSearch, searchOverlay, stateAt } from "./pictures.js";
import { outcomeOf, workBars, wordsFor } from "./captions.js";

export const DEFAULTS = {
  algorithm: "kd_tree",
  k: 3,
  eps: 0,
  problem: "moons",
  n: 150,
  seed: 0,
  x: 0.6,
  y: 0.9,
  step: LAST,
};

export const RANGES = { ...POINTER_RANGES, step: [LAST, 100_000] };

export function start({ parts, settings, channel }) {
  let trace = null;
  let state = null;
  const player = new Player(parts, settings);

  const plane = new Plane(parts.plane, {
    paint: (context) => paintSearch(context, plane, trace, state),
    overlay: () => searchOverlay(plane, trace, state),
  });

  function showStep() {
    if (!trace) return;
    const count = trace.steps.length;
    const done = player.show(count);
    state = stateAt(trace, done);
    plane.bounds = trace.bounds;
    plane.draw();
    parts.stepTitle.textContent = `Step ${whole(done)} of ${whole(count)}`;
    const [sentence, inequality] = wordsFor(trace, state.step);
    fill(parts.step, html("p", {}, sentence), html("p", { class: "inequality" }, inequality));
    const { measured = 0, centres = 0 } = state.step ?? {};
    fill(
      parts.figures,
      figure("Distances", whole(measured + centres), null, centres > 0 && `${whole(centres)} to centres`),
      figure("Points, n", whole(trace.points.length)),
      figure("Skipped", whole(state.skipped.size)),
      figure("Regions tested", whole(state.regions.size)),
    );
  }

  const traces = channel("search/trace", (answer, asked) => {
    trace = { ...answer, asked };
    parts.outcome.textContent = outcomeOf(trace);
    showStep();
  });
  const works = channel("search/work", (work, asked) => fill(parts.work, workBars(work, asked)));

  settings.watch(({ algorithm, step: _, ...question }) => {
    works.ask(question);
    if (!traces.ask({ ...question, algorithm })) showStep();
  });

  followPointing(plane, () => [settings.values.x, settings.values.y], {
    move([x, y], isPressed) {
      if (isPressed) settings.set({ x: rounded(x, 2), y: rounded(y, 2), step: LAST });
    },
  });

  offerProblems(parts.problem, { without: ["mislabelled", "imbalanced"] });
}
