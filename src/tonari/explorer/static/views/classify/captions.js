// What the Classify view says of its thinning, and of its prediction sets.

import { html } from "../../lib/dom.js";
import { percent, whole } from "../../lib/format.js";
import { CLASS_NAMES } from "../../lib/problems.js";

export function thinningNote({ points, labels, kept }, { scene, voronoi }, k) {
  const keptLabels = new Set(kept.map((row) => labels[row]));
  const lost = [...new Set(labels)].filter((label) => !keptLabels.has(label));
  return [
    (scene.edit || scene.condense) && `${whole(kept.length)} of ${whole(points.length)} points are kept.`,
    ...lost.map((label) => `${CLASS_NAMES[label]} has none left.`),
    scene.condense && k > 1 && "Condensing is meant for k = 1.",
    voronoi && scene.metric !== "euclidean" && "Cells need the Euclidean metric.",
  ]
    .filter(Boolean)
    .join(" ");
}

export function setsNote(sets, { coverage, rule: { threshold, ties } }) {
  if (!sets) return "";
  const rule = sets.least
    ? `A set is every class with at least ${percent(sets.least, 0)} of the vote.`
    : "With so few neighbours, only the set of all classes is safe enough. Raise k.";
  const which = threshold || ties === "reject" ? ", rejected or not," : "";
  const rate = `On new points${which} it holds the true class ${percent(sets.reached)} of the time`;
  return `${rule} ${rate}; at least ${percent(coverage, 0)} was asked.`;
}

export function setRemark(members) {
  const names = members?.map((label) => CLASS_NAMES[label]).join(", ");
  return members && html("small", { class: "set" }, `set: ${names || "empty"}`);
}
