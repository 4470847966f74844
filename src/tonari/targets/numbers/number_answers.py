"""A regression's answers for some rows, and their errors."""

from dataclasses import dataclass

import numpy as np

from tonari._utils.arrays import Array
from tonari.targets.target import Answers


@dataclass(frozen=True, eq=False, kw_only=True)
class NumberAnswers(Answers):
    """`predicted` is NaN for a reject."""

    spread: Array
    baseline: Array  # the mean of the rows that trained each row's model
    intervals: Array | None = None  # (rows, 2); only with --coverage

    @property
    def is_scored(self) -> Array:
        return ~self.is_rejected

    @property
    def errors(self) -> Array:
        return np.asarray(self.predicted - self.truth)

    def worst_rows(self) -> Array:
        ranked = np.argsort(-np.abs(self.errors), kind="stable")
        return np.asarray(ranked[self.is_scored[ranked]])


def mean_error(scoring: str, errors: Array, weights: Array | None) -> Array:
    """The "rmse" or the "mae" of each column of errors."""
    if scoring == "rmse":
        return np.asarray(np.sqrt(np.average(np.square(errors), 0, weights)))
    return np.asarray(np.average(np.abs(errors), 0, weights))
