"""Spares the one distance most of the rows that a projection lets through.

The projection's scan first finds a few more than k rows by their distance in 8 bits, on all
columns, which takes a fraction of the time. Those are verified, nearest first, until one is too far
to be a neighbor: every row that was not found is farther still. If none is, the query is left.
"""

import math
from typing import NamedTuple

import numpy as np

from tonari._numba.jit import by_address, int32, int64, kernel
from tonari._numba.scalars import Pointer, is_set
from tonari._numba.vectors import lane_sum, load_bytes, splat
from tonari._numba.word_sums import SQUARED_BYTES, SQUARED_LANES, add_squared_gaps
from tonari._utils.arrays import Array, aligned_empty
from tonari.search import costs
from tonari.search.collector import (
    EXAMINED,
    VERIFIED,
    Collector,
    new_collector,
    offer,
    sorted_neighbors,
    worst,
)
from tonari.search.metrics.geometry import LINEAR, Reach, radius_for
from tonari.search.metrics.space import Space
from tonari.search.metrics.verifier import Verifier, bind, distance, fetch_row
from tonari.search.quantized.byte_points import MAX_COLUMNS, ByteRounder
from tonari.search.quantized.quantizers import ByteBox
from tonari.search.quantized.scan import FEW_QUERIES, Measure, TileScan

MIN_COLUMNS = 96  # with fewer, a row's time goes to finding it
FAILURE_ODDS, MAX_SPARE, SPARE_DECAY = 16, 32, 0.99
MAX_FINALISTS_PER_NEIGHBOR = 2  # finding so many takes as long as the bytes save
ROOT_ERROR = 1e-3  # covers float64's rounding of any length in bytes


def is_worth_trying(columns: int, p: float) -> bool:
    return p == 2 and MIN_COLUMNS <= columns <= MAX_COLUMNS


class ByteRows:
    """The rows' points in uint8, each in one piece of memory."""

    space: Space
    rows: Array
    reach: Reach

    def add(self, span: slice, points: Array) -> None:
        """Take the points of these rows. All must come before any query."""

    def round_queries(self, queries: Array, quantized: Array) -> float:
        """Write them in uint8. Returns how much farther rounding can put one from a row."""
        raise NotImplementedError


class RoundedRows(ByteRows):
    def __init__(self, space: Space, box: ByteBox, count: int) -> None:
        self.space, self._rounder, self._margin = space, ByteRounder(box), box.margin
        self.rows = aligned_empty((count, space.columns), np.uint8)
        self.reach = space.reach(2.0, box.units)

    def add(self, span: slice, points: Array) -> None:
        self._rounder.round_rows(points, self.rows[span])

    def round_queries(self, queries: Array, quantized: Array) -> float:
        _, error = self._rounder.round_queries(self.space.embed_briefly(queries), quantized)
        return self._margin + error


class StoredBytes(ByteRows):
    """Rows that are uint8 already, such as pixels, in a space that keeps their proportions."""

    def __init__(self, space: Space, rows: Array) -> None:
        self.space, self.rows = space, rows
        self.reach = space.reach(2.0, space.length_in_row_units(1.0))

    def round_queries(self, queries: Array, quantized: Array) -> float:
        clipped = queries.clip(0, 255)
        quantized[:, : queries.shape[1]] = whole = np.rint(clipped)
        clipped -= whole
        return math.sqrt(np.einsum("ij,ij->i", clipped, clipped).max())


@by_address
def _byte_distance(query: Pointer, row: Pointer, _words: int, columns: Pointer) -> float:
    """The query is in bytes too, though it comes as float64. There are at least SQUARED_BYTES."""
    total, last = splat(int32(0), SQUARED_LANES), int64(columns[0]) - SQUARED_BYTES
    at = int64(0)
    while at < last:
        a, b = load_bytes(query, at, SQUARED_BYTES), load_bytes(row, at, SQUARED_BYTES)
        total, at = add_squared_gaps(total, a, b, 0), at + SQUARED_BYTES
    a, b = load_bytes(query, last, SQUARED_BYTES), load_bytes(row, last, SQUARED_BYTES)
    return math.sqrt(lane_sum(add_squared_gaps(total, a, b, at - last)))


