"""Classes as a `Loss`: the soft vote should give each row's own class a high probability."""

import numpy as np

from tonari._numba.jit import helper, kernel
from tonari._numba.matrix_product import LANES
from tonari._numba.vectors import Vector, load, splat, store, where
from tonari._utils.arrays import Array
from tonari.encoding.learned.loss import relative_weights
from tonari.encoding.learned.soft_vote import SoftVote

FLOOR = 0.002  # added to a probability, so that one hopeless row cannot outweigh the rest
MIN_PROBABILITY = 1e-5
MAX_SIGNALS = 8  # more classes than this are told apart by random directions
RUN = 4  # with many classes, batches are made of runs of this many rows of one class
MIN_BATCH_ROWS_PER_CLASS = 8
MIN_PAIRED_ROWS = 25


@helper
def _own_weights(
    weights: Array, totals: Array, classes: Array, query_classes: Array, query: int
) -> Vector:
    """For 16 queries, the total weight of the candidates of their own class."""
    own, sums = load(query_classes, query, LANES), splat(np.float32(0), LANES)
    for row in range(len(weights)):
        sums += where(own == classes[row], load(weights, row * len(totals) + query, LANES), 0)
    return sums


@kernel
def _probabilities(
    weights: Array, totals: Array, classes: Array, query_classes: Array, probabilities: Array
) -> None:
    for query in range(0, len(totals), LANES):
        store(probabilities, query, _own_weights(weights, totals, classes, query_classes, query))
    for query in range(len(totals)):
        probabilities[query] /= totals[query]


@kernel
def _to_gradient(
    weights: Array, inverses: Array, totals: Array, classes: Array, factors: Array, scratch: Array
) -> None:
    count = len(totals)
    of_own, of_others = scratch[0], scratch[1]
    for query in range(0, count, LANES):
        store(of_own, query, _own_weights(weights, totals, classes, classes, query))
    for query in range(count):
        probability = of_own[query] / totals[query]
        slope = factors[query] / (count * totals[query] * (probability + MIN_PROBABILITY))
        of_own[query], of_others[query] = slope * (1 - probability), -slope * probability
    for row in range(len(weights)):
        own = classes[row]
        for query in range(0, count, LANES):
            at, is_own = row * count + query, load(classes, query, LANES) == own
            by_distance = where(is_own, load(of_own, query, LANES), load(of_others, query, LANES))
            store(weights, at, load(weights, at, LANES) * by_distance * load(inverses, at, LANES))


class ClassLoss:
    """The log-loss of each query's own class."""

    def __init__(
        self,
        class_indices: Array,
        class_count: int,
        class_factors: Array | None = None,
        row_weights: Array | None = None,
    ) -> None:
        self.class_indices = class_indices.astype(np.int32)
        self.outcomes = class_count
        factors = np.ones(class_count) if class_factors is None else class_factors
        self.factors = (factors / factors.max()).astype(np.float32)[class_indices]
        if row_weights is not None:
            self.factors *= relative_weights(row_weights)

    def why_nothing_to_learn(self, units: Array, unit: str) -> str | None:
        labels, count = self.class_indices.astype(np.int64), units.max() + 1
        if not np.ptp(labels):
            return "all rows are of one class"
        sizes = np.bincount(np.unique(labels * count + units) // count)
        if (paired := int((sizes[labels] > 1).sum())) < MIN_PAIRED_ROWS:
            return f"only {paired} rows are of a class that has more than one {unit}"
        return None

    def fitted_to(self, rows: Array) -> "ClassLoss":
        return self

    def signals(self, rows: Array) -> Array:
        if self.outcomes <= MAX_SIGNALS:
            by_class = np.eye(self.outcomes)[:, int(self.outcomes == 2) :]
        else:
            by_class = np.random.default_rng(0).normal(size=(self.outcomes, MAX_SIGNALS))
        return np.asarray(by_class[self.class_indices[rows]])

    def shuffled(self, rows: Array, batch_size: int, random: np.random.Generator) -> Array:
        rows = random.permutation(rows)
        if self.outcomes * MIN_BATCH_ROWS_PER_CLASS <= batch_size:
            return rows
        # A query teaches nothing unless its batch holds another row of its class.
        rows = rows[np.argsort(self.class_indices[rows], kind="stable")]
        classes = self.class_indices[rows]
        ranks = np.arange(len(rows)) - np.searchsorted(classes, classes)
        runs = np.cumsum(ranks % RUN == 0) - 1
        return rows[np.argsort(random.permutation(runs[-1] + 1)[runs], kind="stable")]

    def losses(self, vote: SoftVote, candidates: Array, queries: Array) -> Array:
        classes = self.class_indices[candidates], self.class_indices[queries]
        probabilities = np.empty_like(vote.totals)
        _probabilities(vote.weights, vote.totals, *classes, probabilities)
        return np.asarray(-np.log(probabilities + FLOOR))

    def gradient(self, vote: SoftVote, batch: Array) -> Array:
        scratch = np.empty((2, len(vote.totals)), np.float32)
        classes, factors = self.class_indices[batch], self.factors[batch]
        _to_gradient(vote.weights, vote.inverse_distances, vote.totals, classes, factors, scratch)
        return vote.weights
