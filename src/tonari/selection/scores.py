"""The scores that training can tune for, from scikit-learn. A reject is never right."""

import math
import warnings

import numpy as np
from sklearn import metrics

from tonari._utils.arrays import Array

ACCURACIES = ("accuracy", "balanced-accuracy", "weighted-accuracy")
OF_CHOICES = (*ACCURACIES, "macro-f1")
LOSSES = ("log-loss", "rmse", "mae")  # lower is better
MIN_PROBABILITY = 1e-15  # a vote can give the true class nothing at all


def row_weights(scoring: str, truth: Array, factors: Array | None) -> Array:
    """How much each row counts toward a score. `factors` are the user's weights of the classes."""
    if scoring in ("balanced-accuracy", "macro-f1"):
        return np.asarray(1 / np.bincount(truth)[truth])
    is_weighted = scoring == "weighted-accuracy" and factors is not None
    return np.asarray(factors)[truth] if is_weighted else np.ones(len(truth))


def of_choices(scoring: str, truth: Array, choices: Array, factors: Array | None = None) -> float:
    """Score the chosen class indices, of which some may be REJECTED."""
    if scoring == "macro-f1":
        classes = np.union1d(truth, choices[choices >= 0])
        return float(metrics.f1_score(truth, choices, labels=classes, average="macro"))
    weights = row_weights(scoring, truth, factors)
    return float(np.average(truth == choices, weights=weights)) if weights.any() else math.nan


def of_probabilities(scoring: str, truth: Array, probabilities: Array) -> float:
    """Score probabilities, (rows, classes), by "log-loss" or by "roc-auc"."""
    if scoring == "log-loss":
        return log_loss(probabilities[np.arange(len(truth)), truth])
    classes = np.unique(truth)
    if len(classes) < 2:
        return math.nan
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of many classes
        return float(metrics.roc_auc_score(truth[:, None] == classes, probabilities[:, classes]))


def log_loss(true_probabilities: Array, weights: Array | None = None) -> float:
    """The log-loss from the true classes' probabilities alone, as classes may be thousands."""
    return float(np.average(-np.log(true_probabilities.clip(min=MIN_PROBABILITY)), weights=weights))
