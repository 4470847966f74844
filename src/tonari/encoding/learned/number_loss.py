"""Numbers as a `Loss`: the soft vote's mean should be close to each row's own number."""

import numpy as np

from tonari._numba.inexact import multiply_add
from tonari._numba.jit import kernel
from tonari._numba.matrix_product import LANES
from tonari._numba.vectors import load, splat, store
from tonari._utils.arrays import Array
from tonari.encoding.learned.loss import relative_weights
from tonari.encoding.learned.soft_vote import SoftVote

# In usual distances from the median: values count in full up to about KNEE, and then as their
# logarithm up to MAX_SIZE. So neither a long tail nor one absurd value outweighs the other rows.
KNEE, MAX_SIZE = 3.0, 30.0
MAX_DEVIATIONS = 10.0


@kernel
def _means(weights: Array, totals: Array, values: Array, means: Array) -> None:
    count = len(totals)
    for query in range(0, count, LANES):
        sums = splat(np.float32(0), LANES)
        for row in range(len(weights)):
            sums = multiply_add(load(weights, row * count + query, LANES), values[row], sums)
        store(means, query, sums)
    for query in range(count):
        means[query] /= totals[query]


@kernel
def _to_gradient(
    weights: Array, inverses: Array, values: Array, means: Array, slopes: Array
) -> None:
    count = len(means)
    for row in range(len(weights)):
        for query in range(0, count, LANES):
            at = row * count + query
            by_distance = (load(means, query, LANES) - values[row]) * load(slopes, query, LANES)
            store(weights, at, load(weights, at, LANES) * by_distance * load(inverses, at, LANES))


class NumberLoss:
    """The squared error of each query's weighted mean."""

    outcomes = 1

    def __init__(self, values: Array, row_weights: Array | None = None) -> None:
        self._given, self._weights = values, row_weights
        self.factors = relative_weights(
            np.ones(len(values)) if row_weights is None else row_weights
        )
        self._values = values.clip(-MAX_DEVIATIONS, MAX_DEVIATIONS).astype(np.float32)

    def why_nothing_to_learn(self, units: Array, unit: str) -> str | None:
        return "all rows have the same value" if (self._given == self._given[0]).all() else None

    def fitted_to(self, rows: Array) -> "NumberLoss":
        """In standard deviations from the mean, once far values have been drawn in."""
        values = self._given.astype(np.float64) / 2  # differences of raw values could overflow
        with np.errstate(over="ignore"):
            values -= np.quantile(values[rows], 0.5, method="lower")
            sizes = np.abs(values[rows])
            usual = np.quantile(sizes[sizes > 0], 0.75, method="lower") if sizes.any() else 1
            values = np.arcsinh((values / usual).clip(-MAX_SIZE, MAX_SIZE) / KNEE)
        return NumberLoss((values - values[rows].mean()) / (values[rows].std() or 1), self._weights)

    def signals(self, rows: Array) -> Array:
        return self._values[rows, None].astype(np.float64)

    def shuffled(self, rows: Array, batch_size: int, random: np.random.Generator) -> Array:
        return random.permutation(rows)

    def losses(self, vote: SoftVote, candidates: Array, queries: Array) -> Array:
        means = np.empty_like(vote.totals)
        _means(vote.weights, vote.totals, self._values[candidates], means)
        return np.asarray(np.square(means - self._values[queries]))

    def gradient(self, vote: SoftVote, batch: Array) -> Array:
        values, means = self._values[batch], np.empty_like(vote.totals)
        _means(vote.weights, vote.totals, values, means)
        slopes = (means - values[: len(means)]) / (vote.totals * np.float32(len(means) / 2))
        slopes *= self.factors[batch[: len(means)]]
        _to_gradient(vote.weights, vote.inverse_distances, values, means, slopes)
        return vote.weights
