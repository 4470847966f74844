"""What a soft vote should predict, and its loss. Only this file knows that labels are classes."""

from typing import Protocol

import numpy as np

from tonari._numba.jit import kernel
from tonari._utils.arrays import Array
from tonari.encoding.learned.soft_vote import SoftVote

FLOOR = 0.002  # added to a probability, so that one hopeless row cannot outweigh the rest
RUN = 4  # with many classes, batches are made of runs of this many rows of one class
MIN_BATCH_ROWS_PER_CLASS = 8


class Target(Protocol):
    """The labels of all rows. Its methods take row numbers."""

    @property
    def factors(self) -> Array:
        """Each row's weight as a candidate and as a query, in float32."""

    @property
    def outcomes(self) -> int:
        """How many different answers the space must keep apart."""

    def shuffled(self, rows: Array, batch_size: int, random: np.random.Generator) -> Array:
        """`rows` in a random order, of which any stretch makes a useful batch."""

    def losses(self, vote: SoftVote, candidates: Array, queries: Array) -> Array:
        """Each query's loss."""

    def pulls(self, vote: SoftVote, candidates: Array, queries: Array) -> Array:
        """The mean loss's slope by each distance, over that distance. May overwrite `vote`."""


@kernel
def _add_own_class(weights: Array, classes: Array, query_classes: Array, sums: Array) -> None:
    for row in range(weights.shape[0]):
        own = classes[row]
        for query in range(weights.shape[1]):
            sums[query] += weights[row, query] * np.float32(own == query_classes[query])


@kernel
def _to_pulls(
    weights: Array, distances: Array, classes: Array, query_classes: Array, pull: Array, push: Array
) -> None:
    for row in range(weights.shape[0]):
        own = classes[row]
        for query in range(weights.shape[1]):
            slope = pull[query] * np.float32(own == query_classes[query]) - push[query]
            weights[row, query] *= slope / distances[row, query]


class Classes:
    """The log-loss of each query's own class."""

    def __init__(self, class_indices: Array, class_count: int, class_factors: Array | None) -> None:
        self.class_indices = class_indices.astype(np.int32)
        self.outcomes = class_count
        factors = np.ones(class_count) if class_factors is None else class_factors
        self.factors = (factors / factors.max()).astype(np.float32)[class_indices]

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

    def _probabilities(self, vote: SoftVote, classes: Array, query_classes: Array) -> Array:
        sums = np.zeros_like(vote.totals)
        _add_own_class(vote.weights, classes, query_classes, sums)
        return np.asarray(sums / vote.totals)

    def losses(self, vote: SoftVote, candidates: Array, queries: Array) -> Array:
        classes = self.class_indices[candidates], self.class_indices[queries]
        return np.asarray(-np.log(self._probabilities(vote, *classes) + FLOOR))

    def pulls(self, vote: SoftVote, candidates: Array, queries: Array) -> Array:
        classes = self.class_indices[candidates], self.class_indices[queries]
        probabilities = self._probabilities(vote, *classes)
        factors = self.factors[queries]
        pull = factors / (factors.sum() + 1e-30) / (probabilities + 1e-5) / vote.totals
        _to_pulls(vote.weights, vote.distances, *classes, pull, pull * probabilities)
        return vote.weights
