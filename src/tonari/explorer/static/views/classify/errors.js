// The errors at the chosen k, each with its reject rate, and their chart against k.

import { byK, Chart } from "../../lib/chart.js";
import { fill, html } from "../../lib/dom.js";
import { figure } from "../../lib/figures.js";
import { percent } from "../../lib/format.js";

/** The largest k do so badly that showing all of their error would flatten the rest. */
function ceilingOf({ true: truth, held_out: heldOut, forced, bayes }) {
  const curves = [truth.error, heldOut.error, forced ?? []];
  const highest = Math.max(0.01, bayes, ...curves.flat());
  const firsts = curves.map((errors) => errors[0] ?? 0);
  return Math.min(1.08 * highest, Math.max(0.1, 1.7 * Math.max(bayes, ...firsts)));
}

function rejectNote({ true: truth, bayes }, k) {
  const isBelow = truth.error[k - 1] < bayes;
  return (
    `${percent(truth.rejected[k - 1])} of new points are rejected, and count as neither right nor wrong. ` +
    (isBelow ? "That is how the error gets below the Bayes error, which answers every point." : "")
  );
}

export class Errors {
  #parts;
  #settings;
  #chart;
  #curves = null;

  constructor(parts, settings) {
    this.#parts = parts;
    this.#settings = settings;
    this.#chart = new Chart(parts.curve, (k) => settings.set({ k: Math.round(k) }));
    settings.watch(() => this.#draw());
  }

  show(curves) {
    this.#curves = curves;
    const { best_k: k, forced } = curves;
    const choose = html("button", { class: "link", click: () => this.#settings.set({ k }) }, `k = ${k}`);
    const how = forced ? ", with every point answered," : "";
    fill(this.#parts.advice, `Click the plot to set k. Cross-validation${how} would choose `, choose, ".");
    this.#draw();
  }

  #draw() {
    const curves = this.#curves;
    if (!curves) return;
    const { training, held_out: heldOut, true: truth, forced, bayes, folds } = curves;
    const k = Math.min(this.#settings.values.k, truth.error.length);
    const at = (values) => (k - 1 in values ? percent(values[k - 1]) : "–");
    const pair = (name, { error, rejected }, style) =>
      figure(name, at(error), style, forced && `${at(rejected)} rejected`);
    fill(
      this.#parts.figures,
      pair("Training error", training, "training"),
      pair("Cross-validated", heldOut, "held-out"),
      pair("True error", truth, "true"),
      figure("Bayes error", percent(bayes), "bayes", forced && "none rejected"),
    );
    this.#parts.rejectNote.textContent = forced ? rejectNote(curves, k) : "";
    const method = folds ? `${folds} folds, each thinned anew` : "leave one out";
    this.#chart.show({
      x: { title: "k", range: [1, Math.max(2, truth.error.length)], isLog: true },
      y: { title: "Error", top: ceilingOf(curves) },
      lines: [
        { name: "on the training points", style: "training", points: byK(training.error) },
        { name: `cross-validated (${method})`, style: "held-out", points: byK(heldOut.error) },
        { name: "true, on new points", style: "true", points: byK(truth.error) },
        forced && { name: "cross-validated, with none rejected", style: "forced", points: byK(forced) },
      ].filter(Boolean),
      levels: [{ name: "Bayes error", style: "bayes", value: bayes }],
      marker: { x: k, text: forced ? `k = ${k}: ${at(truth.rejected)} rejected` : `k = ${k}` },
    });
  }
}
