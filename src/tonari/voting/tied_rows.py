"""Counts the training rows that are as near as a query's k-th neighbor, but beyond the k.

It asks only for nearest rows, so it holds on every algorithm and device. Where rows repeat, it
searches the distinct ones, and so a thousand duplicates cost no more than one.
"""

import functools
from collections.abc import Callable

import numpy as np
import scipy

from tonari._utils.arrays import Array, Table
from tonari._utils.torch_input import on_host
from tonari._utils.workers import spans
from tonari.search.cpu.duplicates import group_equal_rows
from tonari.search.searcher import Searcher
from tonari.voting.neighbors import Neighbors, count_rows

MIN_DUPLICATES = 32  # of one row; fewer cost less to list than a second index costs to build
SPARE_NEIGHBORS = 16
DEEPER = 4
FEW_QUERIES = 64
MAX_ENTRIES = 1 << 22  # queries × neighbors, at once


def by_stand_in(class_indices: Array, row_weights: Array | None = None) -> Table:
    """Count each row as the first that has its weight and its `class_indices`, (outputs, rows)."""
    keys = class_indices.T if row_weights is None else np.vstack([class_indices, row_weights]).T
    numbers, _ = group_equal_rows(np.ascontiguousarray(keys))
    stand_ins = np.unique(numbers, return_index=True)[1][numbers]
    return count_rows(stand_ins[:, None], np.ones((len(keys), 1), bool), len(keys))


@functools.lru_cache(maxsize=64)
def _shared_empty(queries: int, rows: int) -> Table:
    return scipy.sparse.csr_array((queries, rows))


def _no_ties(queries: int, rows: int) -> Table:
    """An empty table of counts. Making one takes as long as a vote, so small ones are shared."""
    return (_shared_empty if queries <= FEW_QUERIES else _shared_empty.__wrapped__)(queries, rows)


class TiedRows:
    """Adds up the tied rows among those of `searcher`.

    `summarize` gives a line for each row, of what a vote needs to know of it: see `by_stand_in`
    and `Averager.moments`. It is called only once a row is tied.
    """

    def __init__(self, searcher: Searcher, summarize: Callable[[], Table]) -> None:
        self.searcher, self._summarize, self._row_count = searcher, summarize, searcher.count(None)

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
    def _summaries(self) -> Table:
        return scipy.sparse.csr_array(self._summarize())

    def _members(self, repeats: Array) -> Table:
        """For each distinct row, the summaries of all the rows that it stands for, added up."""
        searcher, numbers = self._distinct
        entries = repeats.astype(float), (numbers, np.arange(self._row_count))
        shape = searcher.count(None), self._row_count
        return scipy.sparse.csr_array(entries, shape) @ self._summaries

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
        if not len(places):
            return neighbors._replace(tied=_no_ties(len(last), self._row_count))
        members = self._all_members if repeats is None else self._members(repeats)
        blocks = spans(len(places), 1 + MAX_ENTRIES // (k + SPARE_NEIGHBORS + queries.shape[1]))
        found = [self._beyond(neighbors.take(places[span]), queries, members) for span in blocks]
        tied = scipy.sparse.vstack(found, format="coo")
        tied.eliminate_zeros()
        entries = tied.data, (places[tied.row], tied.col)
        return neighbors._replace(tied=scipy.sparse.csr_array(entries, (len(last), tied.shape[1])))

    def _beyond(self, neighbors: Neighbors, queries: Table, members: Table) -> Table:
        asked, last = on_host(queries[neighbors.queries]), neighbors.distances[:, -1]
        depth = neighbors.distances.shape[1] + SPARE_NEIGHBORS
        own = neighbors.queries if neighbors.is_left_out else None
        is_listed = neighbors.distances == last[:, None]
        listed = count_rows(neighbors.indices, is_listed, self._row_count) @ self._summaries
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
                is_counted = is_own.any(axis=1, keepdims=True)
                count -= count_rows(own[span, None], is_counted, self._row_count) @ self._summaries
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
