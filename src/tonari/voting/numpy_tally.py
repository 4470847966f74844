"""Counts votes in NumPy, for work too small to repay compiling `kernels`, and to the same bits.

Every sum adds in the kernel's order. Tables are (classes, queries, steps), with each query's
classes in the order in which it meets them.
"""

import math

import numpy as np

from tonari._utils.arrays import Array
from tonari.voting.kernels import NEAREST, RANDOM, Inputs, Outputs


def seconds(neighbors: tuple[int, ...], classes: int) -> float:
    """Estimate the time for (queries, k) neighbors."""
    return 3e-4 + 8e-9 * neighbors[0] * (neighbors[1] + 3) * (classes + 2)


def counting_seconds(inputs: Inputs, classes: int) -> float:
    """Estimate the time of `count_votes`, which is endless for a rule that it lacks."""
    is_lacking = inputs.ties == RANDOM or inputs.row_weights.size
    return math.inf if is_lacking else seconds(inputs.classes.shape, classes)


def _running_sums(slots: Array, weights: Array | float, classes: int) -> Array:
    """Each class's votes among the first 0, 1, 2, … neighbors."""
    count, k = slots.shape
    votes = np.zeros((classes, count, k + 1))
    places = np.arange(count * (k + 1)).reshape(count, k + 1)[:, 1:]
    votes.ravel()[slots * (count * (k + 1)) + places] = weights
    return votes.cumsum(axis=2, out=votes)


def tied_runs(distances: Array, count: int, k: int) -> tuple[Array, Array]:
    """Where each neighbor's run of tied rows starts and stops. With no distances, it is alone."""
    starts, stops = (np.tile(np.arange(first, k + first), (count, 1)) for first in (0, 1))
    if distances.size:
        is_tied = distances[:, 1:] == distances[:, :-1]
        some = np.flatnonzero(is_tied.any(axis=1))
        starts[some, 1:] = np.maximum.accumulate(starts[some, 1:] * ~is_tied[some], axis=1)
        backward = np.where(is_tied[some], k, stops[some, :-1])[:, ::-1]
        stops[some, :-1] = np.minimum.accumulate(backward, axis=1)[:, ::-1]
    return starts, stops


def _beyond(inputs: Inputs, classes: int) -> Array:
    """The unlisted rows of each class that are tied with the last neighbor: (queries, classes)."""
    counts = np.zeros((len(inputs.classes), classes))
    if inputs.distances.size:
        queries = np.arange(len(counts)).repeat(np.diff(inputs.tied_starts))
        np.add.at(counts, (queries, inputs.tied_classes), inputs.tied_counts)
    return counts


def _scores(
    inputs: Inputs, ks: Array, slots: Array, runs: tuple[Array, Array], beyond: Array
) -> Array:
    """Each class's votes at each of `ks`, before any class weight."""
    listed, classes = slots.shape[1], beyond.shape[1]
    weights = inputs.weights if inputs.weights.size else np.ones(slots.shape)
    votes, (starts, stops) = _running_sums(slots, weights, classes), runs
    scores = votes.take(ks, axis=2)
    last_stops = stops.take(ks - 1, axis=1)
    has_more = (last_stops == listed) & beyond.any(axis=1, keepdims=True)
    queries, steps = np.nonzero((last_stops > ks) | has_more)
    if len(queries):
        start, stop = starts[queries, ks[steps] - 1], stops[queries, ks[steps] - 1]
        some, own = np.unique(queries, return_inverse=True)
        rows = _running_sums(slots[some], 1.0, classes)
        tied = rows[:, own, stop] - rows[:, own, start]
        tied += beyond[queries].T * has_more[queries, steps]
        is_shared = (start[:, None] <= np.arange(listed)) & (np.arange(listed) < ks[steps, None])
        shared = np.where(is_shared, weights[queries], 0).cumsum(axis=1)[:, -1]
        scores[:, queries, steps] = votes[:, queries, start] * tied.sum(axis=0) + tied * shared
    return np.asarray(scores)


def _with_class_weights(inputs: Inputs, scores: Array, met: Array) -> Array:
    if inputs.factors.size:
        scores = scores * inputs.factors[met.T][..., None]
    if inputs.sizes.size:
        own = inputs.left_out[:, None] if inputs.left_out.size else -1
        sizes = (inputs.sizes[met] - (met == own)).T[..., None]
        scores = scores * sizes[0] / sizes.clip(min=1)  # a class of no rows has no votes
    return scores


def count_votes(inputs: Inputs, ks: Array, classes: int, outputs: Outputs) -> None:
    """Do what `kernels.count_votes` does."""
    queries = np.arange(len(inputs.classes))[:, None]
    runs = tied_runs(inputs.distances, *inputs.classes.shape)
    beyond, listed = _beyond(inputs, classes), inputs.classes.shape[1]
    met_at = np.where(beyond > 0, runs[0][:, -1:], listed)
    cells = queries * classes + inputs.classes
    np.minimum.at(met_at.ravel(), cells.ravel(), runs[0].ravel())
    met = met_at.argsort(axis=1, kind="stable")
    slots = met.argsort(axis=1).take(cells)
    scores = _scores(inputs, ks, slots, runs, beyond[queries, met])
    scores = _with_class_weights(inputs, scores, met)

    most, wholes = scores.max(axis=0), sum(scores, np.zeros(scores.shape[1:]))
    wholes[wholes == 0] = 1
    is_leading = (scores == most) & (met_at[queries, met].T[..., None] < ks)
    ranks = np.arange(classes)[:, None] if inputs.ties == NEAREST else met.T
    first = np.where(is_leading, ranks[..., None], classes - 1).min(axis=0)
    outputs.winners[:] = met[queries, first] if inputs.ties == NEAREST else first
    outputs.leaders[:], outputs.confidence[:] = is_leading.sum(axis=0), most / wholes
    if inputs.truth.size:
        is_true = inputs.truth == met.T
        outputs.true_probabilities[:] = (scores * is_true[..., None]).sum(axis=0) / wholes
    if outputs.probabilities.size:
        outputs.probabilities[queries, met] = (scores[..., -1] / wholes[:, -1]).T
