"""One built algorithm, as a source of finished neighbour lists for blocks of queries."""

from typing import NamedTuple

import numpy as np
import scipy.sparse

from tonari._utils.arrays import Array, Table
from tonari._utils.workers import Workers, spans
from tonari.search import algorithms, planner
from tonari.search.collector import new_collector, sorted_lists
from tonari.search.copies import find_copies, grouped, offer_copies, with_copies
from tonari.search.metrics import Metric
from tonari.search.rows import Rows

FIRST_RADIUS_ROOM = 128
MAX_BLOCK_NEIGHBORS = 1 << 19  # at most in one block's lists, unless one list is longer


class SearchResult(NamedTuple):
    distances: Array  # (queries, k) float64
    indices: Array  # (queries, k) int64
    work: Array  # rows examined, and rows verified


class Pairs(NamedTuple):
    """Neighbours within a radius, as three flat arrays."""

    queries: Array
    distances: Array
    indices: Array


def concatenated(parts: list[Pairs]) -> Pairs:
    empty = Pairs(np.empty(0, np.int64), np.empty(0), np.empty(0, np.int64))
    return Pairs(*(np.concatenate(field) for field in zip(empty, *parts, strict=True)))


def check_algorithm(name: str, metric: Metric, *, is_sparse: bool) -> None:
    able = algorithms.serving(metric, is_sparse=is_sparse)
    if not able:
        raise ValueError(
            f"The metric {metric.name} does not take sparse input. Use euclidean, sqeuclidean, "
            "cosine, manhattan or a callable, with no weights, or pass X.toarray()."
        )
    if name != "auto" and name not in able:
        what = "sparse input" if is_sparse else f"the metric {metric.name}, with these parameters"
        raise ValueError(f"algorithm={name!r} cannot serve {what}; use auto, {', '.join(able)}.")


class Engine:
    def __init__(self, values: Table, metric: Metric, name: str, workers: Workers) -> None:
        self._is_sparse, self._is_precomputed = scipy.sparse.issparse(values), metric.is_precomputed
        self._copies = None
        if metric.function and not self._is_sparse and name != "naive":
            self._copies = find_copies(values)
        if self._copies:
            values = values.take(self._copies.rows[self._copies.starts[:-1]], axis=0)
        rows = Rows(values, metric)
        able = algorithms.serving(metric, is_sparse=self._is_sparse)
        self.name = planner.choose(rows, able) if name == "auto" else name
        self._algorithm, self._distinct = able[self.name](rows, workers), rows.count
        self.arrange, self.block_size = self._algorithm.arrange, self._algorithm.block_size

    def _like_rows(self, block: Table) -> Table:
        """Queries in the form that the algorithm reads."""
        if scipy.sparse.issparse(block):
            return block if self._is_sparse or self._is_precomputed else block.toarray()
        # Always a copy, since a user's metric gets to see it.
        block = np.array(block, np.float64, order="C")
        is_compressed = self._is_sparse and not self._is_precomputed
        return scipy.sparse.csr_matrix(block) if is_compressed else block

    def nearest(self, block: Table, k: int, eps: float, stop: Array) -> SearchResult:
        queries = self._like_rows(block)
        if not self._copies:
            return self._search(queries, k, eps, stop)
        # Where rows repeat, so do queries.
        groups, count = grouped(queries)
        members = np.empty(count, np.intp)
        members[groups] = np.arange(len(groups))
        lists = self._search(queries.take(members, axis=0), min(k, self._distinct), eps, stop)
        collector = new_collector(count, k, stop)
        offer_copies(self._copies, lists.distances, lists.indices, collector)
        distances, indices = (part.take(groups, axis=0) for part in sorted_lists(collector))
        return SearchResult(distances, indices, lists.work)

    def _search(self, queries: Table, k: int, eps: float, stop: Array) -> SearchResult:
        collector = new_collector(queries.shape[0], k, stop, eps=eps)
        self._algorithm.search(queries, collector)
        if stop[0]:
            raise InterruptedError  # the lists are unfinished, and nobody is waiting for them
        return SearchResult(*sorted_lists(collector), collector.work)

    def within(self, block: Table, radius: float, stop: Array) -> Pairs:
        """Every row within `radius` of each query, in no order."""
        block = self._like_rows(block)
        parts, waiting = [], [(np.arange(block.shape[0]), FIRST_RADIUS_ROOM)]
        while waiting and not stop[0]:
            queries, room = waiting.pop()
            collector = new_collector(len(queries), room, stop, radius=radius)
            self._algorithm.search(block[queries], collector)
            fits = collector.counts <= room
            counts = np.where(fits, collector.counts, 0)
            is_filled = np.arange(room) < counts[:, None]
            found = collector.distances[is_filled], collector.rows[is_filled]
            parts.append(Pairs(np.repeat(queries, counts), *found))
            if not fits.all():
                again, room = queries[~fits], int(collector.counts.max())
                size = max(1, MAX_BLOCK_NEIGHBORS // room)
                waiting += [(again[span], room) for span in spans(len(again), size)]
        pairs = concatenated(parts)
        if self._copies:
            rows, sizes = with_copies(self._copies, pairs.indices)
            return Pairs(np.repeat(pairs.queries, sizes), np.repeat(pairs.distances, sizes), rows)
        return pairs
