"""Brute force with nothing to compile: BLAS screens in float64, and NumPy verifies."""

import functools
import math
from collections.abc import Iterator

import numpy as np

from tonari._numba.vectors import DISTANCE_LANES
from tonari._utils.arrays import Array, Table, sample_of
from tonari._utils.blas_threads import one_blas_thread
from tonari._utils.workers import PIECE_VALUES, Workers, spans
from tonari.search import costs
from tonari.search.algorithms.protocol import Algorithm
from tonari.search.collector import EXAMINED, VERIFIED, Collector
from tonari.search.metrics.geometry import ROOT, UNIT
from tonari.search.metrics.in_numpy import in_lanes
from tonari.search.metrics.metric import EPSILON, Metric
from tonari.search.rows import Rows

MAX_VALUES = 1 << 23  # of the rows, of which it keeps two copies
MAX_BLOCK_PAIRS, MAX_BLOCK_QUERIES = 1 << 19, 64
UNDERFLOW = 1e-300  # far more than a sum of squares loses near zero
TRIAL_QUERIES = 8


class Blas(Algorithm):
    """Finds the k nearest rows, for work that is too small to repay compiling. It has no radius."""

    def __init__(self, rows: Rows, workers: Workers) -> None:
        assert rows.metric.embedding is not None
        self._rows, self._embedding = rows, rows.metric.embedding
        self.block_size = max(1, min(MAX_BLOCK_PAIRS // rows.count, MAX_BLOCK_QUERIES))

    @staticmethod
    def serves(metric: Metric) -> bool:
        return metric.in_numpy is not None

    def seconds(self, queries: Table, k: int, limit: float) -> float:
        """Estimate the time of a search by a trial, or give infinity if it must pass `limit`."""
        count = queries.shape[0]
        if self._estimate(count, k) > limit:
            return math.inf
        tried = self._rows.as_queries(queries[sample_of(count, TRIAL_QUERIES)])
        return self._estimate(count, self._screened(tried, k)[0].sum(axis=1).mean())

    def _estimate(self, queries: int, verified: float) -> float:
        count, columns = self._rows.count, self._rows.columns
        if count * max(columns, DISTANCE_LANES) > MAX_VALUES:
            return math.inf
        return costs.blas_seconds(count, columns, queries, verified)

    def _squares(self, points: Table) -> Array:
        return np.asarray(np.einsum("ij,ij->i", points, points))

    def _products(self, points: Table, row_points: Table) -> Array:
        with one_blas_thread():
            return np.asarray(points @ row_points.T)

    def _points(self, rows: Table) -> Table:
        points = rows.astype(np.float64)
        if self._embedding.row_scaling != UNIT:
            points -= self._rows.values[0]
            return points
        lengths = np.sqrt(self._squares(points))[:, None]
        points /= np.where(lengths > 0, lengths, 1)
        return points

    @functools.cached_property
    def _row_points(self) -> tuple[Table, Array]:
        points = self._points(self._rows.values)
        return points, self._least_squares(points)

    def _least_squares(self, points: Table) -> Array:
        """Squared lengths, less all that rounding can add to a squared distance."""
        error = 8 * (self._rows.columns + 8) * EPSILON
        return np.asarray(self._squares(points) * (1 - error) - UNDERFLOW)

    @functools.cached_property
    def _rows_in_lanes(self) -> Array:
        return in_lanes(self._rows.values)

    def _in_lanes(
        self, queries: Table, asking: Array, rows: Array
    ) -> Iterator[tuple[Array, Array]]:
        """The float64 values of `queries[asking]` and of those `rows`, some pairs at a time."""
        queries = in_lanes(queries)
        for span in spans(len(rows), max(1, PIECE_VALUES // (2 * queries[:, 0].size))):
            values = self._rows_in_lanes.take(rows[span], axis=1).astype(np.float64, copy=False)
            yield queries.take(asking[span], axis=1), values

    def _distances(self, queries: Table, pairs: Array) -> Array:
        """The one distance of `pairs`, which are flat positions in a table of (queries, rows)."""
        function = self._rows.metric.in_numpy
        assert function is not None
        pieces = self._in_lanes(queries, *np.divmod(pairs, self._rows.count))
        return np.concatenate([np.empty(0), *(function(*piece) for piece in pieces)])

    def _screened(self, queries: Table, k: int) -> tuple[Array, Array]:
        """Which rows may be as near as the k that seem nearest, and the distances of those k.

        Both are (queries, rows). Where no distance is measured yet, it is -inf.
        """
        shape = queries.shape[0], self._rows.count
        if self._embedding.p != 2:
            return np.ones(shape, bool), np.full(shape, -np.inf)
        points, (row_points, row_squares) = self._points(queries), self._row_points
        bounds = self._products(-2 * points, row_points)
        bounds += row_squares
        bounds += self._least_squares(points)[:, None]
        nearest = np.argpartition(bounds, k - 1, axis=1)[:, :k]
        nearest = (nearest + np.arange(0, bounds.size, shape[1])[:, None]).ravel()
        distances = self._distances(queries, nearest)
        assert self._rows.metric.rounding is not None
        curve, pad, relative = self._rows.metric.rounding
        lengths = distances.reshape(-1, k).max(axis=1, keepdims=True) + pad
        squares = lengths if curve == ROOT else lengths**2
        is_passing = bounds <= squares * (self._embedding.factor * (1 + relative)) ** 2
        bounds.fill(-np.inf)
        bounds.put(nearest, distances)
        return is_passing, bounds

    def search(self, queries: Table, collector: Collector) -> None:
        count, k = collector.rows.shape
        is_passing, measured = self._screened(queries, k)
        distances = measured.take(pairs := np.flatnonzero(is_passing))
        is_new = distances == -np.inf
        distances[is_new] = self._distances(queries, pairs[is_new])
        starts = pairs.searchsorted(np.arange(count + 1) * self._rows.count)
        sizes = np.diff(starts)[:, None]
        table = np.full((count, sizes.max()), np.nan)
        table[np.arange(table.shape[1]) < sizes] = distances
        # Stable, so that equal distances stay in row order, and the padding comes last.
        kept = starts[:-1, None] + table.argsort(axis=1, kind="stable")[:, :k]
        collector.distances[:], collector.rows[:] = distances[kept], pairs[kept] % self._rows.count
        collector.counts[:] = k
        collector.work[[EXAMINED, VERIFIED]] += count * self._rows.count, len(pairs)
