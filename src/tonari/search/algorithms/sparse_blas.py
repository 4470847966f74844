"""`Blas` for sparse rows, whose products SciPy sums."""

import math
from collections.abc import Iterator

import numpy as np

from tonari._utils.arrays import Array, Table
from tonari._utils.workers import PIECE_VALUES
from tonari.search import costs
from tonari.search.algorithms.blas import MAX_VALUES, Blas
from tonari.search.metrics.geometry import UNIT
from tonari.search.metrics.in_numpy import sparse_pairs_in_lanes


def _pieces(lengths: Array) -> Iterator[slice]:
    """Runs of pairs that stay small when each is padded to the length of the longest."""
    start = 0
    while start < len(lengths):
        longest = np.maximum.accumulate(lengths[start:][: PIECE_VALUES // lengths[start]])
        fits = longest * np.arange(1, len(longest) + 1) <= PIECE_VALUES
        stop = start + max(1, int(fits.sum()))
        yield slice(start, stop)
        start = stop


class SparseBlas(Blas):
    """Rows are not centred, which would fill them."""

    _tries_float32 = False  # its margin grows with the columns

    def _estimate(self, queries: Table, verified: float) -> float:
        rows, count = self._rows.values, queries.shape[0]
        if max(rows.nnz, rows.shape[1]) > MAX_VALUES:
            return math.inf
        each = queries.size / count  # of a sparse matrix, `size` counts the stored values
        return costs.sparse_blas_seconds(rows.shape, rows.nnz, (count, each), verified)

    def _squares(self, points: Table) -> Array:
        return np.asarray(points.power(2) @ np.ones(points.shape[1]))

    def _products(self, points: Table, row_points: Table) -> Array:
        return np.asarray((row_points @ points.T).T.toarray(order="C"))

    def _points(self, rows: Table) -> Table:
        if self._embedding.row_scaling != UNIT:
            return rows
        lengths, points = np.sqrt(self._squares(rows)), rows.copy()
        points.data /= np.where(lengths > 0, lengths, 1).repeat(np.diff(rows.indptr))
        return points

    def _in_lanes(
        self, queries: Table, asking: Array, rows: Array
    ) -> Iterator[tuple[Array, Array]]:
        values = self._rows.values
        lengths = 1 + np.diff(queries.indptr)[asking] + np.diff(values.indptr)[rows]
        for span in _pieces(lengths):
            yield sparse_pairs_in_lanes(queries[asking[span]], values[rows[span]])
