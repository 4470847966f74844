"""Prediction sets in the plane, set and checked on new points of the known problem."""

import numpy as np

from tonari import datasets
from tonari._utils.arrays import Array
from tonari.estimators.classifier import KNeighborsClassifier
from tonari.explorer import truth
from tonari.voting.prediction_sets import least_score

CALIBRATION_POINTS = 2000


class Sets:
    """A set is every class with at least the `least` share of the vote.

    A model breaks ties at that share at random, which would speckle a map. Here they all count, so
    `reached` may be well above the coverage.
    """

    def __init__(
        self, problem: datasets.Problem, classifier: KNeighborsClassifier, coverage: float
    ) -> None:
        self._classifier, self._class_count = classifier, problem.class_count
        X, y = problem.sample(2 * CALIBRATION_POINTS, truth.FRESH_STREAM)
        setting, checking = np.split(self._probabilities(X)[np.arange(len(y)), y], 2)
        self.least = least_score(np.sort(setting), coverage)
        self.reached = float(np.mean(checking >= self.least))

    def _probabilities(self, points: Array) -> Array:
        found = np.zeros((len(points), self._class_count))
        found[:, self._classifier.classes_] = self._classifier.predict_proba(points)
        return found

    def members(self, points: Array) -> Array:
        """Whether each class is in each point's set: (points, classes)."""
        return self._probabilities(points) >= self.least
