"""Limits: how near k-NN comes to the Bayes error, with many points and with many dimensions."""

import functools
from typing import Annotated

import numpy as np
from pydantic import Field

from tonari import datasets
from tonari._utils.arrays import Array
from tonari.estimators.classifier import KNeighborsClassifier
from tonari.explorer import questions, truth
from tonari.explorer.questions import Question
from tonari.explorer.wire import Answer
from tonari.search.index import Index
from tonari.statistics.bayes_bounds import BayesBounds, bayes_bounds
from tonari.statistics.error_curve import error_curve

MANY_POINTS = 50_000
CHAIN_KS = range(1, 31)
SIZES = 10, 20, 50, 100, 200, 500, 1000, 2000, 5000
DRAWS, TEST_POINTS = 12, 1000
DIMENSIONS = 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256
FEW_POINTS, PAIRED_POINTS = 2000, 200
BIN_EDGES = np.linspace(0, 2, 81)  # in units of the median distance between two points


class ProblemQuestion(Question):
    problem: questions.ProblemName
    overlap: questions.Overlap
    seed: questions.Seed

    @property
    def plane(self) -> datasets.Problem:
        return truth.known_problem(self.problem, self.overlap)


class LearningQuestion(Question):
    source: ProblemQuestion
    k: Annotated[int, Field(ge=1, le=101)]


class DimensionQuestion(Question):
    source: ProblemQuestion
    dimensions: Annotated[int, Field(ge=DIMENSIONS[0], le=DIMENSIONS[-1])]


def chain(source: ProblemQuestion) -> Answer:
    """Leave-one-out errors when tied votes are rejected."""
    if source.plane.class_count != 2:
        raise ValueError(f"Even and odd k bracket the error of two classes, not {source.problem}.")
    X, y = source.plane.sample(MANY_POINTS, source.seed)
    curve = error_curve(KNeighborsClassifier(ties="reject"), X, y, CHAIN_KS)
    return {
        "points": MANY_POINTS,
        "ks": curve.ks,
        "errors": curve.cv_error,
        "bayes": source.plane.bayes_error(),
    }


@functools.lru_cache(maxsize=32)
def _learning(source: ProblemQuestion, k: int) -> Answer:
    sizes, random = [size for size in SIZES if size >= k], np.random.default_rng(source.seed)

    def error(X: Array, y: Array, X_test: Array) -> float:
        answers = KNeighborsClassifier(k, ties="nearest").fit(X, y).predict(X_test)
        return truth.true_error(source.plane, X_test, answers)

    draws = (source.plane.sample(SIZES[-1] + TEST_POINTS, random) for _ in range(DRAWS))
    errors = [[error(X[:n], y[:n], X[-TEST_POINTS:]) for n in sizes] for X, y in draws]
    return {"k": k, "sizes": sizes, "errors": np.mean(errors, axis=0)}


def learning(question: LearningQuestion) -> Answer:
    """The learning curves of 1-NN and of the chosen k."""
    return {
        "curves": [_learning(question.source, k) for k in sorted({1, question.k})],
        "bayes": question.source.plane.bayes_error(),
    }


@functools.lru_cache(maxsize=2)
def _widest_sample(source: ProblemQuestion) -> tuple[Array, Array]:
    noise = DIMENSIONS[-1] - 2
    problem = datasets.problem(source.problem, overlap=source.overlap, noise_columns=noise)
    return problem.sample(FEW_POINTS, source.seed)


def _sample(source: ProblemQuestion, dimensions: int) -> tuple[Array, Array]:
    """The same points each time, with more or fewer of their columns of noise."""
    X, y = _widest_sample(source)
    return X[:, :dimensions], y


@functools.lru_cache(maxsize=4 * len(DIMENSIONS))
def _bounds(source: ProblemQuestion, dimensions: int) -> BayesBounds:
    """The textbook bracket, whose failure in many dimensions is the lesson."""
    return bayes_bounds(*_sample(source, dimensions), spaces="given")


def _bracket(source: ProblemQuestion, dimensions: int) -> Answer:
    found = _bounds(source, dimensions)
    return {
        "dimensions": dimensions,
        "lower": found.lower,
        "upper": found.upper,
        "nearest_error": found.errors[0],
    }


def brackets(source: ProblemQuestion) -> Answer:
    """The bracket for each number of dimensions. Noise columns leave the Bayes error as it is."""
    return {
        "brackets": [_bracket(source, dimensions) for dimensions in DIMENSIONS],
        "bayes": source.plane.bayes_error(),
    }


def distances(question: DimensionQuestion) -> Answer:
    """Histograms of the distances to the nearest point and between all, with the bracket."""
    source, dimensions = question.source, question.dimensions
    X, found = _sample(source, dimensions)[0], _bounds(source, dimensions)
    nearest = Index(X).query(None, 1)[0]
    pairs = Index(X[:PAIRED_POINTS]).query(None, PAIRED_POINTS - 1)[0]
    histograms = {
        name: np.histogram(lengths / np.median(pairs), BIN_EDGES)[0] / lengths.size
        for name, lengths in (("nearest", nearest), ("pairs", pairs))
    }
    return {
        **histograms,
        **_bracket(source, dimensions),
        "points": FEW_POINTS,
        "edges": BIN_EDGES,
        "ratio": found.distance_ratio,
        "warnings": found.warnings,
        "bayes": source.plane.bayes_error(),
    }


ROUTES = {
    "limits/chain": chain,
    "limits/learning": learning,
    "limits/brackets": brackets,
    "limits/distances": distances,
}
