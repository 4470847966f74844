"""Distance: how a stretched axis and columns of noise mislead k-NN, and what recovers from them."""

import functools
import threading
from collections.abc import Callable
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from tonari import datasets
from tonari._utils.arrays import Array
from tonari.encoding.learned import ClassLoss, LearnedMap, learn
from tonari.estimators.classifier import KNeighborsClassifier
from tonari.explorer import questions, truth
from tonari.explorer.questions import Coordinate, Question
from tonari.explorer.wire import Answer
from tonari.selection.split_plan import SplitPlan

POINTS, TEST_POINTS = 400, 2000
K = 19  # about √POINTS; the luck of a smaller vote would hide what the distance does
MAX_NOISE_COLUMNS = 30
_LEARNING = threading.Lock()  # several requests want the same maps at once


class TableQuestion(Question):
    problem: questions.ProblemName
    seed: questions.Seed
    stretch: Annotated[float, Field(ge=1, le=1000)]
    noise: Annotated[int, Field(ge=0, le=MAX_NOISE_COLUMNS)]


class SpaceQuestion(Question):
    table: TableQuestion
    space: Literal["raw", "standardised", "learned"]
    step: Annotated[int, Field(ge=-1)] = -1  # a position in the history; past its end is the last


class QueryQuestion(SpaceQuestion):
    x: Coordinate
    y: Coordinate


class _Rows(NamedTuple):
    """Rows before any stretching. The first two columns are the plane, and the rest are noise."""

    X: Array
    y: Array
    X_test: Array


@functools.lru_cache(maxsize=8)
def _rows(table: TableQuestion) -> _Rows:
    problem = datasets.problem(table.problem, noise_columns=MAX_NOISE_COLUMNS)
    X, y = problem.sample(POINTS + TEST_POINTS, table.seed)
    X = X[:, : 2 + table.noise]
    return _Rows(X[:POINTS], y[:POINTS], X[POINTS:])


def _stretched(table: TableQuestion, X: Array) -> Array:
    return X * np.where(np.arange(X.shape[1]) == 1, table.stretch, 1)


@functools.lru_cache(maxsize=8)
def _learned(table: TableQuestion) -> dict[int, LearnedMap]:
    X, y, _ = _rows(table)
    columns = np.arange(X.shape[1])
    return learn(
        _stretched(table, X),
        ClassLoss(y, int(y.max()) + 1),
        SplitPlan(y),
        owners=columns,
        is_numeric=columns >= 0,
        wants_folds=False,
        wants_history=True,
    ).history


def _history(table: TableQuestion) -> dict[int, LearnedMap]:
    with _LEARNING:
        return _learned(table)


class _Space(NamedTuple):
    place: Callable[[Array], Array]  # from rows before any stretching
    classifier: KNeighborsClassifier


@functools.lru_cache(maxsize=64)
def _space(table: TableQuestion, name: str, step: int) -> _Space:
    X, y, _ = _rows(table)
    transform: Callable[[Array], Array] = np.asarray
    if name == "standardised":
        transform = StandardScaler().fit(_stretched(table, X)).transform
    elif name == "learned":
        maps = list(_history(table).values())
        transform = maps[min(step, len(maps) - 1)].transform

    def place(rows: Array) -> Array:
        return transform(_stretched(table, rows))

    return _Space(place, KNeighborsClassifier(K, ties="nearest").fit(place(X), y))


def _error(table: TableQuestion, name: str, step: int = -1) -> float:
    X, (place, classifier) = _rows(table).X_test, _space(table, name, step)
    plane = truth.known_problem(table.problem, 1.0)
    return truth.true_error(plane, X[:, :2], classifier.predict(place(X)))


def points(table: TableQuestion) -> Answer:
    """The points in the plane, and the errors of the two plain distances."""
    X, y, _ = _rows(table)
    return {
        "bounds": truth.frame(table.problem, 1.0),
        "points": X[:, :2],
        "labels": y,
        "k": K,
        "errors": {name: _error(table, name) for name in ("raw", "standardised")},
        "bayes": truth.known_problem(table.problem, 1.0).bayes_error(),
    }


def learning(table: TableQuestion) -> Answer:
    """The error on new points at each step at which the learner checked itself."""
    steps = list(_history(table))
    return {"steps": steps, "errors": [_error(table, "learned", at) for at in range(len(steps))]}


def _parts(X: Array, place: Callable[[Array], Array]) -> Array:
    """Each column's part of the distance: how far rows move if they swap their values in it."""
    placed, others, columns = place(X), np.roll(X, 1, axis=0), np.arange(X.shape[1])
    moves = [np.square(place(np.where(columns == at, others, X)) - placed).sum() for at in columns]
    return np.asarray(np.array(moves) / sum(moves))


def space(question: SpaceQuestion) -> Answer:
    """The points along the two directions in which this distance sees them differ most."""
    X, place = _rows(question.table).X, _space(question.table, question.space, question.step).place
    placed = place(X).astype(np.float64)
    seen = PCA(2, random_state=0).fit_transform(np.pad(placed, ((0, 0), (0, 1))))
    # A principal axis has no sign. This one keeps the picture from flipping between steps.
    seen *= np.where(seen.T @ (X[:, 0] + X[:, 1] / 2) < 0, -1, 1)
    return {"bounds": truth.around(seen), "points": seen, "parts": _parts(X, place)}


def vote(question: QueryQuestion) -> Answer:
    """The neighbors of a place in the plane. Its noise is that of one fixed new point."""
    place, classifier = _space(question.table, question.space, question.step)
    _, y, X_test = _rows(question.table)
    query = place(np.append([question.x, question.y], X_test[0, 2:])[None])
    decision = classifier.decide(query)
    return {
        "rows": decision.indices[0],
        "labels": y[decision.indices[0]],
        "probabilities": classifier.predict_proba(query)[0],
        "verdict": decision.label[0],
    }


ROUTES = {f"distance/{each.__name__}": each for each in (points, learning, space, vote)}
