"""Fits the columns' weights and the threshold to matches: known ones, or else the clear ones."""

from typing import Any

import numpy as np

from tonari._utils.arrays import Array, is_zero_row, sample_of
from tonari.cleaning.match_rule import SHORTLIST, Verdict, judge
from tonari.cleaning.points import NO_ROW, Points, prior_weights

MIN_PAIRS, MAX_PAIRS = 10, 1000
SAMPLE_ROWS = 2000
SHARPNESS = 10  # of the softmax over cosines
# The prior weights count as much as a few known pairs, and as a part of any that were only found.
PRIOR_PAIRS, PRIOR_SHARE = 3, 0.3


def is_among(pairs: Array, others: Array) -> Array:
    return np.asarray(np.isin(*((each[:, 0] << 32) + each[:, 1] for each in (pairs, others))))


def _weights(points: Points, pairs: Array, right: Array, doubt: float) -> Array:
    """The weights under which each pair's right row best beats the other ones near its left row."""
    from scipy.optimize import minimize
    from scipy.special import logsumexp

    prior, some = prior_weights(points.parts), pairs[sample_of(len(pairs), MAX_PAIRS)]
    if len(some) < MIN_PAIRS or len(prior) == 1:
        return prior
    rivals = points.nearest(some[:, 0], right, SHORTLIST)[1]
    rights = np.column_stack([some[:, 1], rivals])
    lefts = np.broadcast_to(some[:, :1], rights.shape)
    is_out = is_among(np.column_stack([lefts.ravel(), rights.ravel()]), pairs).reshape(lefts.shape)
    is_out |= rights == NO_ROW
    is_out[:, 0] = False
    cosines = np.column_stack(
        [part[lefts.ravel()].multiply(part[rights.ravel()]).sum(axis=1).A1 for part in points.parts]
    ).reshape(*rights.shape, -1)
    has_value = np.column_stack([~is_zero_row(part) for part in points.parts]).astype(float)
    in_left, in_right = has_value[lefts], has_value[rights]

    def loss(logs: Array) -> float:
        weights = prior * np.exp(logs)
        lengths = np.sqrt((in_left @ weights) * (in_right @ weights)) + 1e-300
        scores = np.where(is_out, -np.inf, SHARPNESS * (cosines @ weights) / lengths)
        misses = logsumexp(scores, axis=1) - scores[:, 0]
        return float(misses.sum() + (PRIOR_PAIRS + doubt * len(some)) * np.square(logs).mean())

    weights = prior * np.exp(minimize(loss, np.zeros(len(prior)), method="L-BFGS-B", tol=1e-4).x)
    return np.asarray(weights / weights.sum())


def _with_known_threshold(verdict: Verdict, known: Array) -> Verdict:
    """Recall² over the number of matches follows F1, and needs no known non-match (Lee and Liu)."""
    order = np.argsort(verdict.ratios)
    if not len(order):
        return verdict
    found = is_among(verdict.one_way, known).sum() + is_among(verdict.mutual[order], known).cumsum()
    merits = found**2 / (len(verdict.one_way) + np.arange(1, len(order) + 1))
    before = is_among(verdict.matches, known).sum() ** 2 / max(len(verdict.matches), 1)
    if merits.max() <= before * (1 + 0.5 / len(known) ** 0.5):  # within noise
        return verdict
    return verdict._replace(threshold=float(verdict.ratios[order[merits.argmax()]]))


def fit(
    points: Points, left: Array, right: Array, known: Array | None = None
) -> tuple[Points, Verdict]:
    """Weigh the fields of records, and judge their pairs."""
    if len(points.parts) > 1:
        some = np.sort(left[sample_of(len(left), SAMPLE_ROWS)])
        pairs = judge(points, some, right).matches if known is None else known
        points = points.weighted(
            _weights(points, pairs, right, PRIOR_SHARE if known is None else 0)
        )
    verdict = judge(points, left, right)
    return points, verdict if known is None else _with_known_threshold(verdict, known)


def held_out(points: Points, left: Array, right: Array, known: Array) -> dict[str, Any]:
    """Precision and recall among the known pairs' left rows, each half by a fit to the other."""
    rows, correct, claimed = np.unique(known[:, 0]), 0, 0
    is_first = np.isin(known[:, 0], rows[sample_of(len(rows), len(rows) // 2)])
    for is_test in (is_first, ~is_first):
        matches = fit(points, left, right, known[~is_test])[1].matches
        correct += int(is_among(known[is_test], matches).sum())
        claimed += int(np.isin(matches[:, 0], known[is_test, 0]).sum())
    precision = correct / claimed if claimed else None
    return {"pairs": len(known), "precision": precision, "recall": correct / len(known)}
