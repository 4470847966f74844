// The errors at the chosen k, and their chart against k.

import { byK, Chart } from "../../lib/chart.js";
import { fill, html } from "../../lib/dom.js";
import { figure } from "../../lib/figures.js";
import { percent } from "../../lib/format.js";

/** The largest k do so badly that showing all of their error would flatten the rest. */
function ceilingOf({ true: errors, cross_validated: heldOut, bayes }) {
  const highest = Math.max(0.01, bayes, ...errors, ...heldOut);
  return Math.min(1.08 * highest, Math.max(0.1, 1.7 * Math.max(bayes, errors[0], heldOut[0])));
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
    const { best_k: k } = curves;
    const choose = html("button", { class: "link", click: () => this.#settings.set({ k }) });
    choose.textContent = `k = ${k}`;
    fill(this.#parts.advice, "Click the plot to set k. Cross-validation would choose ", choose, ".");
    this.#draw();
  }

  #draw() {
    const curves = this.#curves;
    if (!curves) return;
    const k = Math.min(this.#settings.values.k, curves.true.length);
    const at = (values) => (k - 1 in values ? percent(values[k - 1]) : "–");
    const rejects = curves.rejected.some((fraction) => fraction > 0);
    fill(
      this.#parts.figures,
      figure("Training error", at(curves.training), "training"),
      figure("Cross-validated", at(curves.cross_validated), "held-out"),
      figure("True error", at(curves.true), "true"),
      figure("Bayes error", percent(curves.bayes), "bayes"),
      rejects && figure("Rejected", at(curves.rejected), "faint"),
    );
    const method = curves.folds ? `${curves.folds} folds, each thinned anew` : "leave one out";
    this.#chart.show({
      x: { title: "k", range: [1, Math.max(2, curves.true.length)], isLog: true },
      y: { title: "Error", top: ceilingOf(curves) },
      lines: [
        { name: "on the training points", style: "training", points: byK(curves.training) },
        {
          name: `cross-validated (${method})`,
          style: "held-out",
          points: byK(curves.cross_validated),
        },
        { name: "true, on new points", style: "true", points: byK(curves.true) },
      ],
      levels: [{ name: "Bayes error", style: "bayes", value: curves.bayes }],
      marker: k >= 1 && { x: k, text: `k = ${k}` },
    });
  }
}
