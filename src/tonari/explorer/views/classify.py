"""Classify: the vote at one point, the decision map, and the errors against k."""

import functools
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from sklearn.model_selection import KFold

from tonari.estimators.classifier import KNeighborsClassifier
from tonari.explorer import truth
from tonari.explorer.questions import Coordinate, Question
from tonari.explorer.scene import Scene, points_of, thinned
from tonari.explorer.sets import Sets
from tonari.explorer.wire import Answer, packed
from tonari.statistics.decision_map import decision_map, grid
from tonari.statistics.error_curve import error_curve
from tonari.statistics.voronoi import voronoi_cells

MAX_K = 199
MAX_MAP_WIDTH = 800
FOLDS = 10
REJECTED, NO_CLASS, SEVERAL_CLASSES = 0, 254, 255  # in a map's cell; any other holds 1 + its class
DRAWN_DECIMALS = 4  # of lines that are only drawn


class RuleQuestion(Question):
    weights: Literal["uniform", "distance"] = "uniform"
    ties: Literal["smallest", "nearest", "random", "reject"] = "nearest"
    threshold: Annotated[float, Field(gt=0, le=100)] | None = None


class PointsQuestion(Question):
    scene: Scene
    voronoi: bool = False


class ErrorsQuestion(Question):
    scene: Scene
    rule: RuleQuestion


class _AtOneK(ErrorsQuestion):
    k: Annotated[int, Field(ge=1, le=MAX_K)]
    coverage: Annotated[float, Field(ge=0.5, le=0.99)] | None = None


class MapQuestion(_AtOneK):
    resolution: Annotated[int, Field(ge=4, le=MAX_MAP_WIDTH)]  # cells from left to right


class VoteQuestion(_AtOneK):
    x: Coordinate
    y: Coordinate


@functools.lru_cache(maxsize=16)
def _classifier(scene: Scene, rule: RuleQuestion, k: int) -> KNeighborsClassifier:
    """Fit a classifier on the kept points. If they are fewer than k, all of them vote."""
    X, y, _, kept = points_of(scene)
    return KNeighborsClassifier(
        min(k, len(kept)),
        metric=scene.metric,
        weights=rule.weights,
        ties=rule.ties,
        reject_distance=rule.threshold,
    ).fit(X[kept], y[kept])


@functools.lru_cache(maxsize=16)
def _sets(scene: Scene, rule: RuleQuestion, k: int, coverage: float) -> Sets:
    return Sets(scene.source, _classifier(scene, rule, k), coverage)


def points(question: PointsQuestion) -> Answer:
    """The scene's points, the ideal boundary and, on request, the Voronoi cells."""
    scene = question.scene
    found, bounds = points_of(scene), truth.frame(scene.problem, scene.overlap)
    has_cells = question.voronoi and scene.metric == "euclidean"
    cells = voronoi_cells(found.X[found.kept], bounds) if has_cells else []
    boundary = truth.bayes_boundary(scene.problem, scene.overlap)
    return {
        "bounds": bounds,
        "points": found.X,
        "labels": found.y,
        "drawn": found.drawn,
        "kept": found.kept,
        "boundary": [line.round(DRAWN_DECIMALS) for line in boundary],
        "cells": [cell.round(DRAWN_DECIMALS) for cell in cells if len(cell)],
    }


def vote(question: VoteQuestion) -> Answer:
    """The neighbors of one point, and how they vote."""
    scene, query = question.scene, np.array([[question.x, question.y]])
    classifier, found = _classifier(scene, question.rule, question.k), points_of(scene)
    decision, probabilities = classifier.decide(query), np.zeros(scene.source.class_count)
    probabilities[classifier.classes_] = classifier.predict_proba(query)[0]
    rows = found.kept[decision.indices[0]]
    sets = question.coverage and _sets(scene, question.rule, question.k, question.coverage)
    return {
        "set": np.flatnonzero(sets.members(query)[0]) if sets else None,
        "rows": rows,
        "points": found.X[rows],
        "labels": found.y[rows],
        "distances": decision.distances[0],
        "probabilities": probabilities,
        "verdict": None if decision.rejected[0] else decision.label[0],
        "reason": decision.reason[0],
    }


def regions(question: MapQuestion) -> Answer:
    """The decision map or, given a coverage, that of the prediction sets; the bottom row first."""
    scene, width = question.scene, question.resolution
    classifier = _classifier(scene, question.rule, question.k)
    bounds, height = truth.frame(scene.problem, scene.overlap), round(width / truth.ASPECT)
    found, facts = decision_map(classifier, bounds, (width, height)), None
    cells = found.label + 1
    if question.coverage:
        sets = _sets(scene, question.rule, question.k, question.coverage)
        members = sets.members(grid(bounds, (width, height))[2])
        cells = np.choose(
            members.sum(axis=1).clip(max=2), [NO_CLASS, members.argmax(axis=1) + 1, SEVERAL_CLASSES]
        ).reshape(height, width)
        facts = {"least": sets.least, "reached": sets.reached}
    return {
        "sets": facts,
        "k": classifier.n_neighbors,
        "bounds": bounds,
        "width": width,
        "height": height,
        "cells": packed(np.where(found.rejected, REJECTED, cells)),
    }


def _folds(scene: Scene) -> list[Any] | None:
    """Split into folds, each thinned without its test points, since samplers see the labels."""
    if not (scene.edit or scene.condense):
        return None
    X, y, _, _ = points_of(scene)
    splitter = KFold(min(FOLDS, len(y)), shuffle=True, random_state=0)
    return [(thinned(scene, X, y, train), test) for train, test in splitter.split(X)]


def errors(question: ErrorsQuestion) -> Answer:
    """The training, cross-validated and true errors and reject rates, for k from 1 up.

    Rejecting more always lowers the error, so k is advised on with every point answered.
    """
    scene, rule = question.scene, question.rule
    (X, y, _, kept), folds = points_of(scene), _folds(scene)
    classifier, ks = _classifier(scene, rule, 1), np.arange(1, min(MAX_K, len(kept)) + 1)
    held_out = error_curve(classifier, X, y, ks, cv=folds)
    # Dropped points are training points too: a sampler is judged on all that it was given.
    training = error_curve(classifier, X[kept], y[kept], ks, validation=(X, y))
    true_error, reject_rate = truth.true_errors(scene.source, classifier, ks)
    answering = RuleQuestion(
        weights=rule.weights, ties="nearest" if rule.ties == "reject" else rule.ties
    )
    forced = None
    if answering != rule:
        forced = error_curve(_classifier(scene, answering, 1), X, y, ks, cv=folds)
    return {
        "training": {"error": training.cv_error, "rejected": training.reject_rate},
        "held_out": {"error": held_out.cv_error, "rejected": held_out.reject_rate},
        "true": {"error": true_error, "rejected": reject_rate},
        "forced": forced and forced.cv_error,
        "folds": len(folds) if folds else None,
        "best_k": (forced or held_out).best_k,
        "bayes": scene.source.bayes_error(),
    }


ROUTES = {
    "classify/points": points,
    "classify/vote": vote,
    "classify/regions": regions,
    "classify/errors": errors,
}