class Finalists(NamedTuple):
    """Each query's nearest rows in 8 bits, in order."""

    lengths: Array
    rows: Array
    reach: Reach
    margin: float


@kernel
def _verify(
    found: Finalists, verifier: Verifier, queries: Array, collector: Collector, is_unfinished: Array
) -> None:
    count = found.rows.shape[1]
    for query in range(len(queries)):
        if is_unfinished[query] or is_set(collector.stop):
            continue
        is_unfinished[query] = True
        for at in range(count):
            longest = radius_for(found.reach, worst(collector, query)) + found.margin
            if found.lengths[query, at] > longest:
                is_unfinished[query] = False
                break
            fetch_row(verifier, found.rows[query, min(at + 1, count - 1)])
            row = found.rows[query, at]
            offer(collector, query, distance(verifier, queries, query, row), row)
            collector.work[VERIFIED] += 1


class Rescreen:
    """A `scan` whose survivors are measured in 8 bits. That confuses `crowd` × k rows."""

    def __init__(
        self, scan: TileScan, byte_rows: ByteRows, verifier: Verifier, crowd: float
    ) -> None:
        self._scan, self._byte_rows = scan, byte_rows
        self._verifier, self._crowd = verifier, crowd
        self._spare = 0.0  # further finalists, for ties and tight clusters
        columns = np.array([float(byte_rows.rows.shape[1])])
        self._in_bytes = bind(_byte_distance, columns, byte_rows.rows)
        self._reach = Reach(LINEAR, 0.0, scan.reach.gain / byte_rows.reach.gain, 0.0)

    def _finalists(self, k: int) -> int:
        """Enough that the last is seldom within the margin of the k-th."""
        others = (self._crowd - 1) * k
        return k + 1 + math.ceil(others + 3 * math.sqrt(others)) + int(self._spare)

    def pays(self, queries: int, k: int) -> bool:
        """Starting it takes as long as it saves on a query or two."""
        if self._finalists(k) < MAX_FINALISTS_PER_NEIGHBOR * k:
            return queries > FEW_QUERIES
        self._spare *= SPARE_DECAY  # later queries may need fewer
        return False

    def _learn_from(self, is_unfinished: Array) -> None:
        """Keep about one query in FAILURE_ODDS unfinished, since each of those is scanned again."""
        failed, count = np.count_nonzero(is_unfinished), len(is_unfinished)
        step = (failed - count / FAILURE_ODDS) / max(count, FAILURE_ODDS)
        self._spare = min(max(self._spare + step * (4 + 2 * self._spare), 0.0), MAX_SPARE)

    def attempt(self, queries: Array, collector: Collector) -> Array:
        """Find the queries' neighbors. Returns whether each is left for the scan alone."""
        count, columns = self._byte_rows.rows.shape
        wanted = self._finalists(collector.rows.shape[1])
        if wanted > count:
            return np.ones(len(queries), bool)
        quantized = np.empty((len(queries), -(-columns // 8) * 8), np.uint8)
        margin = self._byte_rows.round_queries(queries, quantized) + ROOT_ERROR
        eps = 1 / self._byte_rows.space.shrinkage(collector.eps) - 1  # as it applies to lengths
        rough = new_collector(len(queries), wanted, collector.stop, eps=eps)
        measure = Measure(
            self._in_bytes, quantized.view(np.float64), self._reach, costs.rescreen_speed(columns)
        )
        is_unfinished = self._scan.attempt(queries, rough, measure)
        collector.work[EXAMINED] += rough.work[EXAMINED]
        found = Finalists(*sorted_neighbors(rough), self._byte_rows.reach, margin)
        _verify(found, self._verifier, queries, collector, is_unfinished)
        self._learn_from(is_unfinished)
        return is_unfinished
