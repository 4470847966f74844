// Captions for each step of a search, and for the search's total cost.

import { html } from "../../lib/dom.js";
import { counted, percent, whole } from "../../lib/format.js";

const METHODS = {
  naive: "Naive scan",
  sweep: "Sweep line",
  kd_tree: "kd-tree",
  ball_tree: "Branch and bound",
};

const DECIMALS = [3, 4, 5, 6, 8, 12, 17];

const length = (value, decimals = DECIMALS[0]) => (value === null ? "∞" : value.toFixed(decimals));

/** With as many decimals as tell the two sides apart. */
function compared({ value, limit }, left, right) {
  const sign = limit !== null && value > limit ? ">" : "≤";
  const decimals = DECIMALS.find((each) => length(value, each) !== length(limit, each));
  return `${left} ${length(value, decimals)} ${sign} ${length(limit, decimals)} ${right}`;
}

function nodeWords({ nodes, asked }, step, reach) {
  const node = nodes[step.subject];
  const points = counted(node.rows.length, "point");
  const isSkipped = step.action === "skip_node";
  if (node.centre) {
    const sentence = isSkipped
      ? `Skip a cluster of ${points}: even its near edge is too far.`
      : `Enter a cluster of ${points}: it may hold a nearer one.`;
    const sum = `= radius ${length(node.radius)} + ${reach}`;
    return [sentence, compared(step, "distance to centre", sum)];
  }
  if (asked.algorithm === "sweep") {
    const sentence = `Stop on this side, and skip ${points}: one axis alone puts them too far.`;
    return [sentence, compared(step, "gap on the axis", `= ${reach}`)];
  }
  if (step.is_by_own_limit) {
    const sentence = isSkipped
      ? `Skip a box of ${points}, by a guess at the k-th distance that the tree checks later.`
      : `Enter a box of ${points}, though it is too far: the tree tightens its limit only now and then.`;
    return [sentence, compared(step, "distance to box", `= ${reach}`)];
  }
  const sentence = isSkipped
    ? `Skip a box of ${points}: even its nearest edge is too far.`
    : `Enter a box of ${points}: it may hold a nearer one.`;
  return [sentence, compared(step, "distance to box", `= ${reach}`)];
}

/** A sentence, and the inequality behind it. */
export function wordsFor(trace, step) {
  if (!step) return ["Nothing has been measured yet.", ""];
  const reach = trace.asked.eps ? "k-th distance / (1 + ε)" : "k-th distance";
  if (step.action.endsWith("_node")) return nodeWords(trace, step, reach);
  if (step.action === "skip_row") {
    const sentence = "Skip one point: it and the query are at very different distances from the centre.";
    return [sentence, compared(step, "the larger", `= the smaller + ${reach}`)];
  }
  if (step.action === "confirm") {
    return ["Confirm a near point in full precision.", `distance ${length(step.value)}`];
  }
  const isNear = step.nearest.includes(step.subject);
  const sentence = `Measure a point: it is ${isNear ? "among the nearest so far" : "too far"}.`;
  return [sentence, compared(step, "distance", "= k-th distance")];
}

export function outcomeOf({ asked, rows, distances, exact_rows, exact_distances }) {
  if (!asked.eps) return "With ε = 0, every method finds exactly the same neighbours.";
  const found = rows.filter((row) => exact_rows.includes(row)).length;
  const worst = Math.max(...distances.map((d, at) => (d ? d / exact_distances[at] : 1)));
  return (
    `This search found ${found} of the ${rows.length} true neighbours. Its distances are at most ` +
    `${worst.toFixed(2)} times the true ones; the promise is ${1 + asked.eps}.`
  );
}

export function workBars(work, { n, eps }) {
  const most = Math.max(n, ...Object.values(work).map(({ exact }) => exact));
  const bar = (count, style) => html("span", { class: style, style: { width: percent(count / most) } });
  return Object.entries(METHODS).map(([name, title]) => {
    const { exact, approximate } = work[name];
    const counts = eps ? `${whole(exact)} → ${whole(approximate)} with ε` : whole(exact);
    return html(
      "div",
      { "data-method": name },
      title,
      html("b", {}, counts),
      html("div", { class: "bar" }, bar(exact, "saved"), bar(approximate, "spent")),
    );
  });
}
