// The Classify view: fetches and redraws whatever depends on a changed setting.

import { showVote } from "../../lib/vote.js";
import { html } from "../../lib/dom.js";
import { icon } from "../../lib/symbols.js";
import { Plane } from "../../lib/plane.js";
import { Pointer, POINTER_RANGES } from "../../lib/pointer.js";
import { followPointing } from "../../lib/pointing.js";
import { CLASS_NAMES, classCount, offerProblems } from "../../lib/problems.js";
import { Regions } from "../../lib/regions.js";
import { setRemark, setsNote, thinningNote } from "./captions.js";
import { Changes, NO_CHANGES } from "./changes.js";
import { Errors } from "./errors.js";
import { History } from "./history.js";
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
  coverage: 0,
  voronoi: false,
  edit: false,
  condense: false,
  tool: "look",
  x: 0.1,
  y: 0.3,
  ...NO_CHANGES,
};
export const RANGES = POINTER_RANGES;

// A map costs about (k + 10) for each cell. A draft comes at once, and a sharp map after a pause.
const DRAFT = { budget: 0.8e6, widest: 240 };
const SHARP = { budget: 12e6, widest: 800 };

function resolution(k, { budget, widest }) {
  return Math.min(widest, 4 * Math.round(Math.sqrt(budget / (k + 10) / 0.75) / 4));
}

function sceneOf(values) {
  const { problem, n, overlap, seed, metric, edit, condense } = values;
  const { added: placed, removed } = new Changes(values);
  // Points of a class that this shape lacks wait in the address for one that has it.
  const added = placed.filter(([, , label]) => !(label >= classCount(problem)));
  return { problem, n, overlap, seed, metric, edit, condense, added, removed };
}

function questionOf(values) {
  const { weights, ties, threshold, k, coverage } = values;
  const rule = { weights, ties, threshold: threshold || null };
  return { scene: sceneOf(values), rule, k, coverage: coverage || null };
}

export function start({ parts, settings, channel, remark }) {
  const shown = { scene: null, regions: null, vote: null };
  const pointsPlane = new Plane(parts.points, {
    paint: (context, plane) => paintPoints(context, plane, shown.scene),
    overlay: (plane) => voteOverlay(plane, shown),
  });
  const mapPlane = new Plane(parts.map, {
    paint: (context, plane) => paintMap(context, plane, shown),
    overlay: (plane) => mapOverlay(plane, shown),
  });
  const errors = new Errors(parts, settings);
  const history = new History(settings, parts.undo);
  const pointer = new Pointer(settings, askVote);
  const tools = new Tools(pointsPlane, settings, history, () => shown.scene);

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
    parts.setsNote.textContent = setsNote(map.sets, asked.coverage);
  }

  function showNeighbors(vote, asked) {
    shown.vote = { ...vote, asked };
    pointsPlane.drawOverlay();
    mapPlane.drawOverlay();
    showVote(parts.vote, vote, CLASS_NAMES, setRemark(vote.set), asked.rule.ties);
  }

  /** Only edits can spoil a scene. Take the last one back or, if there is none, all of them. */
  function takeBack(reason) {
    const { added, removed } = settings.values;
    if (!added && !removed) return false;
    tools.release();
    if (!history.undo()) settings.set(removed ? { removed: "" } : NO_CHANGES);
    remark(`${reason} So that edit was taken back.`);
    return true;
  }

  const scenes = channel("classify/points", showScene, { refused: takeBack });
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
    const [x, y] = pointer.place;
    votes.ask({ ...questionOf(settings.values), x, y });
  }

  settings.watch((values) => {
    const { scene, rule, k, coverage } = questionOf(values);
    scenes.ask({ scene, voronoi: values.voronoi });
    if (drafts.ask({ scene, rule, k, coverage, resolution: resolution(k, DRAFT) })) sharpMaps.cancel();
    curves.ask({ scene, rule });
    askVote();
    showNote();
    parts.rejectKey.hidden = coverage || (!rule.threshold && rule.ties !== "reject");
    parts.severalKey.hidden = parts.emptyKey.hidden = !coverage;
    parts.clear.disabled = !values.added && !values.removed;
    parts.points.dataset.tool = values.tool;
  });

  followPointing(pointsPlane, () => pointer.place, {
    press(place, device) {
      remark("");
      if (settings.values.tool === "look") pointer.pin(place, parts.points);
      tools.press(place, device);
    },
    release: () => tools.release(),
    move(place) {
      tools.move(place);
      pointer.moveTo(place);
    },
  });
  followPointing(mapPlane, () => pointer.place, {
    press: (place) => pointer.pin(place, parts.map),
    move: (place) => pointer.moveTo(place),
  });

  offerProblems(parts.problem);
  CLASS_NAMES.forEach((name, label) => {
    parts[`add${label}`].append(icon(label), html("span", { class: "unseen" }, name));
  });
  // Points that were placed by hand outlast a new draw. A removal names a point of the old one.
  const redraw = (changes) => history.change({ removed: "", ...changes });
  parts.clear.onclick = () => history.change(NO_CHANGES);
  parts.again.onclick = () => redraw({ seed: settings.values.seed + 1 });
  parts.problem.oninput = () => redraw({ problem: parts.problem.value, tool: DEFAULTS.tool });
}
