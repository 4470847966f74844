"""The scores of classes that training can tune for. A reject is never right."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from tonari._utils.arrays import Array
from tonari.statistics.ranking import ranking_scores

ACCURACIES = ("accuracy", "balanced-accuracy", "weighted-accuracy")
MIN_PROBABILITY = 1e-15  # a vote can give the true class nothing at all


def row_weights(scoring: str, truth: Array, factors: Array | None, given: Array) -> Array:
    """How much each row counts toward an accuracy, by its class's factor and its `given` weight."""
    if scoring == "balanced-accuracy":
        return np.asarray(given / np.bincount(truth, given)[truth])
    is_weighted = scoring == "weighted-accuracy" and factors is not None
    return np.asarray(factors)[truth] * given if is_weighted else given


def _accuracy(
    scoring: str, truth: Array, choices: Array, factors: Array | None, given: Array
) -> float:
    weights = row_weights(scoring, truth, factors, given)
    return float(np.average(truth == choices, weights=weights)) if weights.any() else math.nan


def _macro_f1(truth: Array, choices: Array, _factors: Array | None, weights: Array) -> float:
    from sklearn import metrics

    classes = np.union1d(truth, choices[choices >= 0])
    return float(
        metrics.f1_score(truth, choices, labels=classes, average="macro", sample_weight=weights)
    )


def _roc_auc(truth: Array, probabilities: Array, weights: Array) -> float:
    if len(classes := np.unique(truth)) < 2:
        return math.nan
    each = (ranking_scores(probabilities[:, at], truth == at, weights) for at in classes)
    return float(np.mean([found["roc-auc"] for found in each]))


def log_loss(true_probabilities: Array, weights: Array | None) -> float:
    """The log-loss from the true classes' probabilities alone, as classes may be thousands."""
    return float(np.average(-np.log(true_probabilities.clip(min=MIN_PROBABILITY)), weights=weights))


# Each takes the true class indices, the chosen ones or REJECTED, any weights of the classes, and
# those of the rows.
OF_CHOICES: dict[str, Callable[[Array, Array, Array | None, Array], float]] = {
    **{name: partial(_accuracy, name) for name in ACCURACIES},
    "macro-f1": _macro_f1,
}
# Each takes the true class indices, the probabilities, (rows, classes), and the rows' weights.
OF_PROBABILITIES: dict[str, Callable[[Array, Array, Array], float]] = {"roc-auc": _roc_auc}
