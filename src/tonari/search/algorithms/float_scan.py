"""Brute force in float32, for what the integer screens cannot tell apart.

It sums the gaps themselves, so its error is a tiny part of each distance, on any scale.
"""

import math
from typing import NamedTuple

import numpy as np

from tonari._numba import host
from tonari._numba.jit import helper, inline, kernel
from tonari._numba.scalars import is_set, lowest_bit
from tonari._numba.vectors import bits, load, splat
from tonari._utils.arrays import Array, aligned_empty, scattered
from tonari._utils.workers import Workers
from tonari.search.algorithms.protocol import Algorithm
from tonari.search.collector import EXAMINED, VERIFIED, Collector, needed, offer
from tonari.search.metrics.geometry import Reach, radius_for
from tonari.search.metrics.metric import Metric
from tonari.search.metrics.norms import add_gaps
from tonari.search.metrics.space import COORDINATE_ERROR, MIN_LENGTH
from tonari.search.metrics.verifier import Verifier, distance
from tonari.search.rows import Rows

PANEL_ROWS = 4 * host.UNIT.bits // 32  # two queries' sums for these fill eight registers
CACHED_QUERY_BYTES = 1 << 17


class Points(NamedTuple):
    """A block of queries, as the screen reads them."""

    values: Array  # (queries, columns) float32
    errors: Array  # (queries,) how far rounding can move a near row
    limits: Array  # (queries,) float32: the largest sum that passes
    reach: Reach
    norm: float  # 1, 2 or infinity


@inline
def _set_limit(points: Points, collector: Collector, query: int) -> None:
    length = radius_for(points.reach, needed(collector, query)) + points.errors[query]
    length *= 1 + (points.values.shape[1] + 16) * COORDINATE_ERROR
    points.limits[query] = length * length if points.norm == 2.0 else length


@inline
def _passing(panel: Array, points: Points, norm: float, one: int, other: int) -> tuple[int, int]:
    """For each of two queries, a bit for each row of the panel that may be near enough."""
    sums = other_sums = splat(np.float32(0), PANEL_ROWS)
    values, other_values = points.values[one], points.values[other]
    for j in range(len(values)):
        column = load(panel, j * PANEL_ROWS, PANEL_ROWS)
        sums = add_gaps(norm, sums, column - values[j])
        other_sums = add_gaps(norm, other_sums, column - other_values[j])
    return bits(sums <= points.limits[one]), bits(other_sums <= points.limits[other])


@helper
def _verify(
    verifier: Verifier,
    queries: Array,
    points: Points,
    collector: Collector,
    query: int,
    first_row: int,
    passing: int,
) -> None:
    while passing:
        row = first_row + lowest_bit(passing)
        passing &= passing - 1
        if row < len(verifier.row_bytes):
            offer(collector, query, distance(verifier, queries, query, row), row)
            collector.work[VERIFIED] += 1
    _set_limit(points, collector, query)


@kernel
def _scan(
    panels: Array,
    order: Array,
    verifier: Verifier,
    queries: Array,
    points: Points,
    collector: Collector,
) -> None:
    for query in range(len(queries)):
        _set_limit(points, collector, query)
    for panel in order:
        if is_set(collector.stop):
            return
        for one in range(0, len(queries), 2):
            other, first_row = min(one + 1, len(queries) - 1), panel * PANEL_ROWS
            if points.norm == 2.0:  # as a constant, it leaves the loop with no branch
                passing, other_passing = _passing(panels[panel], points, 2.0, one, other)
            else:
                passing, other_passing = _passing(panels[panel], points, points.norm, one, other)
            if passing:
                _verify(verifier, queries, points, collector, one, first_row, passing)
            if other_passing and other != one:
                _verify(verifier, queries, points, collector, other, first_row, other_passing)
    collector.work[EXAMINED] += len(verifier.row_bytes) * len(queries)


def fill_panels(panels: Array, first_row: int, points: Array) -> None:
    """Write rows into (panels, columns, height), from the start of a panel on."""
    _, columns, height = panels.shape
    if spare := -len(points) % height:
        points = np.pad(points, [(0, spare), (0, 0)])
    filled = points.reshape(-1, height, columns).transpose(0, 2, 1)
    panels[first_row // height :][: len(filled)] = filled


class FloatScan(Algorithm):
    """Screens every row's float32 point. They are kept in panels, column by column."""

    def __init__(self, rows: Rows, workers: Workers) -> None:
        self._space, self._verifier = rows.space(), rows.verifier()
        shape = math.ceil(rows.count / PANEL_ROWS), self._space.columns, PANEL_ROWS
        self._panels, self._order = aligned_empty(shape, np.float32), scattered(shape[0])
        self.block_size = int(np.clip(CACHED_QUERY_BYTES // (4 * shape[1]), 64, 512))

        def fill(span: slice) -> None:
            fill_panels(self._panels, span.start, self._space.embed_briefly(rows.values[span]))

        workers.each_piece(fill, rows.count, rows.columns, multiple=PANEL_ROWS)

    @staticmethod
    def serves(metric: Metric) -> bool:
        return metric.embedding is not None

    def search(self, queries: Array, collector: Collector) -> None:
        values, norm = self._space.embed(queries), self._space.tightest_norm
        lengths = np.linalg.norm(values.astype(np.float64), norm, axis=1)
        errors, limits = 2 * COORDINATE_ERROR * lengths + MIN_LENGTH, np.empty_like(values[:, 0])
        points = Points(values, errors, limits, self._space.reach(norm), norm)
        _scan(self._panels, self._order, self._verifier, queries, points, collector)
