"""How well scores put the rows of one class first. Tied rows are taken in equal parts."""

from typing import NamedTuple

import numpy as np

from tonari._utils.arrays import Array

TOP_SHARE = 0.1
CLEAR_ERRORS = 3  # standard errors of the AUC above chance


class Gains(NamedTuple):
    """Running totals from the highest score down, starting at 0."""

    rows: Array
    amounts: Array


def gains(scores: Array, amounts: Array, weights: Array | None = None) -> Gains:
    """What acting on the best rows gathers, for each distinct score."""
    steps = np.unique(-scores, return_inverse=True)[1] + 1
    amounts = amounts if weights is None else amounts * weights
    return Gains(np.bincount(steps, weights).cumsum(), np.bincount(steps, amounts).cumsum())


def ranking_scores(
    scores: Array, is_positive: Array, weights: Array | None = None
) -> dict[str, float]:
    """ROC AUC, average precision, and the lift of the top tenth; NaN for rows of one class."""
    rows, hits = gains(scores, is_positive, weights)
    misses = rows - hits
    with np.errstate(invalid="ignore"):
        hits = hits if 0 < is_positive.sum() < len(scores) else hits * np.nan
        area = np.diff(misses) @ (hits[1:] + hits[:-1]) / (2 * hits[-1] * misses[-1])
        return {
            "roc-auc": float(area),
            "average-precision": float(np.diff(hits) @ (hits[1:] / rows[1:]) / hits[-1]),
            "lift": float(np.interp(TOP_SHARE * rows[-1], rows, hits) / hits[-1] / TOP_SHARE),
        }


def ranks_above_chance(scores: Array, is_positive: Array) -> bool:
    """By Mann and Whitney's test."""
    count, positives = len(scores), int(is_positive.sum())
    error = np.sqrt((count + 1) / max(1, 12 * positives * (count - positives)))
    return bool(ranking_scores(scores, is_positive)["roc-auc"] > 0.5 + CLEAR_ERRORS * error)
