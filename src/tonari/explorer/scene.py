"""The points of the Classify view: drawn, then changed by the user, then thinned by samplers."""

import functools
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from tonari import datasets
from tonari._utils.arrays import Array
from tonari.explorer import questions, truth
from tonari.explorer.questions import MAX_POINTS, Coordinate, Question
from tonari.reduction.condensing import CondensedNearestNeighbors
from tonari.reduction.editing import EditedNearestNeighbors

MAX_ADDED = 500
MIN_POINTS = 5  # editing a fold takes a point and its 3 neighbours

AddedPoint = tuple[Coordinate, Coordinate, Annotated[int, Field(ge=0)]]  # x, y, class
DrawnNumber = Annotated[int, Field(ge=0, lt=MAX_POINTS)]


class Scene(Question):
    """Everything that decides the points of the Classify view."""

    problem: questions.ProblemName
    overlap: questions.Overlap
    n: questions.PointCount
    seed: questions.Seed
    removed: Annotated[tuple[DrawnNumber, ...], Field(max_length=MAX_POINTS)] = ()
    added: Annotated[tuple[AddedPoint, ...], Field(max_length=MAX_ADDED)] = ()
    metric: questions.Metric = "euclidean"
    edit: bool = False
    condense: bool = False

    @property
    def source(self) -> datasets.Problem:
        return truth.known_problem(self.problem, self.overlap)


class ScenePoints(NamedTuple):
    """A scene's points and their labels."""

    X: Array
    y: Array
    drawn: Array  # the first points' numbers in the draw; the rest are the user's
    kept: Array  # the points that vote


def thinned(scene: Scene, X: Array, y: Array, rows: Array) -> Array:
    """Those of `rows` that the scene's samplers keep."""
    if scene.edit:
        editor = EditedNearestNeighbors(metric=scene.metric)
        rows = rows[editor.fit(X[rows], y[rows]).sample_indices_]
    if scene.condense:
        condenser = CondensedNearestNeighbors(metric=scene.metric)
        rows = rows[condenser.fit(X[rows], y[rows]).sample_indices_]
    return rows


@functools.lru_cache(maxsize=16)
def points_of(scene: Scene) -> ScenePoints:
    """Draw the scene's points, apply the user's changes, and run the samplers."""
    X, y = truth.first_points(scene.source, scene.n, scene.seed)
    drawn = np.setdiff1d(np.arange(scene.n), scene.removed)
    labels = [label for _, _, label in scene.added]
    if max(labels, default=0) >= scene.source.class_count:
        raise ValueError(
            f"A point of class {max(labels)} was added, but this problem's classes are 0 to "
            f"{scene.source.class_count - 1}."
        )
    X = np.vstack([X[drawn], *(point[:2] for point in scene.added)])
    y = np.concatenate([y[drawn], np.array(labels, y.dtype)])
    if len(y) < MIN_POINTS:
        raise ValueError(f"At least {MIN_POINTS} points must stay.")
    return ScenePoints(X, y, drawn, thinned(scene, X, y, np.arange(len(y))))
