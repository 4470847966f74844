"""The known problems behind the made-up points: their draws, ideal boundaries and true errors."""

import functools

import contourpy
import numpy as np

from tonari import datasets
from tonari._utils.arrays import Array
from tonari.estimators.classifier import KNeighborsClassifier
from tonari.explorer.questions import MAX_POINTS
from tonari.statistics.decision_map import Bounds, as_bounds, grid
from tonari.voting import tally
from tonari.voting.rule import Rule
from tonari.voting.tally import REJECTED

ASPECT = 4 / 3  # of every picture of the plane
MARGIN = 1.08
BOUNDARY_GRID = 200, 150
FRESH_DRAWS = 10_000
FRESH_STREAM = np.random.SeedSequence(0, spawn_key=[1])  # no seed of training points gives it


@functools.lru_cache(maxsize=32)
def known_problem(name: str, overlap: float) -> datasets.Problem:
    """Kept, since a problem remembers its Bayes error."""
    return datasets.problem(name, overlap=overlap)


def first_points(problem: datasets.Problem, count: int, seed: int) -> tuple[Array, Array]:
    """The start of one long draw, so that asking for more points keeps those already there."""
    X, y = problem.sample(MAX_POINTS, seed)
    return X[:count], y[:count]


def frame(name: str, overlap: float) -> Bounds:
    """The part of the plane to show. It stays as the clouds shrink, so that they visibly do."""
    return _widened(np.reshape(known_problem(name, max(overlap, 1.0)).bounds, (2, 2)))


def around(points: Array) -> Bounds:
    """A part of the plane that holds these points, with one unit on both axes."""
    return _widened(MARGIN * np.column_stack([points.min(axis=0), points.max(axis=0)]))


def _widened(ends: Array) -> Bounds:
    width, height = np.ptp(ends, axis=1)
    half = max(width / ASPECT, height) / 2 * np.array([ASPECT, 1])
    return as_bounds(ends.mean(axis=1)[:, None] + half[:, None] * [-1, 1])


@functools.lru_cache(maxsize=32)
def bayes_boundary(name: str, overlap: float) -> list[Array]:
    """Lines, each (corners, 2), along which the likeliest class changes."""
    problem = known_problem(name, overlap)
    xs, ys, points = grid(frame(name, overlap), BOUNDARY_GRID)
    chances = problem.posterior(points).T.reshape(-1, len(ys), len(xs))
    lines: list[Array] = []
    for number, own in enumerate(chances[:-1]):
        others = np.delete(chances, number, axis=0)
        # A border with an earlier class has its line already.
        lead = np.ma.masked_where(others.argmax(axis=0) < number, own - others.max(axis=0))
        lines += map(np.asarray, contourpy.contour_generator(xs, ys, lead).lines(0))
    return lines


@functools.lru_cache(maxsize=8)
def _fresh_rows(problem: datasets.Problem) -> tuple[Array, Array]:
    X = problem.sample(FRESH_DRAWS, FRESH_STREAM)[0]
    return X, problem.posterior(X)


def true_error(problem: datasets.Problem, X: Array, answers: Array) -> float:
    """The error of a classifier that gave these answers for the new points X, and rejected none.

    Only the excess over the Bayes rule is sampled. That needs far fewer draws, and luck cannot put
    it below the Bayes error.
    """
    chances = problem.posterior(X)
    excess = chances.max(axis=1) - chances[np.arange(len(X)), answers]
    return problem.bayes_error() + float(excess.mean())


def true_errors(
    problem: datasets.Problem, classifier: KNeighborsClassifier, ks: Array
) -> tuple[Array, Array]:
    """`true_error` and the reject rate for each of the rising `ks`, in one search."""
    X, chances = _fresh_rows(problem)
    reference = classifier.reference_set()
    neighbors = reference.neighbors(X, int(ks[-1]))
    choices = tally.vote_at(ks, Rule.of(classifier), reference.voters, neighbors).choices()
    is_accepted, best = choices != REJECTED, chances.max(axis=1)
    regrets = best[:, None] - chances[:, classifier.classes_]
    excess = (np.take_along_axis(regrets, choices, axis=1) * is_accepted).mean(axis=0)
    risks = 1 - best + np.finfo(np.float64).tiny  # classes may lie so far apart that all are 0
    accepted_risk = np.einsum("r,rk->k", risks / risks.sum(), is_accepted)
    return problem.bayes_error() * accepted_risk + excess, 1 - is_accepted.mean(axis=0)
