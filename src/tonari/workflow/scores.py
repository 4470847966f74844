"""Scores of class numbers and shares of the vote. A reject is never right."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from tonari._utils.arrays import Array

CONFIDENCE = 0.95
SMALLEST_SHARE = 1e-15  # a vote can give the true class nothing at all


def class_counts(truth: Array, choices: Array, class_count: int) -> tuple[Array, Array, Array]:
    """For each class: its rows, the rows that were given it, and the rows that were both."""
    parts = truth, choices[choices >= 0], truth[truth == choices]
    rows, given, right = (np.bincount(part, minlength=class_count) for part in parts)
    return rows, given, right


def _accuracy(truth: Array, choices: Array) -> float:
    return float(np.mean(truth == choices))


def _balanced_accuracy(truth: Array, choices: Array) -> float:
    rows, _, right = class_counts(truth, choices, max(truth.max(), choices.max()) + 1)
    return float(np.mean(right[rows > 0] / rows[rows > 0]))


def weighted_accuracy(truth: Array, choices: Array, factors: Array | None) -> float:
    """Each row counts by its class's weight."""
    weights = np.ones(len(truth)) if factors is None else factors[truth]
    return float(weights @ (truth == choices) / weights.sum()) if weights.any() else math.nan


def _macro_f1(truth: Array, choices: Array) -> float:
    rows, given, right = class_counts(truth, choices, max(truth.max(), choices.max()) + 1)
    either = rows + given
    return float(np.mean(2 * right[either > 0] / either[either > 0]))


def _roc_auc(truth: Array, shares: Array) -> float:
    """Each class against the rest, averaged: the chance that a member outranks a stranger."""
    areas = []
    for number in np.unique(truth):
        members, others = shares[truth == number, number], np.sort(shares[truth != number, number])
        below = others.searchsorted(members, "left") + others.searchsorted(members, "right")
        areas.append(below.mean() / 2 / len(others) if len(others) else math.nan)
    return float(np.mean(areas))


def _log_loss(truth: Array, shares: Array) -> float:
    return float(-np.log(shares[np.arange(len(truth)), truth].clip(min=SMALLEST_SHARE)).mean())


OF_CHOICES: dict[str, Callable[[Array, Array], float]] = {
    "accuracy": _accuracy,
    "balanced-accuracy": _balanced_accuracy,
    "macro-f1": _macro_f1,
}
OF_SHARES: dict[str, Callable[[Array, Array], float]] = {"roc-auc": _roc_auc, "log-loss": _log_loss}
LOSSES = ("log-loss",)  # lower is better


def accuracy_interval(is_right: Array, groups: Array | None) -> tuple[float, float]:
    """Wilson's interval. Rows of one group err together, so they count as fewer."""
    rows, share = float(len(is_right)), float(is_right.mean())
    z = float(ndtri((1 + CONFIDENCE) / 2))
    if groups is not None:
        surpluses = np.bincount(pd.factorize(groups)[0], is_right - share)
        if (count := len(surpluses)) == 1:
            return 0.0, 1.0
        variance = count / (count - 1) * float(np.square(surpluses).sum()) / rows**2
        rows = min(rows, share * (1 - share) / variance) if variance else rows
        z = float(stdtrit(count - 1, (1 + CONFIDENCE) / 2))
    middle, weight = share + z * z / (2 * rows), 1 + z * z / rows
    reach = z * math.sqrt(share * (1 - share) / rows + z * z / (4 * rows * rows))
    return max(0.0, (middle - reach) / weight), min(1.0, (middle + reach) / weight)
