// The Limits view: four charts of where k-NN works and where it fails.

import { Chart, paired } from "../../lib/chart.js";
import { percent, whole } from "../../lib/format.js";
import { offerProblems } from "../../lib/problems.js";

export const DEFAULTS = { problem: "two-gaussians", overlap: 1, seed: 0, k: 15, dimensions: 2 };

const bayesLevel = (value) => ({ name: `ε* = ${percent(value)}`, style: "bayes", value });

function chainChart({ ks, errors, bayes }) {
  const withParity = (parity) => paired(ks, errors).filter(([k]) => k % 2 === parity);
  return {
    x: { title: "k", range: [0.5, ks.at(-1)] },
    y: { title: "Error" },
    lines: [
      { name: "odd k", style: "training", points: withParity(1), hasDots: true },
      { name: "even k, ties rejected", style: "held-out", points: withParity(0), hasDots: true },
    ],
    levels: [
      { name: "2ε*", style: "faint", value: 2 * bayes },
      bayesLevel(bayes),
      { name: "ε*/2", style: "faint", value: bayes / 2 },
    ],
  };
}

function learningChart({ curves, bayes }) {
  const line = ({ k, sizes, errors }) => ({
    name: `k = ${k}`,
    style: k === 1 ? "training" : "true",
    points: paired(sizes, errors),
    hasDots: true,
  });
  const { sizes } = curves[0];
  return {
    x: { title: "training points", range: [sizes[0], sizes.at(-1)], isLog: true },
    y: { title: "Error" },
    lines: curves.map(line),
    levels: [bayesLevel(bayes)],
  };
}

function distanceChart({ edges, nearest, pairs }) {
  const stairs = (shares) =>
    shares.flatMap((share, at) => [edges[at], edges[at + 1]].map((edge) => [edge, 0, share]));
  return {
    x: { title: "distance, over the median between two points", range: [0, edges.at(-1)] },
    y: { title: "Share of distances" },
    bands: [
      { name: "to the nearest point", style: "training solid", points: stairs(nearest) },
      { name: "between any two", style: "held-out solid", points: stairs(pairs) },
    ],
  };
}

function bracketChart({ brackets, bayes }, dimensions) {
  const ends = brackets.map((each) => [each.dimensions, each.lower, each.upper]);
  const errors = brackets.map((each) => [each.dimensions, each.nearest_error]);
  return {
    x: { title: "dimensions", range: [ends[0][0], ends.at(-1)[0]], isLog: true },
    y: { title: "Error" },
    bands: [{ name: "the bracket for ε*", style: "true", points: ends }],
    lines: [{ name: "1-NN error", style: "training", points: errors }],
    levels: [bayesLevel(bayes)],
    marker: dimensions >= 1 && { x: dimensions, text: String(dimensions) },
  };
}

export function start({ parts, settings, channel }) {
  let brackets = null;
  const closest = (asked) =>
    brackets.brackets.map((each) => each.dimensions).reduce((a, b) => (asked ** 2 > a * b ? b : a));
  const charts = {
    chain: new Chart(parts.chain),
    learning: new Chart(parts.learning),
    distances: new Chart(parts.distances),
    brackets: new Chart(parts.brackets, (asked) => settings.set({ dimensions: closest(asked) })),
  };
  const slow = (name, show) => channel(`limits/${name}`, show, { patience: 80, dims: [parts[name]] });

  function showBrackets() {
    if (brackets) charts.brackets.show(bracketChart(brackets, settings.values.dimensions));
  }

  const chains = slow("chain", (answer) => {
    parts.chainNote.textContent = `${whole(answer.points)} points, each left out in turn`;
    charts.chain.show(chainChart(answer));
  });
  const learning = slow("learning", (answer) => charts.learning.show(learningChart(answer)));
  const allBrackets = slow("brackets", (answer) => {
    brackets = answer;
    showBrackets();
  });
  const distances = channel("limits/distances", (answer) => {
    const { ratio, lower, upper, bayes, warnings, points } = answer;
    const holds = lower <= bayes && bayes <= upper;
    charts.distances.show(distanceChart(answer));
    parts.ratio.textContent = `Of ${whole(points)} points, the nearest is ${percent(ratio, 0)} as far as any`;
    parts.verdict.textContent = `${percent(lower)} to ${percent(upper)} ${holds ? "holds" : "misses"} ε*`;
    parts.warning.textContent = warnings.join(" ");
    parts.warning.hidden = !warnings.length;
  });

  settings.watch(({ k, dimensions, ...source }) => {
    distances.ask({ source, dimensions });
    chains.ask(source);
    learning.ask({ source, k });
    allBrackets.ask(source);
    showBrackets();
  });
  offerProblems(parts.problem, { without: ["three-classes"] });
}
