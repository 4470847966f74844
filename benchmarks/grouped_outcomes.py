"""Simulated right and wrong answers of rows in groups, with a known accuracy on new groups."""

import numpy as np

KINDS = ("independent", "slightly correlated", "correlated", "all or nothing", "a few wholly wrong")
SIZES = ("equal", "unequal")
CORRELATIONS = {"slightly correlated": 0.05, "correlated": 0.3}


def _group_accuracies(
    kind: str, count: int, accuracy: float, rng: np.random.Generator
) -> np.ndarray:
    if kind in CORRELATIONS:
        concentration = 1 / CORRELATIONS[kind] - 1
        return rng.beta(accuracy * concentration, (1 - accuracy) * concentration, count)
    # The fraction of groups that are wholly wrong. The other errors are independent.
    wrong = {"independent": 0, "a few wholly wrong": 0.7, "all or nothing": 1}[kind] * (
        1 - accuracy
    )
    return np.where(rng.random(count) < wrong, 0, accuracy / (1 - wrong))


def draw_outcomes(
    kind: str, sizes: str, count: int, accuracy: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return whether each row is right, its group and its label, for `count` groups.

    Equal groups have 20 rows, and unequal ones a log-normal number, mostly 1 to 60. Where whole
    groups can be wrong, each group has one label.
    """
    rows = np.full(count, 20) if sizes == "equal" else np.ceil(rng.lognormal(2, 1.1, count))
    groups = np.repeat(np.arange(count), rows.astype(int))
    is_right = rng.random(len(groups)) < _group_accuracies(kind, count, accuracy, rng)[groups]
    has_one_label = kind in ("all or nothing", "a few wholly wrong")
    return is_right, groups, groups % 2 if has_one_label else rng.integers(0, 2, len(groups))
