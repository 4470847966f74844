"""A model's mean of its neighbors' numbers: estimates, intervals, and the mean in words."""

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from tonari._utils.arrays import Array, Table
from tonari._utils.number_text import amount, full_amount
from tonari.targets.target import Coverage
from tonari.voting import tally
from tonari.voting.averager import Averager, Estimates, rows_beyond
from tonari.voting.neighbors import Neighbors
from tonari.voting.prediction_sets import Calibration
from tonari.voting.rule import Rule


def _refuse(what: str) -> NoReturn:
    raise ValueError(f"{what} are for --task classify, but this model predicts a number.")


def intervals_around(found: Estimates, coverage: Coverage) -> Array:
    """Each estimate's lower and upper end: (queries, 2). They are NaN for a reject."""
    radii = coverage.calibration.radii(found.label, found.spread, coverage.rate)
    return np.column_stack([found.label - radii, found.label + radii])


class NumberVote:
    reject_label: Any = None  # a reject gets NaN

    def __init__(self, averager: Averager, rule: Rule, weights: Array | None) -> None:
        self.averager, self.rule, self._weights = averager, rule, weights

    @property
    def mean(self) -> float:
        """Of all the training rows."""
        return float(np.average(self.averager.targets[:, 0], weights=self._weights))

    def decide(self, neighbors: Neighbors) -> Estimates:
        return self.averager.decide(self.rule, neighbors)

    def predict(self, neighbors: Neighbors) -> Array:
        return self.decide(neighbors).label

    def probabilities(self, neighbors: Neighbors) -> Array:
        _refuse("Probabilities")

    def sets(self, features: Table, neighbors: Neighbors, coverage: Coverage) -> list[Array]:
        _refuse("Prediction sets")

    def intervals(self, neighbors: Neighbors, coverage: Coverage) -> Array:
        return intervals_around(self.decide(neighbors), coverage)

    def columns(
        self, features: Table, neighbors: Neighbors, coverage: Coverage | None
    ) -> dict[str, Array]:
        found = self.decide(neighbors)
        columns = {"prediction": found.label, "spread": found.spread, "rejected": found.rejected}
        if coverage:
            columns["lower"], columns["upper"] = intervals_around(found, coverage).T
        return columns

    def calibration(self, found: Sequence[Neighbors], features: Table) -> Calibration:
        each = [self.averager.average(self.rule, neighbors) for neighbors in found]
        means, spreads = (np.concatenate(field)[:, 0] for field in zip(*each, strict=True))
        truth = self.averager.targets[np.concatenate([n.queries for n in found]), 0]
        return Calibration.of_numbers(means, truth, spreads)

    def ranking(self, neighbors: Neighbors) -> tuple[str, Array]:
        return "prediction", self.predict(neighbors)

    def factors(self, rows: Array) -> Array:
        weights = self.averager.row_weights
        return np.ones(rows.shape) if weights is None else np.asarray(weights[rows])

    def parts(self, neighbors: Neighbors) -> tuple[Array, Array]:
        (beyond, weight), factors = rows_beyond(neighbors), self.factors(neighbors.indices)
        return tally.vote_parts(self.rule, neighbors, factors, beyond, weight), beyond

    def in_words(self, neighbors: Neighbors, beyond: int) -> str:
        found, total = self.decide(neighbors), neighbors.indices.size + beyond
        if found.rejected[0]:
            return "There is no estimate"
        if total == 1:
            return f"The most similar row has {full_amount(found.label[0])}"
        is_plain = self.rule.weights == "uniform" and self.averager.row_weights is None
        mean = "mean" if is_plain else "weighted mean"
        return (
            f"The {mean} of the {total:,} most similar rows is {full_amount(found.label[0])}, "
            f"and their standard deviation is {amount(found.spread[0], 3)}"
        )
