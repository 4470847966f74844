"""The results of radius searches: lists of neighbors of any length, in the one order."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tonari._numba.jit import inline, int64, kernel
from tonari._utils.arrays import Array
from tonari.search.engine import Ranges

BUCKETS_PER_NEIGHBOR = 2
NO_ROW = -1


class Neighborhoods(NamedTuple):
    """Some queries' neighbors, laid out as in a CSR matrix."""

    starts: Array  # (queries + 1,) int64: query i has those from starts[i] to starts[i + 1]
    distances: Array  # float64
    indices: Array  # int64

    def by_size(self) -> Iterator[tuple[Array, Array, Array]]:
        """Yield the queries that have equally many, and their distances and indices as tables."""
        sizes = np.diff(self.starts)
        order = np.argsort(sizes, kind="stable")
        for queries in np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1):
            if len(queries):
                places = self.starts[queries, None] + np.arange(sizes[queries[0]])
                yield queries, self.distances[places], self.indices[places]


class _Scratch(NamedTuple):
    """One query's neighbors while they are sorted."""

    distances: Array
    rows: Array
    buckets: Array  # uint32: each neighbor's
    places: Array  # uint32: each bucket's size, and then its next free place


@inline
def _fill_buckets(scratch: _Scratch, low: float, high: float, distances: Array, rows: Array) -> int:
    """Copy the neighbors out of `scratch`, nearly in order. Returns the fullest bucket's size."""
    count, last = len(rows), BUCKETS_PER_NEIGHBOR * len(rows)
    places, scale = scratch.places[: last + 1], math.sqrt(last) / (high - low)
    places[:] = 0
    for at in range(count):
        # Squared, since far rows outnumber near ones. It is NaN if the span is 0 or infinite.
        bucket = ((scratch.distances[at] - low) * scale) ** 2
        scratch.buckets[at] = int64(bucket if bucket < last else last)
    for at in range(count):
        places[scratch.buckets[at]] += 1
    total = fullest = 0
    for at in range(len(places)):
        size = int64(places[at])
        places[at], total, fullest = total, total + size, max(fullest, size)
    for at in range(count):
        place = places[scratch.buckets[at]]
        distances[place], rows[place] = scratch.distances[at], scratch.rows[at]
        places[scratch.buckets[at]] = place + 1
    return fullest


@inline
def _shell_sort(distances: Array, rows: Array, farthest_move: int) -> None:
    gap = 1
    while 9 * gap < farthest_move:
        gap = 3 * gap + 1
    while gap:
        for start in range(gap, len(rows)):
            distance, row, at = distances[start], rows[start], start
            while at >= gap and distances[at - gap] >= distance:
                if distances[at - gap] == distance and rows[at - gap] < row:
                    break
                distances[at], rows[at] = distances[at - gap], rows[at - gap]
                at -= gap
            distances[at], rows[at] = distance, row
        gap //= 3


@kernel
def _sort_each(
    found: Ranges, radii: Array, own_rows: Array, scratch: _Scratch, result: Neighborhoods
) -> None:
    for query in range(len(radii)):
        source = slice(found.starts[query], found.stops[query])
        radius, own_row = radii[query], own_rows[query]
        distances, rows = found.distances[source], found.indices[source]
        count, low, high = 0, math.inf, -math.inf
        for at in range(len(rows)):
            distance, row = distances[at], rows[at]
            if distance <= radius and row != own_row:
                scratch.distances[count], scratch.rows[count] = distance, row
                count, low, high = count + 1, min(low, distance), max(high, distance)
        result.starts[query + 1] = result.starts[query] + count
        target = slice(result.starts[query], result.starts[query + 1])
        distances, rows = result.distances[target], result.indices[target]
        _shell_sort(distances, rows, _fill_buckets(scratch, low, high, distances, rows))


def in_order(found: Ranges, radii: Array, own_rows: Array) -> Neighborhoods:
    """Sort each query's neighbors, without its own row and those beyond its radius."""
    sizes = found.stops - found.starts
    total, room = sizes.sum(), sizes.max(initial=0)
    buckets, places = np.empty((2, BUCKETS_PER_NEIGHBOR * room + 1), np.uint32)
    scratch = _Scratch(np.empty(room), np.empty(room, np.int64), buckets, places)
    starts = np.zeros(len(sizes) + 1, np.int64)
    result = Neighborhoods(starts, np.empty(total), np.empty(total, np.int64))
    _sort_each(found, radii, own_rows, scratch, result)
    return Neighborhoods(starts, result.distances[: starts[-1]], result.indices[: starts[-1]])


@kernel
def _place(positions: Array, part: Neighborhoods, whole: Neighborhoods) -> None:
    for query, position in enumerate(positions):
        source = slice(part.starts[query], part.starts[query + 1])
        distances, indices = part.distances[source], part.indices[source]
        all_distances = whole.distances[whole.starts[position] :]
        all_indices = whole.indices[whole.starts[position] :]
        for at in range(len(indices)):
            all_distances[at], all_indices[at] = distances[at], indices[at]


def joined(parts: list[tuple[Array, Neighborhoods]], count: int) -> Neighborhoods:
    """Join the parts, each with its queries' positions. It empties the list, to free memory."""
    starts = np.zeros(count + 1, np.int64)
    for positions, part in parts:
        starts[positions + 1] = np.diff(part.starts)
    starts = starts.cumsum()
    whole = Neighborhoods(starts, np.empty(starts[-1]), np.empty(starts[-1], np.int64))
    while parts:
        _place(*parts.pop(), whole)
    return whole
