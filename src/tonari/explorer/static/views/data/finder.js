// The ways to rows: the list that the filters give, and the confusion matrix.

import { fill, html } from "../../lib/dom.js";
import { counted, whole } from "../../lib/format.js";

export const ANY = -1;
export const REJECT = -2;

const MAX_CLASSES = 12;

function titleOf(count, { label, verdict, id }, { classes, is_ordered: isOrdered }) {
  if (label === ANY && verdict === ANY && !id.trim()) {
    return count ? counted(count, isOrdered ? "large error" : "mistake") : "No test row is wrong";
  }
  const outcome = verdict === REJECT ? " that were rejected" : ` taken for ${classes[verdict]}`;
  return (
    counted(count, "row") +
    (label === ANY ? "" : ` of ${classes[label]}`) +
    (verdict === ANY ? "" : outcome) +
    (id.trim() && ` with “${id.trim()}” in the ID`)
  );
}

export function showList(parts, { count, listed }, asked, overview, choose) {
  const part = listed.length < count ? `; the first ${listed.length} are listed` : "";
  parts.listTitle.textContent = titleOf(count, asked, overview) + part;
  const entry = ({ row, id, label, outcome }) =>
    html(
      "li",
      {},
      html("button", { "data-row": row, click: () => choose(row) }, html("small", {}, id), `${label}, ${outcome}`),
    );
  fill(parts.listed, listed.map(entry));
}

/** All classes if they are few. Otherwise the chosen one, and those in the commonest mistakes. */
function classesToShow({ classes, confusion }, chosen) {
  if (classes.length <= MAX_CLASSES) return [...classes.keys()];
  const weight = ([label, verdict, count]) => count + 1e9 * [label, verdict].includes(chosen);
  const mistakes = confusion.filter(([label, verdict]) => label !== verdict);
  const ranked = mistakes.toSorted((a, b) => weight(b) - weight(a)).flatMap((cell) => cell.slice(0, 2));
  const labels = new Set([chosen, ...ranked, ...classes.keys()].filter((label) => label >= 0));
  return [...labels].slice(0, MAX_CLASSES).sort((a, b) => a - b);
}

/** `choose(label, verdict)` is called when a cell is clicked. */
export function confusionTable(overview, chosen, choose) {
  const { classes, confusion } = overview;
  const counts = new Map(confusion.map(([label, verdict, count]) => [`${label} ${verdict}`, count]));
  const labels = classesToShow(overview, chosen.label);
  const verdicts = confusion.some((cell) => cell[1] === REJECT) ? [...labels, REJECT] : labels;
  const nameOf = (label) => classes[label] ?? "(rejected)";
  const cell = (label, verdict) => {
    const count = counts.get(`${label} ${verdict}`);
    const attributes = {
      class: label === verdict ? "right" : "wrong",
      "data-cell": `${label} ${verdict}`,
      "aria-label": `${count} of ${nameOf(label)}, taken for ${nameOf(verdict)}`,
      "aria-pressed": String(label === chosen.label && verdict === chosen.verdict),
      click: () => choose(label, verdict),
    };
    return html("td", {}, count && html("button", attributes, whole(count)));
  };
  const heading = (label) => html("th", { title: nameOf(label) }, html("span", {}, nameOf(label)));
  const isCut = labels.length < classes.length;
  return html(
    "table",
    { class: "confusion" },
    isCut && html("caption", { class: "note" }, `${labels.length} of ${whole(classes.length)} classes: the most confused`),
    html("tr", {}, html("td"), verdicts.map(heading)),
    labels.map((label) => html("tr", {}, heading(label), verdicts.map((verdict) => cell(label, verdict)))),
  );
}
