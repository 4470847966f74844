"""`Blas` for sparse rows, whose products SciPy sums."""

import math
from collections.abc import Iterator

import numpy as np

from tonari._utils.arrays import Array, Table
from tonari._utils.workers import PIECE_VALUES, spans
from tonari.search import costs
from tonari.search.algorithms.blas import MAX_VALUES, Blas
from tonari.search.metrics.geometry import UNIT
from tonari.search.metrics.in_numpy import sparse_pairs_in_lanes


class SparseBlas(Blas):
    """Rows are not centred, which would fill them."""

    _tries_float32 = False  # its margin grows with the columns

    def _estimate(self, queries: int, verified: float) -> float:
        rows = self._rows
        if max(rows.values.nnz, rows.columns) > MAX_VALUES:
            return math.inf
        return costs.sparse_blas_seconds(
            rows.count, rows.columns, rows.values.nnz, queries, verified
        )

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
        longest = 1 + sum(int(np.diff(each.indptr).max()) for each in (queries, values))
        for span in spans(len(rows), max(1, PIECE_VALUES // longest)):
            yield sparse_pairs_in_lanes(queries[asking[span]], values[rows[span]])
