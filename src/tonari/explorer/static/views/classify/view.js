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
  pinned: false,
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
    overlay: (plane) => voteOverlay(plane, shown, pointer.isPinned),
  });
  const mapPlane = new Plane(parts.map, {
    paint: (context, plane) => paintMap(context, plane, shown),
    overlay: (plane) => mapOverlay(plane, shown, pointer.isPinned),
  });
  const errors = new Errors(parts, settings);
  const history = new History(settings, parts);
  const pointer = new Pointer(settings, parts.unpin, askVote);
  const tools = new Tools(pointsPlane, settings, history, () => shown.scene);

  function showNote() {
    const { scene } = shown;
    if (scene) parts.thinning.textContent = thinningNote(scene, scene.asked, settings.values.k);
  }

  function showScene(scene, asked) {
    shown.scene = { ...scene, asked };
    if (scenes.isCurrent) history.accept();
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
    parts.setsNote.textContent = setsNote(map.sets, asked);
  }

  function drawOverlays() {
    for (const plane of [pointsPlane, mapPlane]) plane.drawOverlay();
  }

  function showNeighbors(vote, asked) {
    shown.vote = { ...vote, asked };
    drawOverlays();
    showVote(parts.vote, vote, CLASS_NAMES, setRemark(vote.set), asked.rule.ties);
  }

  /** Take back what spoilt the scene. In an address, that can only be its edits. */
  function takeBack(reason) {
    const { added, removed } = settings.values;
    if (!history.revert()) {
      if (!added && !removed) return false;
      settings.set(removed ? { removed: "" } : NO_CHANGES);
    }
    remark(`${reason} So that change was taken back.`);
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
    parts.add2.hidden = classCount(values.problem) < 3;
    if (parts.add2.hidden && values.tool === "add2") return settings.set({ tool: DEFAULTS.tool });
    const { scene, rule, k, coverage } = questionOf(values);
    const question = { scene, voronoi: values.voronoi };
    scenes.ask(question);
    if (JSON.stringify(question) === JSON.stringify(shown.scene?.asked)) history.accept();
    if (drafts.ask({ scene, rule, k, coverage, resolution: resolution(k, DRAFT) })) sharpMaps.cancel();
    curves.ask({ scene, rule });
    askVote();
    drawOverlays();
    showNote();
    parts.rejectKey.hidden = !rule.threshold && rule.ties !== "reject";
    parts.severalKey.hidden = parts.emptyKey.hidden = !coverage;
    parts.clear.disabled = !values.added && !values.removed;
    parts.points.dataset.tool = values.tool;
  });

  followPointing(pointsPlane, () => pointer.place, {
    press(place, device) {
      remark("");
      if (settings.values.tool === "look") pointer.press(place, pointsPlane);
      tools.press(place, device);
    },
    release: () => tools.release(),
    move(place, isPressed, device) {
      tools.move(place);
      // A mouse edits beside the pin, so that its vote can be watched. The keys have no other cursor.
      pointer.moveTo(place, isPressed && (settings.values.tool === "look" || device === "keyboard"));
    },
  });
  followPointing(mapPlane, () => pointer.place, {
    press: (place) => pointer.press(place, mapPlane),
    move: (place, isPressed) => pointer.moveTo(place, isPressed),
  });

  offerProblems(parts.problem);
  CLASS_NAMES.forEach((name, label) => {
    parts[`add${label}`].append(icon(label), html("span", { class: "unseen" }, name));
  });
  // Points that were placed by hand outlast a new draw. A removal names a point of the old one.
  const redraw = (changes) => history.change({ removed: "", ...changes });
  parts.clear.onclick = () => history.change(NO_CHANGES);
  parts.again.onclick = () => redraw({ seed: settings.values.seed + 1 });
  parts.problem.oninput = () => redraw({ problem: parts.problem.value });
}
