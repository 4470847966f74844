"""Counts for each class, and the interval around an accuracy."""

import math

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from tonari._utils.arrays import Array

CONFIDENCE = 0.95


def class_counts(truth: Array, choices: Array, class_count: int) -> tuple[Array, Array, Array]:
    """For each class: its rows, the rows that were given it, and the rows that were both."""
    parts = truth, choices[choices >= 0], truth[truth == choices]
    rows, given, right = (np.bincount(part, minlength=class_count) for part in parts)
    return rows, given, right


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
