// Marks rows to relabel, correct or remove, and downloads the files that `train --update` takes.

import { unpacked } from "../../lib/bytes.js";
import { fill, html } from "../../lib/dom.js";
import { counted } from "../../lib/format.js";

const ACTIONS = ["relabel", "correct", "remove"];
const DOWNLOAD_MILLISECONDS = 60_000; // a browser may ask where to save before it reads the file

function wordsFor({ action, label, was }) {
  if (action === "remove") return `labelled ${was}`;
  return label === was ? `as ${label}` : `from ${was} to ${label}`;
}

function download({ name, content }) {
  const href = URL.createObjectURL(new Blob([unpacked(content)]));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MILLISECONDS);
}

export class Marks {
  #parts;
  #handlers;
  #marking;
  #downloads;
  #marks = new Map(); // by row
  #row = null; // the one on offer

  /** `choose(row)` is called when an ID is clicked, and `changed()` after each change of the marks. */
  constructor(parts, channel, handlers) {
    this.#parts = parts;
    this.#handlers = handlers;
    const show = (answer) => this.#show(answer);
    const refused = (reason) => (parts.refusals.textContent = reason);
    this.#marking = channel("data/mark", show, { refused });
    this.#downloads = channel("data/file", download);
    channel("data/marks", show).ask({});
    for (const action of ACTIONS) {
      parts[action].onclick = () => this.#marking.send({ row: this.#row, action, label: this.#label });
    }
  }

  get #label() {
    const { newClass, newNumber } = this.#parts;
    return newNumber.hidden ? newClass.value : newNumber.value && newNumber.valueAsNumber;
  }

  badge(row) {
    return this.#marks.has(row) && html("span", { class: "badge" }, this.#marks.get(row).action);
  }

  /** Let this row be marked. */
  offer({ mark_keys: [row], lines, label, refusals }, { classes, is_ordered: isOrdered }) {
    const parts = this.#parts;
    parts.markTitle.textContent = `by marking row ${lines[0].id}`;
    parts.refusals.textContent = [...new Set(Object.values(refusals))].filter(Boolean).join(" ");
    for (const action of ACTIONS) {
      parts[action].disabled = Boolean(refusals[action]);
      parts[action].ariaPressed = this.#marks.get(row)?.action === action;
    }
    if (row === this.#row) return; // or a label that was just chosen would be lost
    this.#row = row;
    [parts.marking.hidden, parts.newClass.hidden, parts.newNumber.hidden] = [false, isOrdered, !isOrdered];
    if (!parts.newClass.length) fill(parts.newClass, classes.map((value) => html("option", { value }, value)));
    (isOrdered ? parts.newNumber : parts.newClass).value = this.#marks.get(row)?.value ?? label;
  }

  #show({ marks, files }) {
    const parts = this.#parts;
    const link = (text, click) => html("button", { class: "link", click }, text);
    const entry = ({ row, id, ...mark }) =>
      html(
        "li",
        {},
        html("span", {}, link(id, () => this.#handlers.choose(row)), this.badge(row), wordsFor(mark)),
        link("Take back", () => this.#marking.send({ row, action: null })),
      );
    const button = ({ flag, name, rows }) =>
      html("button", { class: "primary", click: () => this.#downloads.send({ flag }) }, `Download ${name} (${counted(rows, "row")})`);
    this.#marks = new Map(marks.map((mark) => [mark.row, mark]));
    parts.marked.hidden = !marks.length;
    fill(parts.markList, marks.toReversed().map(entry));
    fill(parts.downloads, files.map(button));
    const words = ["tonari train --update MODEL", ...files.map(({ flag, name }) => `--${flag} ${name}`)];
    fill(parts.command, words.map((text, at) => [at > 0 && " ", html("span", {}, text)]));
    this.#handlers.changed();
  }
}
