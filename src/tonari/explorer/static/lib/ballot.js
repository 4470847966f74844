// Shows a vote: the verdict, and each class's share as a bar.

import { fill, html } from "./dom.js";
import { counted, percent } from "./format.js";
import { colourOf, icon } from "./marks.js";

const REASONS = {
  distance: "no point is within the threshold",
  tie: "the vote is tied",
};
const MOST_LISTED = 5;

/** `vote` has the neighbours' `labels`, each class's `shares`, the `verdict` and its `reason`. */
export function showBallot(element, { labels, shares, verdict, reason }, names, remark = null) {
  const voted = [...new Set(labels)].sort((a, b) => a - b);
  const leading = voted.toSorted((a, b) => shares[b] - shares[a]).slice(0, MOST_LISTED);
  const isTied = leading.length > 1 && shares[leading[0]] === shares[leading[1]];
  const part = (label) =>
    html("span", { style: { width: percent(shares[label]), background: colourOf(label) } });
  const tally = (label) =>
    html(
      "li",
      {},
      icon(label),
      html("b", {}, names[label]),
      `: ${counted(labels.filter((other) => other === label).length, "vote")}`,
      ` · ${percent(shares[label], 0)}`,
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
      isTied && verdict !== null && html("small", {}, "by the tie rule"),
      remark,
    ),
    html("div", { class: "shares" }, voted.map(part)),
    html("ul", { class: "tally" }, voted.filter((label) => leading.includes(label)).map(tally)),
  );
}
