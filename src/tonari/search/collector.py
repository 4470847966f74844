"""Collects each query's neighbors in the one order: by distance, then by row number.

Searches and the collector meet only in `offer` and `worst`.
"""

import math
from typing import NamedTuple

import numpy as np

from tonari._numba.jit import helper, inline, int64
from tonari._utils.arrays import Array

NO_RADIUS = -1.0
# Up to this many neighbors are kept sorted. More are kept as a heap, with the worst one first.
MAX_SORTED_K = 32
EXAMINED, VERIFIED = range(2)


class Collector(NamedTuple):
    """The neighbors found so far for one block of queries, and the settings of their search.

    With a radius, a query takes rows within it in any order, and `counts` goes on past k, so that a
    second search can make room for all.
    """

    distances: Array  # (queries, k) float64
    rows: Array  # (queries, k) int64
    counts: Array  # (queries,) int64
    radius: float
    eps: float
    work: Array  # how many rows were EXAMINED by any screen, and VERIFIED by the one distance
    stop: Array  # set by another thread to abandon the search


def new_collector(
    queries: int, k: int, stop: Array, *, radius: float = NO_RADIUS, eps: float = 0.0
) -> Collector:
    """Make an empty collector, with room for k neighbors of each query."""
    return Collector(
        np.empty((queries, k)),
        np.empty((queries, k), np.int64),
        np.zeros(queries, np.int64),
        radius,
        eps,
        np.zeros(2, np.int64),
        stop,
    )


@inline
def _precedes(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    if abs(distance - other_distance) > 0.0:
        return distance < other_distance
    is_undefined, other_is_undefined = math.isnan(distance), math.isnan(other_distance)
    return row < other_row if is_undefined == other_is_undefined else other_is_undefined


@inline
def _insert(distances: Array, rows: Array, size: int, distance: float, row: int) -> None:
    """Put a row among the first `size`, which are in order."""
    at, one = np.uint64(size), np.uint64(1)  # Numba tests a signed index for being negative
    while at:
        other, other_row = distances[at - one], rows[at - one]
        if not (distance < other or _precedes(distance, row, other, other_row)):
            break
        distances[at], rows[at] = other, other_row
        at -= one
    distances[at], rows[at] = distance, row


@helper
def _sift_down(
    distances: Array, rows: Array, size: int, at: int, distance: float, row: int
) -> None:
    while 2 * at + 1 < size:
        child = 2 * at + 1
        other = min(child + 1, size - 1)
        child += _precedes(distances[child], rows[child], distances[other], rows[other])
        if not _precedes(distance, row, distances[child], rows[child]):
            break
        distances[at], rows[at] = distances[child], rows[child]
        at = child
    distances[at], rows[at] = distance, row


@inline
def worst(collector: Collector, query: int) -> float:
    """The distance beyond which no row can be one of the query's neighbors."""
    k = collector.distances.shape[1]
    if collector.radius != NO_RADIUS:
        return collector.radius
    if collector.counts[query] < k:
        return math.inf
    last = float(collector.distances[query, k - 1 if k <= MAX_SORTED_K else 0])
    return math.inf if math.isnan(last) else last


@inline
def needed(collector: Collector, query: int) -> float:
    """The distance beyond which a search may skip rows: `worst`, lessened by eps."""
    return worst(collector, query) / (1.0 + collector.eps)


@inline
def offer(collector: Collector, query: int, distance: float, row: int) -> None:
    """Add a row to the query's neighbors if it belongs there. Offer each row at most once."""
    distances, rows = collector.distances[query], collector.rows[query]
    count, k = collector.counts[query], len(distances)
    if collector.radius != NO_RADIUS:
        if distance <= collector.radius:
            if count < k:
                distances[count], rows[count] = distance, row
            collector.counts[query] = count + 1
    elif k <= MAX_SORTED_K:
        if count < k or _precedes(distance, row, distances[k - 1], rows[k - 1]):
            _insert(distances, rows, min(count, k - 1), distance, row)
            collector.counts[query] = min(count + 1, k)
    elif count < k:
        distances[count], rows[count] = distance, row
        collector.counts[query] = count + 1
        if count + 1 == k:
            for parent in range(k // 2 - 1, -1, -1):
                _sift_down(distances, rows, k, parent, distances[parent], rows[parent])
    elif _precedes(distance, row, distances[0], rows[0]):
        _sift_down(distances, rows, k, int64(0), distance, row)


def sorted_neighbors(collector: Collector) -> tuple[Array, Array]:
    """Return the distances and rows of a finished search, nearest first."""
    queries, k = collector.rows.shape
    if k <= MAX_SORTED_K:
        return collector.distances, collector.rows
    # NumPy's SIMD sorts are many times faster than its stable ones, so ties get a second sort.
    order = np.argsort(collector.distances, axis=1) + k * np.arange(queries)[:, None]
    distances, rows = collector.distances.take(order), collector.rows.take(order)
    is_step = (distances[:, 1:] != distances[:, :-1]) & ~np.isnan(distances[:, :-1])
    if not is_step.all():
        rows[:, 1:] |= np.cumsum(is_step, axis=1) << 32
        rows.sort(axis=1)
        rows &= 0xFFFFFFFF
    return distances, rows
