"""Brute force with nothing to compile: a matrix product screens, and NumPy verifies."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from tonari._numba.vectors import DISTANCE_LANES
from tonari._utils.arrays import Array, Table, sample_of, side_by_side
from tonari._utils.blas_threads import one_blas_thread
from tonari._utils.workers import PIECE_VALUES, Workers, spans
from tonari.search import costs
from tonari.search.algorithms.protocol import Algorithm
from tonari.search.collector import EXAMINED, VERIFIED, Collector
from tonari.search.metrics.geometry import ROOT, UNIT
from tonari.search.metrics.in_numpy import in_lanes
from tonari.search.metrics.metric import Metric
from tonari.search.rows import Rows

MAX_VALUES = 1 << 23  # of the rows, of which it keeps up to three copies
MAX_BLOCK_PAIRS, MAX_BLOCK_QUERIES = 1 << 20, 256
# Far more than a sum of squares loses near zero.
UNDERFLOW: dict[Any, float] = {np.float32: 1e-30, np.float64: 1e-300}
MAX_FLOAT32_SQUARE = 1e30
MIN_ROWS_PER_EXTRA = 200  # float32 saves the time to verify one row for each so many
TRIAL_QUERIES = 8


def _about_least(table: Array, k: int) -> Array:
    """The flat positions, rising, of about the k least values in each row.

    NumPy finds minima far faster than it partitions. So columns are dealt out to groups, and only
    the k groups with the least minima are partitioned. A few last columns are in no group.
    """
    count, columns = table.shape
    size = math.isqrt(columns // k)
    groups = columns // size
    minima = table[:, : size * groups].reshape(count, size, groups).min(axis=1)
    firsts = minima.argpartition(k - 1, axis=1)[:, :k] + columns * np.arange(count)[:, None]
    members = (firsts[:, None] + groups * np.arange(size)[:, None]).reshape(count, -1)
    least = table.take(members).argpartition(k - 1, axis=1)[:, :k]
    return np.sort(np.take_along_axis(members, least, axis=1), axis=1).ravel()


class Blas(Algorithm):
    """Finds the k nearest rows, for work that is too small to repay compiling. It has no radius.

    It screens in float32 until that lets too many rows through, and then in float64.
    """

    _tries_float32 = True  # a race changes only the speed

    def __init__(self, rows: Rows, workers: Workers) -> None:
        assert rows.metric.embedding is not None
        self._rows, self._embedding = rows, rows.metric.embedding
        self.block_size = max(1, min(MAX_BLOCK_PAIRS // rows.count, MAX_BLOCK_QUERIES))
        self._screens: dict[Any, Table] = {}

    @staticmethod
    def serves(metric: Metric) -> bool:
        return metric.in_numpy is not None

    def seconds(self, queries: Table, k: int, limit: float) -> float:
        """Estimate the time of a search by a trial, or give infinity if it must pass `limit`."""
        if self._estimate(queries, k) > limit:
            return math.inf
        tried = self._rows.as_queries(queries[sample_of(queries.shape[0], TRIAL_QUERIES)])
        with one_blas_thread():
            return self._estimate(queries, len(self._screened(tried, k)[0]) / tried.shape[0])

    def _estimate(self, queries: Table, verified: float) -> float:
        count, columns = self._rows.count, self._rows.columns
        if count * max(columns, DISTANCE_LANES) > MAX_VALUES:
            return math.inf
        return costs.blas_seconds(count, columns, queries.shape[0], verified)

    def _squares(self, points: Table) -> Array:
        return np.asarray(np.einsum("ij,ij->i", points, points))

    def _products(self, points: Table, row_points: Table) -> Array:
        return np.asarray(points @ row_points.T)

    def _points(self, rows: Table) -> Table:
        points = rows.astype(np.float64)
        if self._embedding.row_scaling != UNIT:
            points -= self._rows.values[0]
            return points
        lengths = np.sqrt(self._squares(points))[:, None]
        points /= np.where(lengths > 0, lengths, 1)
        return points

    def _lessened(self, squares: Array, precision: Any) -> Array:
        """Squared lengths, less all that rounding can add to a squared distance."""
        error = 8 * (self._rows.columns + 8) * float(np.finfo(precision).eps)
        return squares * (1 - error) - UNDERFLOW[precision]

    def _screen(self, precision: Any) -> Table | None:
        """The rows' points, and their lessened squares as a last column. None if they overflow."""
        if precision not in self._screens:
            squares = self._squares(points := self._points(self._rows.values))
            screen = side_by_side([points, self._lessened(squares, precision)[:, None]])
            fits = precision == np.float64 or squares.max() < MAX_FLOAT32_SQUARE
            self._screens[precision] = screen.astype(precision, copy=False) if fits else None
        return self._screens[precision]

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

    @np.errstate(under="ignore")
    def _distances(self, queries: Table, pairs: Array) -> Array:
        """The one distance of `pairs`, which are flat positions in a table of (queries, rows)."""
        function = self._rows.metric.in_numpy
        assert function is not None
        pieces = self._in_lanes(queries, *np.divmod(pairs, self._rows.count))
        return np.concatenate([np.empty(0), *(function(*piece) for piece in pieces)])

    def _squared_reach(self, distances: Array) -> Array:
        """The most that the squared distance of two points can be, by that of their rows."""
        assert self._rows.metric.rounding is not None
        curve, pad, relative = self._rows.metric.rounding
        squares = distances + pad if curve == ROOT else (distances + pad) ** 2
        return squares * (self._embedding.factor * (1 + relative)) ** 2

    @np.errstate(under="ignore")
    def _screened_in(self, precision: Any, queries: Table, k: int) -> tuple[Array, Array] | None:
        squares, screen = self._squares(points := self._points(queries)), self._screen(precision)
        if screen is None or (precision == np.float32 and squares.max() >= MAX_FLOAT32_SQUARE):
            return None
        factors = side_by_side([-2 * points, np.ones((len(squares), 1))]).astype(precision)
        bounds = self._products(factors, screen)
        measured = self._distances(queries, nearest := _about_least(bounds, k))
        limits = self._squared_reach(measured.reshape(-1, k).max(axis=1))
        limits -= self._lessened(squares, precision)
        # Rounding keeps order, so a bound that was within its limit still is.
        pairs = np.flatnonzero(bounds <= limits.astype(precision)[:, None])
        distances = np.full(len(pairs), -np.inf)
        distances[pairs.searchsorted(nearest)] = measured
        return pairs, distances

    def _screened(self, queries: Table, k: int) -> tuple[Array, Array]:
        """The pairs that may be as near as the k that seem nearest, in order, and their distances.

        Only those k are measured yet. The others have -inf.
        """
        count, rows = queries.shape[0], self._rows.count
        if self._embedding.p != 2:
            return np.arange(count * rows), np.full(count * rows, -np.inf)
        if self._tries_float32 and (found := self._screened_in(np.float32, queries, k)):
            if len(found[0]) <= count * (k + 1 + rows / MIN_ROWS_PER_EXTRA):
                return found
            self._tries_float32 = False
        found = self._screened_in(np.float64, queries, k)
        assert found is not None
        return found

    def search(self, queries: Table, collector: Collector) -> None:
        count, k = collector.rows.shape
        pairs, distances = self._screened(queries, k)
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
