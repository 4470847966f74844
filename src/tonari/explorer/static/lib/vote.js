// Shows a vote: the verdict, and each class's probability as a bar.

import { fill, html } from "./dom.js";
import { counted, percent } from "./format.js";
import { colourOf, icon } from "./symbols.js";

const REASONS = {
  distance: "no point is within the threshold",
  tie: "the vote is tied",
};
const TIE_RULES = { nearest: "the nearest point", smallest: "the first class", random: "a drawn lot" };
const MAX_LISTED = 5;

/** `vote` has the neighbours' `labels`, the probabilities, the `verdict` and its `reason`. */
export function showVote(element, vote, names, remark = null, tieRule = "nearest") {
  const { labels, probabilities, verdict, reason } = vote;
  const voted = [...new Set(labels)].sort((a, b) => a - b);
  const leading = voted.toSorted((a, b) => probabilities[b] - probabilities[a]).slice(0, MAX_LISTED);
  const isTied = leading.length > 1 && probabilities[leading[0]] === probabilities[leading[1]];
  const bar = (label) =>
    html("span", { style: { width: percent(probabilities[label]), background: colourOf(label) } });
  const tally = (label) =>
    html(
      "li",
      {},
      icon(label),
      html("b", {}, names[label]),
      `: ${counted(labels.filter((other) => other === label).length, "vote")}`,
      ` · ${percent(probabilities[label], 0)}`,
    );
  const outcome =
    verdict === null
      ? [html("strong", {}, "Rejected"), html("small", {}, REASONS[reason] ?? reason)]
      : [icon(verdict), html("strong", {}, names[verdict])];
  fill(
    element,
    html(
      "p",
      { class: "verdict" },
      outcome,
      isTied && verdict !== null && html("small", {}, `a tied vote, which goes to ${TIE_RULES[tieRule]}`),
      remark,
    ),
    html("div", { class: "probabilities" }, voted.map(bar)),
    html("ul", { class: "tally" }, voted.filter((label) => leading.includes(label)).map(tally)),
  );
}
