// Digits: the verdicts on one split, one image's neighbours, and the error over many splits.

import { showVote } from "../../lib/vote.js";
import { unpacked } from "../../lib/bytes.js";
import { Chart, paired } from "../../lib/chart.js";
import { fill, html } from "../../lib/dom.js";
import { percent, whole } from "../../lib/format.js";
import { icon } from "../../lib/symbols.js";
import { Pad, strokesOf } from "./pad.js";
import { Sheet, thumbnail } from "./pictures.js";

const DRAWING = -1;

export const DEFAULTS = { digits: 10, k: 5, noise: 1, denoise: false, seed: 0, chosen: 0, strokes: "" };

export const RANGES = { chosen: [DRAWING, 100] };

const NAMES = [..."0123456789"];

export function start({ parts, settings, channel }) {
  const shown = { split: null, drawing: null, errors: null, sheets: [] };
  const closestK = (k) => shown.errors.ks.reduce((a, b) => (k * k > a * b ? b : a));
  const chart = new Chart(parts.curve, (k) => settings.set({ k: closestK(k) }));

  function showChoice() {
    const { split, drawing } = shown;
    if (!split) return;
    const isDrawn = settings.values.chosen === DRAWING && settings.values.strokes && drawing?.digits === split.names.length;
    const at = settings.values.chosen in split.test ? settings.values.chosen : 0;
    const [vote, truth] = isDrawn ? [drawing.vote] : [split.votes[at], split.labels[split.test[at]]];
    const drawn = `for your drawing${split.names.length < NAMES.length ? ", of 0 to 3 only" : ""}`;
    const remark = isDrawn ? drawn : vote.verdict === truth ? "right" : `wrong: it is a ${truth}`;
    fill(parts.chosen, isDrawn ? thumbnail(drawing.pixels, 0) : thumbnail(split.pixels, split.test[at]));
    showVote(parts.vote, vote, NAMES, html("small", {}, remark));

    const neighbor = (row, rank) =>
      html(
        "li",
        { "data-row": row },
        thumbnail(split.pixels, row),
        html("b", {}, icon(vote.labels[rank]), NAMES[vote.labels[rank]]),
        html("small", {}, whole(vote.distances[rank])),
      );
    fill(parts.neighbors, vote.rows.map(neighbor));
    for (const sheet of shown.sheets) sheet.mark(split.test, vote.rows);
    [...parts.tests.children].forEach((button, place) => {
      button.ariaPressed = !isDrawn && place === at;
    });
  }

  function showSplit(answer, { images }) {
    const names = NAMES.slice(0, images.digits);
    const hasNewImages = answer.pixels !== shown.split?.packed;
    const split = (shown.split = { ...answer, names, packed: answer.pixels, pixels: unpacked(answer.pixels) });
    if (hasNewImages) {
      shown.sheets = names.map((_, digit) => new Sheet(split, digit));
      fill(parts.sheets, shown.sheets.map(({ element }) => element));
    }
    parts.sheetTitle.textContent = `All ${whole(split.labels.length)} images${images.digits > 4 ? ": scans, and below them generated ones" : ""}`;
    parts.sheets.dataset.digits = parts.tests.dataset.digits = images.digits;
    const isRight = split.test.map((row, at) => split.votes[at].verdict === split.labels[row]);
    const button = (row, at) =>
      html(
        "button",
        {
          class: isRight[at] ? "right" : "wrong",
          "aria-label": `A ${split.labels[row]}, taken for a ${split.votes[at].verdict}`,
          click: () => settings.set({ chosen: at }),
        },
        thumbnail(split.pixels, row),
        `${split.votes[at].verdict} ${isRight[at] ? "✓" : "✗"}`,
      );
    fill(parts.tests, split.test.map(button));
    parts.score.textContent = `${isRight.filter(Boolean).length} of ${isRight.length} are right`;
    showChoice();
  }

  function showErrors() {
    if (!shown.errors) return;
    const { ks, splits, plain, denoised } = shown.errors;
    const { k, denoise } = settings.values;
    const error = (denoise ? denoised : plain)[ks.indexOf(k)];
    parts.average.textContent = error >= 0 ? `${percent(error)}, on average over ${splits} splits` : "";
    chart.show({
      x: { title: "k", range: [1, ks.at(-1)], isLog: true },
      y: { title: "Error" },
      lines: [
        { name: "as they are", style: "held-out", points: paired(ks, plain), hasDots: true },
        { name: "denoised", style: "training", points: paired(ks, denoised), hasDots: true },
      ],
      marker: error >= 0 && { x: k, text: `k = ${k}` },
    });
  }

  const splits = channel("digits/split", showSplit);
  const drawings = channel("digits/drawing", (answer, { images }) => {
    shown.drawing = { ...answer, digits: images.digits, pixels: unpacked(answer.pixels) };
    showChoice();
  });
  const showCurves = (errors) => {
    shown.errors = errors;
    showErrors();
  };
  const curves = channel("digits/errors", showCurves, { patience: 50, dims: [parts.curve] });
  const pad = new Pad(parts.pad, (strokes) => settings.set({ strokes, chosen: DRAWING }));

  settings.watch(({ digits, k, noise, denoise, seed, strokes }) => {
    const question = { images: { digits, noise, denoise }, seed, k };
    if (!splits.ask(question)) showChoice();
    if (strokes) drawings.ask({ ...question, strokes: strokesOf(strokes) });
    else drawings.cancel();
    curves.ask({ digits, noise });
    showErrors();
    pad.show(strokes);
    parts.clear.disabled = !strokes;
  });
  parts.clear.onclick = () => settings.set({ strokes: "", chosen: 0 });
}
