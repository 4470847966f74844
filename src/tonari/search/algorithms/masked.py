"""Brute force for `nan_euclidean`: screens every row in float32, on the columns that it shares."""

import math
from typing import NamedTuple

import numpy as np

from tonari._numba.inexact import multiply_add
from tonari._numba.jit import inline, kernel
from tonari._numba.scalars import is_set, lowest_bit
from tonari._numba.vectors import bits, load, maximum, splat, where
from tonari._utils.arrays import Array, aligned_empty, sample_of
from tonari._utils.workers import Workers
from tonari.search.algorithms.float_scan import fill_panels
from tonari.search.algorithms.protocol import Algorithm
from tonari.search.collector import EXAMINED, VERIFIED, Collector, needed, offer
from tonari.search.metrics.metric import Metric
from tonari.search.metrics.space import COORDINATE_ERROR, MIN_LENGTH
from tonari.search.metrics.verifier import Verifier, distance
from tonari.search.rows import Rows

# A panel holds this many rows, as lines of float32: one for each column, with NaN where a value is
# missing, and a last one that counts each row's values.
PANEL_ROWS = 64
SAMPLE_ROWS = 255


class Points(NamedTuple):
    """A block of queries, as the screen reads them."""

    values: Array  # (queries, columns) float32
    columns: Array  # (queries, columns) uint32: those that the query has come first
    present: Array  # (queries,) how many it has
    errors: Array  # (queries,) how far rounding can move one gap
    limits: Array  # (queries,) float32: the largest mean of squared gaps that passes


@inline
def _set_limit(points: Points, scale: float, collector: Collector, query: int) -> None:
    columns = points.values.shape[1]
    gap = needed(collector, query) * scale / math.sqrt(columns) + points.errors[query]
    gap *= 1 + (columns + 16) * COORDINATE_ERROR
    points.limits[query] = gap * gap


@inline
def _passing(panel: Array, points: Points, query: int) -> int:
    """A bit for each row of the panel that may be near enough."""
    sums, columns = splat(np.float32(0), PANEL_ROWS), points.values.shape[1]
    for at in range(points.present[query]):
        j = points.columns[query, at]
        gaps = load(panel, j * PANEL_ROWS, PANEL_ROWS) - points.values[query, j]
        sums = maximum(multiply_add(gaps, gaps, sums), sums)  # given NaN, it picks the second
    shared = load(panel, columns * PANEL_ROWS, PANEL_ROWS)
    for at in range(points.present[query], columns):
        values = load(panel, points.columns[query, at] * PANEL_ROWS, PANEL_ROWS)
        shared = where(values == values, shared - 1.0, shared)
    return ~int(bits(sums > shared * points.limits[query]))


@kernel
def _scan(
    panels: Array,
    scale: float,
    verifier: Verifier,
    queries: Array,
    points: Points,
    collector: Collector,
) -> None:
    count = len(verifier.row_bytes)
    for query in range(len(queries)):
        _set_limit(points, scale, collector, query)
    for panel in range(len(panels)):
        if is_set(collector.stop):
            return
        for query in range(len(queries)):
            passing = _passing(panels[panel], points, query)
            while passing:
                row = panel * PANEL_ROWS + lowest_bit(passing)
                passing &= passing - 1
                if row < count:
                    offer(collector, query, distance(verifier, queries, query, row), row)
                    collector.work[VERIFIED] += 1
                    _set_limit(points, scale, collector, query)
    collector.work[EXAMINED] += count * len(queries)


class Masked(Algorithm):
    """Screens rows that have missing values. They are kept in panels, column by column."""

    block_size = 64

    def __init__(self, rows: Rows, workers: Workers) -> None:
        self._verifier, self._missing_value = rows.verifier(), rows.metric.parameters[0]
        sample = self._with_nan(rows.values[sample_of(rows.count, SAMPLE_ROWS)])
        sample[:, np.isnan(sample).all(axis=0)] = 0
        self._centre = np.nanmedian(sample, axis=0)
        shape = -(-rows.count // PANEL_ROWS), rows.columns + 1, PANEL_ROWS
        self._panels, peaks = aligned_empty(shape, np.float32), [1e-300]

        def measure(span: slice) -> None:
            sizes = np.abs(self._with_nan(rows.values[span]) - self._centre)
            peaks.append(np.fmax.reduce(sizes, axis=None, initial=0))

        def fill(span: slice) -> None:
            points = self._points(rows.values[span])
            lines = np.column_stack([points, np.isfinite(points).sum(axis=1)])
            fill_panels(self._panels, span.start, lines)

        workers.each_piece(measure, rows.count, rows.columns)
        self._scale = 1 / float(max(peaks))
        workers.each_piece(fill, rows.count, rows.columns, multiple=PANEL_ROWS)

    @staticmethod
    def serves(metric: Metric) -> bool:
        return metric.allows_nan

    def _with_nan(self, values: Array) -> Array:
        values = values.astype(np.float64)
        values[values == self._missing_value] = np.nan
        return values

    def _points(self, values: Array) -> Array:
        with np.errstate(over="ignore"):  # a query's infinite point has an infinite error
            return np.asarray((self._with_nan(values) - self._centre) * self._scale, np.float32)

    def arrange(self, queries: Array, workers: Workers) -> Array:
        # Loops of the same length, one after another, are what the processor predicts best.
        return np.argsort(np.isnan(self._with_nan(queries)).sum(axis=1))

    def search(self, queries: Array, collector: Collector) -> None:
        points = self._points(queries)
        is_missing = np.isnan(points)
        columns = np.argsort(is_missing, axis=1, kind="stable").astype(np.uint32)
        peaks = np.fmax.reduce(np.abs(points), axis=1, initial=0).astype(np.float64)
        errors = 2 * COORDINATE_ERROR * peaks + MIN_LENGTH
        present, limits = (~is_missing).sum(axis=1), np.empty(len(queries), np.float32)
        prepared = Points(points, columns, present, errors, limits)
        _scan(self._panels, self._scale, self._verifier, queries, prepared, collector)
