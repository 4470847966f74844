"""Counts votes in NumPy, for work too small to repay compiling `kernels`, and to the same bits.

Every sum is a `cumsum`, which adds in the kernel's order. Tables are (queries, steps, classes),
with each query's classes in the order in which it meets them.
"""

import math

import numpy as np

from tonari._utils.arrays import Array
from tonari.voting.kernels import NEAREST, RANDOM, Inputs, Outputs


def seconds(neighbors: tuple[int, ...], classes: int) -> float:
    """Estimate the time for (queries, k) neighbors."""
    return 3e-4 + 2e-8 * neighbors[0] * (neighbors[1] + 3) * (classes + 3)


def counting_seconds(inputs: Inputs, classes: int) -> float:
    """Estimate the time of `count_votes`, which is endless for a rule that it lacks."""
    is_lacking = inputs.ties == RANDOM or inputs.row_weights.size
    return math.inf if is_lacking else seconds(inputs.classes.shape, classes)


def _running_sums(slots: Array, weights: Array | float, classes: int) -> Array:
    """Each class's votes among the first 0, 1, 2, … neighbors."""
    count, k = slots.shape
    votes = np.zeros((count, k + 1, classes))
    votes[np.arange(count)[:, None], np.arange(1, k + 1), slots] = weights
    return votes.cumsum(axis=1, out=votes)


def _runs(inputs: Inputs) -> tuple[Array, Array]:
    """Where each neighbor's run of tied rows starts and stops. Unless they share, it is alone."""
    is_first, places = np.ones(inputs.classes.shape, bool), np.arange(inputs.classes.shape[1])
    if inputs.distances.size:
        is_first[:, 1:] = inputs.distances[:, 1:] != inputs.distances[:, :-1]
    stops = np.where(np.roll(is_first, -1, axis=1), places + 1, len(places))
    stops = np.minimum.accumulate(stops[:, ::-1], axis=1)[:, ::-1]
    return np.maximum.accumulate(places * is_first, axis=1), stops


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
    scores = votes[:, ks]
    has_more = (stops[:, ks - 1] == listed) & beyond.any(axis=1, keepdims=True)
    queries, steps = np.nonzero((stops[:, ks - 1] > ks) | has_more)
    if len(queries):
        start, stop = starts[queries, ks[steps] - 1], stops[queries, ks[steps] - 1]
        rows = _running_sums(slots, 1.0, classes)
        tied = rows[queries, stop] - rows[queries, start]
        tied += beyond[queries] * has_more[queries, steps, None]
        is_shared = (start[:, None] <= np.arange(listed)) & (np.arange(listed) < ks[steps, None])
        shared = np.where(is_shared, weights[queries], 0).cumsum(axis=1)[:, -1:]
        scores[queries, steps] = votes[queries, start] * tied.sum(axis=1)[:, None] + tied * shared
    return np.asarray(scores)


def _with_class_weights(inputs: Inputs, scores: Array, met: Array) -> Array:
    if inputs.factors.size:
        scores = scores * inputs.factors[met][:, None]
    if inputs.sizes.size:
        own = inputs.left_out[:, None] if inputs.left_out.size else -1
        sizes = (inputs.sizes[met] - (met == own))[:, None]
        scores = scores * sizes[..., :1] / sizes.clip(min=1)  # a class of no rows has no votes
    return scores


def count_votes(inputs: Inputs, ks: Array, classes: int, outputs: Outputs) -> None:
    """Do what `kernels.count_votes` does."""
    queries, runs = np.arange(len(inputs.classes))[:, None], _runs(inputs)
    beyond, listed = _beyond(inputs, classes), inputs.classes.shape[1]
    met_at = np.where(beyond > 0, runs[0][:, -1:], listed)
    np.minimum.at(met_at, (queries, inputs.classes), runs[0])
    met = met_at.argsort(axis=1, kind="stable")
    slot_of = met.argsort(axis=1)
    scores = _scores(inputs, ks, slot_of[queries, inputs.classes], runs, beyond[queries, met])
    scores = _with_class_weights(inputs, scores, met)

    most, wholes = scores.max(axis=2), scores.cumsum(axis=2)[..., -1]
    wholes[wholes == 0] = 1
    is_leading = (scores == most[..., None]) & (met_at[queries, met][:, None] < ks[:, None])
    if inputs.ties == NEAREST:
        outputs.winners[:] = met[queries, is_leading.argmax(axis=2)]
    else:
        outputs.winners[:] = np.where(is_leading, met[:, None], classes).min(axis=2)
    outputs.leaders[:], outputs.confidence[:] = is_leading.sum(axis=2), most / wholes
    if inputs.truth.size:
        true_scores = (scores * (met == inputs.truth[:, None])[:, None]).sum(axis=2)
        outputs.true_probabilities[:] = true_scores / wholes
    if outputs.probabilities.size:
        outputs.probabilities[queries, met] = scores[:, -1] / wholes[:, -1:]
