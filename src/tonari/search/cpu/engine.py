"""Builds one algorithm on the distinct rows, and runs it on blocks of queries."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse

from tonari._utils.arrays import Array, Table
from tonari._utils.workers import Workers, spans
from tonari.search import algorithms, planner
from tonari.search.collector import new_collector, sorted_neighbors
from tonari.search.cpu.blocks import run_in_blocks
from tonari.search.cpu.duplicates import (
    find_duplicates,
    group_equal_rows,
    offer_duplicates,
    with_duplicates,
)
from tonari.search.engine import (
    MAX_BLOCK_NEIGHBORS,
    Consumer,
    Engine,
    RangeConsumer,
    Ranges,
    SearchResult,
)
from tonari.search.metrics.metric import Metric
from tonari.search.rows import Rows

MIN_RADIUS_ROOM = 128  # neighbors for each query; one that has more is searched again
FIRST_RADIUS_QUERIES = 32  # these go first, to show how much room the others will need


class CpuEngine(Engine):
    """Searches on the processor's cores."""

    @staticmethod
    def check_request(algorithm: str, metric: Metric, *, is_sparse: bool) -> None:
        able = algorithms.serving(metric, is_sparse=is_sparse)
        if not able:
            raise ValueError(
                f"The metric {metric.name} does not take sparse input. Use euclidean, sqeuclidean, "
                "cosine, manhattan or a callable, with no weights, or pass X.toarray()."
            )
        if algorithm != "auto" and algorithm not in able:
            what = (
                "sparse input" if is_sparse else f"the metric {metric.name}, with these parameters"
            )
            raise ValueError(
                f"algorithm={algorithm!r} cannot serve {what}; use auto, {', '.join(able)}."
            )

    def __init__(self, rows: Table, metric: Metric, algorithm: str, workers: Workers) -> None:
        self._is_sparse, self._is_precomputed = scipy.sparse.issparse(rows), metric.is_precomputed
        self._all_rows, self._metric, self._duplicates = rows, metric, None
        if metric.function and not self._is_sparse and algorithm != "naive":
            self._duplicates = find_duplicates(rows)
        if self._duplicates:
            rows = rows.take(self._duplicates.rows[self._duplicates.starts[:-1]], axis=0)
        distinct = Rows(rows, metric)
        able = algorithms.serving(metric, is_sparse=self._is_sparse)
        self.name = planner.choose(distinct, able) if algorithm == "auto" else algorithm
        self._algorithm, self._distinct = able[self.name](distinct, workers), distinct.count

    def nearest(
        self, queries: Table, k: int, eps: float, consume: Consumer, workers: Workers
    ) -> None:
        def search(positions: Array, block: Table) -> None:
            consume(positions, self._nearest_in_block(block, k, eps, workers.stop))

        run_in_blocks(search, queries, k, self._all_rows, self._metric, self._algorithm, workers)

    def within(
        self, queries: Table, radius: float, consume: RangeConsumer, workers: Workers
    ) -> None:
        room: list[int] = []  # what the latest queries needed; it changes only the speed

        def search(positions: Array, block: Table) -> None:
            for some, found in self._within_in_block(block, radius, room, workers.stop):
                if not self._duplicates:
                    consume(positions[some], found)
                    continue
                for span, ranges in with_duplicates(self._duplicates, found, MAX_BLOCK_NEIGHBORS):
                    consume(positions[some[span]], ranges)

        run_in_blocks(search, queries, 1, self._all_rows, self._metric, self._algorithm, workers)

    def _like_rows(self, block: Table) -> Table:
        """Queries in the form that the algorithm reads."""
        if scipy.sparse.issparse(block):
            return block if self._is_sparse or self._is_precomputed else block.toarray()
        # Always a copy, since a user's metric gets to see it.
        block = np.array(block, np.float64, order="C")
        is_compressed = self._is_sparse and not self._is_precomputed
        return scipy.sparse.csr_matrix(block) if is_compressed else block

    def _nearest_in_block(self, block: Table, k: int, eps: float, stop: Array) -> SearchResult:
        queries = self._like_rows(block)
        if not self._duplicates:
            return self._search(queries, k, eps, stop)
        # Where rows repeat, so do queries.
        groups, count = group_equal_rows(queries)
        members = np.empty(count, np.intp)
        members[groups] = np.arange(len(groups))
        result = self._search(queries.take(members, axis=0), min(k, self._distinct), eps, stop)
        collector = new_collector(count, k, stop)
        offer_duplicates(self._duplicates, result.distances, result.indices, collector)
        distances, indices = (part.take(groups, axis=0) for part in sorted_neighbors(collector))
        return SearchResult(distances, indices, result.work)

    def _search(self, queries: Table, k: int, eps: float, stop: Array) -> SearchResult:
        collector = new_collector(queries.shape[0], k, stop, eps=eps)
        self._algorithm.search(queries, collector)
        if stop[0]:
            raise InterruptedError  # the search is unfinished, and nobody is waiting for it
        return SearchResult(*sorted_neighbors(collector), collector.work)

    def _within_in_block(
        self, block: Table, radius: float, usual_room: list[int], stop: Array
    ) -> Iterator[tuple[Array, Ranges]]:
        """Yield some of the queries, with their distinct rows, until all are done."""
        block = self._like_rows(block)
        everyone, first = np.arange(block.shape[0]), 0 if usual_room else FIRST_RADIUS_QUERIES
        # Each with the room that it needs, or 0 where that is not known.
        waiting = [(some, 0) for some in (everyone[first:], everyone[:first]) if len(some)]
        while waiting:
            queries, need = waiting.pop()
            room = need or max([MIN_RADIUS_ROOM, *usual_room])
            size = max(1, MAX_BLOCK_NEIGHBORS // room)
            if len(queries) > size:
                waiting += [(queries[span], need) for span in spans(len(queries), size)]
                continue
            collector = new_collector(len(queries), room, stop, radius=radius)
            self._algorithm.search(block[queries], collector)
            if stop[0]:
                raise InterruptedError
            counts, fits = collector.counts, collector.counts <= room
            if not need:
                usual_room[:] = [2 * int(counts.mean())]
            if not fits.all():
                waiting.append((queries[~fits], int(counts.max())))
            starts, found = room * np.flatnonzero(fits), (collector.distances, collector.rows)
            yield queries[fits], Ranges(starts, starts + counts[fits], *map(np.ravel, found))
