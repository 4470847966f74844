// Search: asks for a trace, and shows the search as it stood after any of its steps.

import { fill, html } from "../../lib/dom.js";
import { figure } from "../../lib/figures.js";
import { rounded, whole } from "../../lib/format.js";
import { Plane } from "../../lib/plane.js";
import { followPointing } from "../../lib/pointing.js";
import { offerProblems } from "../../lib/problems.js";
import { paintSearch, searchOverlay, stateAt } from "./pictures.js";
import { outcomeOf, workBars, wordsFor } from "./captions.js";

const LAST = -1;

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

const PLAY_MILLISECONDS = { whole: 14_000, slowest: 900, fastest: 25 };

export function start({ parts, settings, channel }) {
  let trace = null;
  let state = null;
  let timer = null;

  const plane = new Plane(parts.plane, {
    paint: (context) => paintSearch(context, plane, trace, state),
    overlay: () => searchOverlay(plane, trace, state),
  });

  function showStep() {
    if (!trace) return;
    const { step } = settings.values;
    const count = trace.steps.length;
    const done = step >= 0 && step < count ? Math.floor(step) : count;
    state = stateAt(trace, done);
    plane.bounds = trace.bounds;
    plane.draw();
    Object.assign(parts.position, { max: count, value: done });
    parts.stepTitle.textContent = `Step ${whole(done)} of ${whole(count)}`;
    const [sentence, inequality] = wordsFor(trace, state.step);
    fill(parts.step, html("p", {}, sentence), html("p", { class: "inequality" }, inequality));
    fill(
      parts.figures,
      figure("Distances", whole(state.step?.measured ?? 0)),
      figure("Points, n", whole(trace.points.length)),
      figure("Skipped", whole(state.skipped.size)),
      figure("Regions tested", whole(state.regions.size)),
    );
  }

  function goTo(done) {
    if (trace) settings.set({ step: done >= trace.steps.length ? LAST : Math.max(done, 0) });
  }

  function pause() {
    clearInterval(timer);
    timer = null;
    parts.play.textContent = "Play";
  }

  function play() {
    if (!trace) return;
    const { whole: all, slowest, fastest } = PLAY_MILLISECONDS;
    if (state.done === trace.steps.length) goTo(0);
    parts.play.textContent = "Pause";
    const advance = () => {
      goTo(state.done + 1);
      if (state.done === trace.steps.length || !parts.plane.offsetParent) pause();
    };
    timer = setInterval(advance, Math.max(fastest, Math.min(slowest, all / trace.steps.length)));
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

  const byHand = (target) => () => {
    pause();
    if (state) goTo(target());
  };
  parts.play.onclick = () => (timer ? pause() : play());
  parts.back.onclick = byHand(() => state.done - 1);
  parts.forward.onclick = byHand(() => (state.done % trace.steps.length) + 1);
  parts.position.oninput = byHand(() => Number(parts.position.value));
  offerProblems(parts.problem, { without: ["mislabelled", "imbalanced"] });
}
