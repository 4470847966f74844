// The ways to rows: the list that the filters give, and the confusion matrix.

import { fill, html } from "../../lib/dom.js";
import { counted, whole } from "../../lib/format.js";

export const ANY = -1;
const REJECT = -2;
export const OTHER = -3; // a class that the matrix has no column for

const MAX_CLASSES = 12;

function titleOf({ count, outside }, { label, verdict, text }, { classes, is_ordered: isOrdered }) {
  if (label === ANY && verdict === ANY && !text.trim()) {
    return count ? counted(count, isOrdered ? "large error" : "mistake") : "No test row is wrong";
  }
  const outcome = verdict === REJECT ? " that were rejected" : ` taken for ${classes[verdict] ?? "other classes"}`;
  return (
    counted(count, "row") +
    (label === ANY ? "" : ` of ${classes[label]}`) +
    (verdict === ANY ? "" : outcome) +
    (text.trim() && ` with “${text.trim()}”`) +
    (outside ? `, and ${counted(outside, "other")} with this very ID` : "")
  );
}

export function showList(parts, list, asked, overview, choose) {
  const { count, listed } = list;
  const part = listed.length < count ? `; the first ${listed.length} are listed` : "";
  parts.listTitle.textContent = titleOf(list, asked, overview) + part;
  const entry = ({ row, id, label, outcome, match }) => {
    const words = [html("small", {}, id), `${label}, ${outcome}`, match && html("span", { class: "note" }, match)];
    return html("li", {}, html("button", { "data-row": row, click: () => choose(row) }, words));
  };
  fill(parts.listed, listed.map(entry));
}

/** All classes if they are few. Otherwise the chosen one, and those in the commonest mistakes. */
function classesAround({ classes, confusion }, chosen) {
  if (classes.length <= MAX_CLASSES) return [...classes.keys()];
  const weight = ([label, verdict, count]) => count + 1e9 * [label, verdict].includes(chosen);
  const mistakes = confusion.filter(([label, verdict]) => label !== verdict);
  const ranked = mistakes.toSorted((a, b) => weight(b) - weight(a)).flatMap((cell) => cell.slice(0, 2));
  const labels = new Set([chosen, ...ranked, ...classes.keys()].filter((label) => label >= 0));
  return [...labels].slice(0, MAX_CLASSES).sort((a, b) => a - b);
}

/** The classes of the matrix. A click on a cell leaves the `focus`, so that no count changes under it. */
export function matrixClasses(overview, { focus, label }) {
  const labels = classesAround(overview, focus in overview.classes ? focus : ANY);
  return labels.includes(label) || !(label in overview.classes) ? labels : classesAround(overview, label);
}

/** `choose(label, verdict)` is called when a cell is clicked. */
export function confusionTable(overview, chosen, choose) {
  const { classes, confusion } = overview;
  const labels = matrixClasses(overview, chosen);
  const isCut = labels.length < classes.length;
  const verdicts = labels.concat(isCut ? OTHER : [], confusion.some((cell) => cell[1] === REJECT) ? REJECT : []);
  const counts = new Map();
  for (const [label, verdict, count] of confusion) {
    const key = `${label} ${verdicts.includes(verdict) ? verdict : OTHER}`;
    counts.set(key, count + (counts.get(key) ?? 0));
  }
  const nameOf = (label) => classes[label] ?? (label === OTHER ? "(other)" : "(rejected)");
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
  return html(
    "table",
    { class: "confusion" },
    isCut && html("caption", { class: "note" }, `${labels.length} of ${whole(classes.length)} classes: the most confused`),
    html("tr", {}, html("td"), verdicts.map(heading)),
    labels.map((label) => html("tr", {}, heading(label), verdicts.map((verdict) => cell(label, verdict)))),
  );
}
