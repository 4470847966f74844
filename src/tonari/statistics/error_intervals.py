"""Intervals around the errors of a regression. Rows of one group count as one draw."""

import math

import numpy as np
from scipy.special import stdtr, stdtrit

from tonari._utils.arrays import Array
from tonari.statistics.intervals import CONFIDENCE, CROSS_VALIDATED_VARIANCE, group_indices

RESAMPLES = 999
MAX_RESAMPLED_UNITS = 5000  # of more, the mean is near enough to normal
MAX_PIVOT = 20.0  # a few units can give a resample with no spread at all
UPPER_RISK = 0.01  # not 0.025: resamples cannot hold larger errors than the test rows do


def _ratio(tops: Array, bottoms: Array) -> tuple[Array, Array]:
    """A ratio of sums along the last axis, and its standard error."""
    top, bottom = tops.sum(axis=-1, keepdims=True), bottoms.sum(axis=-1, keepdims=True)
    ratio, influence = (top / bottom)[..., 0], tops / top - bottoms / bottom
    return ratio, ratio * np.sqrt(np.square(influence).sum(axis=-1))


def ratio_interval(
    tops: Array, bottoms: Array, groups: Array | None, *, is_cross_validated: bool = False
) -> tuple[float, float]:
    """Return a 95% interval for sum(tops) / sum(bottoms) on new rows. Neither is ever negative.

    Errors are skewed, and a test set that lacks the largest looks both better and steadier than
    it is. A studentized bootstrap allows for that. Each end is at least as far out as Student's.
    """
    if groups is not None:
        indices = group_indices(groups)
        tops, bottoms = np.bincount(indices, tops), np.bincount(indices, bottoms)
    if len(tops) < 2 or not bottoms.any():
        return 0.0, math.inf
    if not tops.any():
        return 0.0, 0.0
    (centre, error), level = _ratio(tops, bottoms), (1 + CONFIDENCE) / 2
    below = above = float(stdtrit(len(tops) - 1, level))
    with np.errstate(all="ignore"):
        if len(tops) <= MAX_RESAMPLED_UNITS:
            drawn = np.random.default_rng(0).integers(len(tops), size=(RESAMPLES, len(tops)))
            centres, errors = _ratio(tops[drawn], bottoms[drawn])
            pivots = np.nan_to_num((centres - centre) / errors).clip(-MAX_PIVOT, MAX_PIVOT)
            low, high = np.quantile(pivots, [UPPER_RISK, level])
            below, above = max(below, high), max(above, -low)
        error = error * math.sqrt(CROSS_VALIDATED_VARIANCE if is_cross_validated else 1)
        return max(0.0, float(centre - below * error)), float(centre + above * error)


def paired_p_value(differences: Array, groups: Array | None) -> float:
    """Return the probability that two equally good models' losses would differ this much."""
    if groups is not None:
        differences = np.bincount(group_indices(groups), differences)
    if len(differences) < 2 or not differences.any():
        return 1.0
    differences = differences / np.abs(differences).max()
    error = differences.std(ddof=1) / math.sqrt(len(differences))
    return (
        float(2 * stdtr(len(differences) - 1, -abs(differences.mean()) / error)) if error else 0.0
    )
