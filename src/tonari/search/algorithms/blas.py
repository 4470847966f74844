"""Brute force with nothing to compile: BLAS screens in float64, and NumPy verifies."""

import functools
import math

import numpy as np

from tonari._utils.arrays import Array, sample_of
from tonari._utils.blas_threads import one_blas_thread
from tonari._utils.workers import PIECE_VALUES, Workers, spans
from tonari.search import costs
from tonari.search.algorithms.protocol import Algorithm
from tonari.search.collector import EXAMINED, VERIFIED, Collector
from tonari.search.metrics.geometry import ROOT, UNIT
from tonari.search.metrics.metric import EPSILON, Metric
from tonari.search.rows import Rows

MAX_VALUES = 1 << 23  # of the rows, of which it keeps a float64 copy
MAX_BLOCK_PAIRS = 1 << 19
UNDERFLOW = 1e-300  # far more than a sum of squares loses near zero
TRIAL_QUERIES = 8


class Blas(Algorithm):
    """Finds the k nearest rows, for work that is too small to repay compiling. It has no radius."""

    def __init__(self, rows: Rows, workers: Workers) -> None:
        assert rows.metric.embedding is not None
        self._rows, self._embedding = rows, rows.metric.embedding
        self.block_size = max(1, MAX_BLOCK_PAIRS // rows.count)

    @staticmethod
    def serves(metric: Metric) -> bool:
        return metric.in_numpy is not None

    def seconds(self, queries: Array, k: int, limit: float) -> float:
        """Estimate the time of a search by a trial, or give infinity if it must pass `limit`."""
        shape, count = (self._rows.count, self._rows.columns), len(queries)
        least = costs.blas_seconds(*shape, count, 2 * k)
        if least > limit or self._rows.values.size > MAX_VALUES:
            return math.inf
        tried = queries[sample_of(count, TRIAL_QUERIES)].astype(np.float64)
        return costs.blas_seconds(*shape, count, k + self._passing(tried, k).sum(axis=1).mean())

    def _points(self, rows: Array) -> Array:
        points = rows.astype(np.float64)
        if self._embedding.row_scaling != UNIT:
            points -= self._rows.values[0]
            return points
        lengths = np.sqrt(np.einsum("ij,ij->i", points, points))[:, None]
        points /= np.where(lengths > 0, lengths, 1)
        return points

    @functools.cached_property
    def _row_points(self) -> tuple[Array, Array]:
        points = self._points(self._rows.values)
        return points, self._least_squares(points)

    def _least_squares(self, points: Array) -> Array:
        """Squared lengths, less all that rounding can add to a squared distance."""
        error = 8 * (self._rows.columns + 8) * EPSILON
        return np.asarray(np.einsum("ij,ij->i", points, points) * (1 - error) - UNDERFLOW)

    def _distances(self, queries: Array, asking: Array, rows: Array) -> Array:
        """The one distance of each pair of a position in `queries` and a row number."""
        function, values = self._rows.metric.in_numpy, self._rows.values
        assert function is not None
        pieces = spans(len(rows), max(1, PIECE_VALUES // (4 * self._rows.columns)))
        return np.concatenate(
            [function(queries[asking[s]], values[rows[s]].astype(np.float64)) for s in pieces]
        )

    def _passing(self, queries: Array, k: int) -> Array:
        """Which rows may be as near as the k that seem nearest: (queries, rows)."""
        if self._embedding.p != 2:
            return np.ones((len(queries), self._rows.count), bool)
        points, (row_points, row_squares) = self._points(queries), self._row_points
        with one_blas_thread():
            bounds = (-2 * points) @ row_points.T
        bounds += row_squares
        bounds += self._least_squares(points)[:, None]
        nearest = np.argpartition(bounds, k - 1, axis=1)[:, :k].ravel()
        distances = self._distances(queries, np.arange(len(queries)).repeat(k), nearest)
        assert self._rows.metric.rounding is not None
        curve, pad, relative = self._rows.metric.rounding
        lengths = distances.reshape(-1, k).max(axis=1, keepdims=True) + pad
        squares = lengths if curve == ROOT else lengths**2
        return np.asarray(bounds <= squares * (self._embedding.factor * (1 + relative)) ** 2)

    def search(self, queries: Array, collector: Collector) -> None:
        count, k = collector.rows.shape
        asking, rows = np.divmod(np.flatnonzero(self._passing(queries, k)), self._rows.count)
        distances = self._distances(queries, asking, rows)
        order = np.lexsort((distances, asking))  # stable, so equal distances stay in row order
        kept = order[np.searchsorted(asking, np.arange(count))[:, None] + np.arange(k)]
        collector.distances[:], collector.rows[:] = distances[kept], rows[kept]
        collector.counts[:] = k
        collector.work[[EXAMINED, VERIFIED]] += count * self._rows.count, count * k + len(rows)
