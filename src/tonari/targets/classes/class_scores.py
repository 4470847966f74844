"""The scores of classes that training can tune for. A reject is never right."""

import math
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn import metrics

from tonari._utils.arrays import Array

ACCURACIES = ("accuracy", "balanced-accuracy", "weighted-accuracy")
MIN_PROBABILITY = 1e-15  # a vote can give the true class nothing at all


def row_weights(scoring: str, truth: Array, factors: Array | None) -> Array:
    """How much each row counts toward an accuracy. `factors` are the user's class weights."""
    if scoring == "balanced-accuracy":
        return np.asarray(1 / np.bincount(truth)[truth])
    is_weighted = scoring == "weighted-accuracy" and factors is not None
    return np.asarray(factors)[truth] if is_weighted else np.ones(len(truth))


def _accuracy(scoring: str, truth: Array, choices: Array, factors: Array | None) -> float:
    weights = row_weights(scoring, truth, factors)
    return float(np.average(truth == choices, weights=weights)) if weights.any() else math.nan


def _macro_f1(truth: Array, choices: Array, _factors: Array | None) -> float:
    classes = np.union1d(truth, choices[choices >= 0])
    return float(metrics.f1_score(truth, choices, labels=classes, average="macro"))


def _roc_auc(truth: Array, probabilities: Array) -> float:
    if len(classes := np.unique(truth)) < 2:
        return math.nan
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of many classes
        return float(metrics.roc_auc_score(truth[:, None] == classes, probabilities[:, classes]))


def log_loss(true_probabilities: Array) -> float:
    """The log-loss from the true classes' probabilities alone, as classes may be thousands."""
    return float(np.mean(-np.log(true_probabilities.clip(min=MIN_PROBABILITY))))


# Each takes the true class indices, the chosen ones or REJECTED, and any weights of the classes.
OF_CHOICES: dict[str, Callable[[Array, Array, Array | None], float]] = {
    **{name: partial(_accuracy, name) for name in ACCURACIES},
    "macro-f1": _macro_f1,
}
# Each takes the true class indices, and the probabilities: (rows, classes).
OF_PROBABILITIES: dict[str, Callable[[Array, Array], float]] = {"roc-auc": _roc_auc}
