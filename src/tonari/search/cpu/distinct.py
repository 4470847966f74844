"""Runs one algorithm on a block of queries, and puts back the duplicates that it was spared."""

from collections.abc import Iterator

import numpy as np

from tonari._utils.arrays import Array, Table
from tonari._utils.workers import spans
from tonari.search.algorithms.protocol import Algorithm
from tonari.search.collector import new_collector, sorted_neighbors
from tonari.search.cpu.duplicates import (
    Duplicates,
    group_equal_rows,
    offer_duplicates,
    with_duplicates,
)
from tonari.search.engine import MAX_BLOCK_NEIGHBORS, Ranges, SearchResult

MIN_RADIUS_ROOM = 128  # neighbors for each query; one that has more is searched again
FIRST_RADIUS_QUERIES = 32  # these go first, to show how much room the others will need


class DistinctSearch:
    """An algorithm on the distinct rows, or on all of them if `duplicates` is None."""

    def __init__(self, algorithm: Algorithm, duplicates: Duplicates | None = None) -> None:
        self.algorithm, self._duplicates = algorithm, duplicates

    def nearest(self, queries: Table, k: int, eps: float, stop: Array) -> SearchResult:
        if not self._duplicates:
            return self._search(queries, k, eps, stop)
        # Where rows repeat, so do queries.
        groups, count = group_equal_rows(queries)
        members, distinct = np.empty(count, np.intp), len(self._duplicates.starts) - 1
        members[groups] = np.arange(len(groups))
        result = self._search(queries.take(members, axis=0), min(k, distinct), eps, stop)
        collector = new_collector(count, k, stop)
        offer_duplicates(self._duplicates, result.distances, result.indices, collector)
        distances, indices = (part.take(groups, axis=0) for part in sorted_neighbors(collector))
        return SearchResult(distances, indices, result.work)

    def _search(self, queries: Table, k: int, eps: float, stop: Array) -> SearchResult:
        collector = new_collector(queries.shape[0], k, stop, eps=eps)
        self.algorithm.search(queries, collector)
        if stop[0]:
            raise InterruptedError  # the search is unfinished, and nobody is waiting for it
        return SearchResult(*sorted_neighbors(collector), collector.work)

    def within(
        self, queries: Table, radius: float, usual_room: list[int], stop: Array
    ) -> Iterator[tuple[Array, Ranges]]:
        """Yield the positions of some queries, with their rows, until all are done.

        `usual_room` keeps what the latest queries needed. It changes only the speed.
        """
        for some, found in self._distinct_within(queries, radius, usual_room, stop):
            if not self._duplicates:
                yield some, found
                continue
            for span, ranges in with_duplicates(self._duplicates, found, MAX_BLOCK_NEIGHBORS):
                yield some[span], ranges

    def _distinct_within(
        self, block: Table, radius: float, usual_room: list[int], stop: Array
    ) -> Iterator[tuple[Array, Ranges]]:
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
            self.algorithm.search(block[queries], collector)
            if stop[0]:
                raise InterruptedError
            counts, fits = collector.counts, collector.counts <= room
            if not need:
                usual_room[:] = [2 * int(counts.mean())]
            if not fits.all():
                waiting.append((queries[~fits], int(counts.max())))
            starts, found = room * np.flatnonzero(fits), (collector.distances, collector.rows)
            yield queries[fits], Ranges(starts, starts + counts[fits], *map(np.ravel, found))
