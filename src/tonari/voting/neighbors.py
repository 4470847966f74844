"""The neighbors of some queries, with all that a vote needs to know of them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy

from tonari._utils.arrays import Array, Table


class Neighbors(NamedTuple):
    """Each query's k nearest training rows.

    `tied` is there only where tied neighbors share. It counts the rows beyond the k that are as
    near as the k-th. One row's column may hold the count of many rows with its labels. In
    regression, it holds the sums of those rows' moments instead.

    Where `is_blank` is there, any query's last places may be empty, as all of a blank one's are.
    """

    queries: Array  # their numbers
    distances: Array  # (queries, k) float64
    indices: Array  # (queries, k) int64
    is_left_out: bool = False  # each query is the training row of that number, which has no vote
    tie_keys: Array | None = None  # (queries,) int64; only random ties need them
    tied: Table | None = None  # CSR (queries, training rows)
    is_blank: Array | None = None  # (queries,): it has no neighbors, so NaN and -1 stand for them
    is_corrected: Array | None = None  # (queries,): one row takes all k places, and decides

    def take(self, places: Any) -> "Neighbors":
        """The neighbors of the queries at `places`, a slice or an array."""
        fields: Sequence[Any] = self
        return Neighbors(*(field[places] if hasattr(field, "shape") else field for field in fields))

    def first(self, k: int) -> "Neighbors":
        """The k nearest of these neighbors, which must not hold moments."""
        if k == self.indices.shape[1]:
            return self
        tied = self.tied
        if tied is not None:
            is_tied = self.distances[:, k:] == self.distances[:, k - 1 : k]
            dropped = count_rows(self.indices[:, k:], is_tied, tied.shape[1])
            tied = scipy.sparse.csr_array(tied.multiply(is_tied[:, -1:])) + dropped
        return self._replace(
            distances=self.distances[:, :k], indices=self.indices[:, :k], tied=tied
        )


def count_rows(indices: Array, is_counted: Array, row_count: int) -> Table:
    """How often each training row is among a query's counted `indices`: CSR (queries, rows)."""
    starts = np.append(0, is_counted.sum(axis=1).cumsum())
    entries = np.ones(starts[-1]), indices[is_counted], starts
    return scipy.sparse.csr_array(entries, shape=(len(indices), row_count))


def in_query_order(blocks: Sequence[Neighbors]) -> Neighbors:
    """Join blocks that have no `tied` counts yet."""
    order = np.argsort(np.concatenate([block.queries for block in blocks]), kind="stable")
    fields: Any = (
        np.concatenate(field)[order] if isinstance(field[0], np.ndarray) else field[0]
        for field in zip(*blocks, strict=True)
    )
    return Neighbors(*fields)
