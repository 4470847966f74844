"""Counts the training rows that are as near as a query's k-th neighbor, but beyond the k.

It asks only for nearest rows, so it holds on every algorithm and device. Where rows repeat, it
searches the distinct ones, and so a thousand duplicates cost no more than one.
"""

import functools

import numpy as np
import scipy.sparse

from tonari._utils.arrays import Array, Table
from tonari._utils.tensors import on_host
from tonari._utils.workers import spans
from tonari.search.cpu.duplicates import group_equal_rows
from tonari.search.searcher import Searcher
from tonari.voting.neighbors import Neighbors, count_rows

MIN_DUPLICATES = 32  # of one row; fewer cost less to list than a second index costs to build
SPARE_NEIGHBORS = 16
DEEPER = 4
MAX_ENTRIES = 1 << 22  # queries × neighbors, at once


class TiedRows:
    """Counts tied rows among those of `searcher`, whose `class_indices` are (outputs, rows)."""

    def __init__(self, searcher: Searcher, class_indices: Array) -> None:
        self.searcher = searcher
        self._class_indices, self._row_count = class_indices, class_indices.shape[1]

    @functools.cached_property
    def _distinct(self) -> tuple[Searcher, Array]:
        """A searcher of the distinct rows, and each row's number among them."""
        rows = self.searcher.rows
        if isinstance(rows, np.ndarray) and not self.searcher.metric.is_precomputed:
            numbers, _ = group_equal_rows(rows)
            if np.bincount(numbers).max() >= MIN_DUPLICATES:
                return self.searcher.over(rows[np.unique(numbers, return_index=True)[1]]), numbers
        return self.searcher, np.arange(self._row_count)

    @functools.cached_property
    def _stand_ins(self) -> Array:
        """For each row, the first that has its labels."""
        numbers, _ = group_equal_rows(np.ascontiguousarray(self._class_indices.T))
        return np.asarray(np.unique(numbers, return_index=True)[1][numbers])

    def _members(self, repeats: Array) -> Table:
        """How many rows of each stand-in's labels each distinct row stands for."""
        searcher, numbers = self._distinct
        shape = searcher.count(None), self._row_count
        return scipy.sparse.csr_array((repeats.astype(float), (numbers, self._stand_ins)), shape)

    @functools.cached_property
    def _all_members(self) -> Table:
        return self._members(np.ones(self._row_count))

    def add_to(
        self, neighbors: Neighbors, k: int, queries: Table, repeats: Array | None = None
    ) -> Neighbors:
        """Cut `neighbors` to k, and count the tied rows. A further neighbor spares most searches.

        `neighbors.queries` number the rows of `queries`. `repeats` says how often each training
        row is there, if not once.
        """
        last = neighbors.distances[:, k - 1]
        after = neighbors.distances[:, min(k, neighbors.distances.shape[1] - 1)]
        neighbors, places = neighbors.first(k), np.flatnonzero(after == last)
        shape = len(last), self._row_count
        if not len(places):
            return neighbors._replace(tied=scipy.sparse.csr_array(shape))
        members = self._all_members if repeats is None else self._members(repeats)
        blocks = spans(len(places), 1 + MAX_ENTRIES // (k + SPARE_NEIGHBORS + queries.shape[1]))
        found = [self._beyond(neighbors.take(places[span]), queries, members) for span in blocks]
        tied = scipy.sparse.vstack(found, format="coo")
        # An approximate search may have listed rows that are not the nearest.
        is_real = tied.data > 0
        entries = tied.data[is_real], (places[tied.row[is_real]], tied.col[is_real])
        return neighbors._replace(tied=scipy.sparse.csr_array(entries, shape))

    def _beyond(self, neighbors: Neighbors, queries: Table, members: Table) -> Table:
        asked, last = on_host(queries[neighbors.queries]), neighbors.distances[:, -1]
        depth = neighbors.distances.shape[1] + SPARE_NEIGHBORS
        own = neighbors.queries if neighbors.is_left_out else None
        is_listed = neighbors.distances == last[:, None]
        listed = count_rows(self._stand_ins[neighbors.indices], is_listed, self._row_count)
        return self._at_distance(asked, last, own, members, depth) - listed

    def _at_distance(
        self, queries: Table, distances: Array, own: Array | None, members: Table, depth: int
    ) -> Table:
        """Count the rows at each query's distance, but for its `own`. Search on where needed."""
        searcher, numbers = self._distinct
        depth, counts = min(depth, members.shape[0]), []
        for span in spans(len(distances), 1 + MAX_ENTRIES // depth):
            some, wanted = queries[span], distances[span]
            found = searcher.nearest(some, depth)
            is_short = (found.distances[:, -1] <= wanted) & (depth < members.shape[0])
            is_tied = (found.distances == wanted[:, None]) & ~is_short[:, None]
            count = count_rows(found.indices, is_tied, members.shape[0]) @ members
            if own is not None:
                is_own = is_tied & (found.indices == numbers[own[span], None])
                stand_ins = self._stand_ins[own[span], None]
                count -= count_rows(stand_ins, is_own.any(axis=1, keepdims=True), self._row_count)
            if len(short := np.flatnonzero(is_short)):
                left_out = None if own is None else own[span][short]
                rest = self._at_distance(
                    some[short], wanted[short], left_out, members, DEEPER * depth
                )
                count += (
                    count_rows(is_short.cumsum()[:, None] - 1, is_short[:, None], len(short)) @ rest
                )
            counts.append(count)
        return scipy.sparse.vstack(counts, format="csr")
