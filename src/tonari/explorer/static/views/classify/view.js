// The Classify view: fetches and redraws whatever depends on a changed setting.

import { showVote } from "../../lib/vote.js";
import { html } from "../../lib/dom.js";
import { whole } from "../../lib/format.js";
import { icon } from "../../lib/symbols.js";
import { Plane } from "../../lib/plane.js";
import { followPointing } from "../../lib/pointing.js";
import { offerProblems } from "../../lib/problems.js";
import { Regions } from "../../lib/regions.js";
import { Changes, NO_CHANGES } from "./changes.js";
import { Errors } from "./errors.js";
import { mapOverlay, paintMap, paintPoints, voteOverlay } from "./pictures.js";
import { Tools } from "./tools.js";

export const DEFAULTS = {
  k: 7,
  problem: "moons",
  n: 200,
  overlap: 1,
  seed: 0,
  metric: "euclidean",
  weights: "uniform",
  ties: "nearest",
  threshold: 0,
  voronoi: false,
  edit: false,
  condense: false,
  tool: "look",
  ...NO_CHANGES,
};

const CLASS_NAMES = ["Blue", "Red", "Green"];
const FIRST_QUERY = [0.1, 0.3];

// A map costs about (k + 10) for each cell. A draft comes at once, and a sharp map after a pause.
const DRAFT = { budget: 0.8e6, widest: 240 };
const SHARP = { budget: 12e6, widest: 800 };

function resolution(k, { budget, widest }) {
  return Math.min(widest, 4 * Math.round(Math.sqrt(budget / (k + 10) / 0.75) / 4));
}

function sceneOf(values) {
  const { problem, n, overlap, seed, metric, edit, condense } = values;
  const { added, removed } = new Changes(values);
  return { problem, n, overlap, seed, metric, edit, condense, added, removed };
}

function ruleOf({ weights, ties, threshold }) {
  return { weights, ties, threshold: threshold || null };
}

function thinningNote({ points, labels, kept }, { scene, voronoi }, k) {
  const keptLabels = new Set(kept.map((row) => labels[row]));
  const lost = [...new Set(labels)].filter((label) => !keptLabels.has(label));
  return [
    (scene.edit || scene.condense) &&
      `${whole(kept.length)} of ${whole(points.length)} points are kept.`,
    ...lost.map((label) => `${CLASS_NAMES[label]} has none left.`),
    scene.condense && k > 1 && "Condensing is meant for k = 1.",
    voronoi && scene.metric !== "euclidean" && "Cells need the Euclidean metric.",
  ]
    .filter(Boolean)
    .join(" ");
}

export function start({ parts, settings, channel }) {
  const shown = { query: FIRST_QUERY, scene: null, regions: null, vote: null };
  const pointsPlane = new Plane(parts.points, {
    paint: (context, plane) => paintPoints(context, plane, shown.scene),
    overlay: (plane) => voteOverlay(plane, shown),
  });
  const mapPlane = new Plane(parts.map, {
    paint: (context, plane) => paintMap(context, plane, shown),
    overlay: (plane) => mapOverlay(plane, shown),
  });
  const errors = new Errors(parts, settings);
  const tools = new Tools(pointsPlane, settings, () => shown.scene);

  function showNote() {
    const { scene } = shown;
    if (scene) parts.thinning.textContent = thinningNote(scene, scene.asked, settings.values.k);
  }

  function showScene(scene, asked) {
    shown.scene = { ...scene, asked };
    parts.add2.hidden = scene.class_count < 3;
    showNote();
    for (const plane of [pointsPlane, mapPlane]) {
      plane.bounds = scene.bounds;
      plane.draw();
    }
  }

  function showRegions(map, asked) {
    shown.regions = new Regions(map);
    mapPlane.draw();
    parts.mapTitle.textContent = `k = ${map.k}${map.k < asked.k ? ", all that there are" : ""}`;
  }

  function showNeighbors(vote, asked) {
    shown.vote = { ...vote, asked };
    pointsPlane.drawOverlay();
    mapPlane.drawOverlay();
    showVote(parts.vote, vote, CLASS_NAMES);
  }

  const scenes = channel("classify/points", showScene);
  const votes = channel("classify/vote", showNeighbors);
  const sharpMaps = channel("classify/regions", showRegions, { patience: 150 });
  const drafts = channel("classify/regions", (map, asked) => {
    showRegions(map, asked);
    if (drafts.isCurrent) sharpMaps.ask({ ...asked, resolution: resolution(asked.k, SHARP) });
  });
  const curves = channel("classify/errors", (answer) => errors.show(answer), {
    patience: 50,
    dims: [parts.curve, parts.figures],
  });

  function askVote() {
    const { values } = settings;
    const [x, y] = shown.query;
    votes.ask({ scene: sceneOf(values), rule: ruleOf(values), k: values.k, x, y });
  }

  function moveQuery(place) {
    shown.query = place;
    askVote();
  }

  settings.watch((values) => {
    const { k, voronoi } = values;
    const [scene, rule] = [sceneOf(values), ruleOf(values)];
    scenes.ask({ scene, voronoi });
    if (drafts.ask({ scene, rule, k, resolution: resolution(k, DRAFT) })) sharpMaps.cancel();
    curves.ask({ scene, rule });
    askVote();
    showNote();
    parts.rejectKey.hidden = !rule.threshold && rule.ties !== "reject";
    parts.undo.disabled = !values.added && !values.removed;
    parts.points.dataset.tool = values.tool;
  });

  followPointing(pointsPlane, () => shown.query, {
    press: (place, device) => tools.press(place, device),
    release: () => tools.release(),
    move(place) {
      shown.query = place;
      tools.move(place);
      askVote();
    },
  });
  followPointing(mapPlane, () => shown.query, { move: moveQuery });

  offerProblems(parts.problem);
  CLASS_NAMES.forEach((name, label) => {
    parts[`add${label}`].append(icon(label), html("span", { class: "unseen" }, name));
  });
  parts.undo.onclick = () => settings.set(NO_CHANGES);
  parts.again.onclick = () => settings.set({ ...NO_CHANGES, seed: settings.values.seed + 1 });
  parts.problem.oninput = () =>
    settings.set({ ...NO_CHANGES, problem: parts.problem.value, tool: DEFAULTS.tool });
}
