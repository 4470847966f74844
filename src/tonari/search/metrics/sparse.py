"""The one distance, between sparse rows."""

import math
import sys
from typing import NamedTuple

import numpy as np

from tonari._numba.jit import helper, int64
from tonari._numba.vectors import DISTANCE_LANES, lane_sum, load, splat, store
from tonari._utils.arrays import Array, Table
from tonari.search.metrics.lanes import UPSCALE, cosine_from_sums
from tonari.search.metrics.metric import MIN_NORMAL, MIN_POSITIVE

METRICS = ("euclidean", "sqeuclidean", "cosine", "manhattan")
EUCLIDEAN, SQEUCLIDEAN, COSINE, MANHATTAN = range(len(METRICS))


class Compressed(NamedTuple):
    """A CSR or CSC matrix, as kernels take it.

    Line i has `values[starts[i]:starts[i + 1]]` at those `positions`, which rise.
    """

    starts: Array  # int64
    positions: Array  # uint32
    values: Array  # float64, but for a screen's own


class SparseRows(NamedTuple):
    """The training rows, or a block of queries, with what the screen needs of them."""

    matrix: Compressed
    indices: Array  # uint32: for each stored value, its column's index among the used ones
    sizes: Array  # per row: the 1-norm, the squared 2-norm, or for cosine 1 / the 2-norm


def compressed(matrix: Table) -> Compressed:
    """View a CSR or CSC matrix as the arrays that kernels read."""
    positions = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
    return Compressed(matrix.indptr.astype(np.int64), positions, matrix.data)


@helper
def _sum_terms(
    kind: int,
    queries: Compressed,
    query: int,
    rows: Compressed,
    row: int,
    lanes: Array,
    scale: float,
) -> float:
    """Add each stored value's term into its column's lane, and return the sum of `lanes[0]`."""
    for sums in range(len(lanes)):
        store(lanes[sums], 0, splat(0.0, DISTANCE_LANES))
    i, j = queries.starts[query], rows.starts[row]
    query_stop, row_stop = queries.starts[query + 1], rows.starts[row + 1]
    while i < query_stop or j < row_stop:
        query_column = int64(queries.positions[i]) if i < query_stop else sys.maxsize
        row_column = int64(rows.positions[j]) if j < row_stop else sys.maxsize
        a = queries.values[i] if query_column <= row_column else 0.0
        b = rows.values[j] if row_column <= query_column else 0.0
        i, j = i + (query_column <= row_column), j + (row_column <= query_column)
        lane = min(query_column, row_column) % DISTANCE_LANES
        if kind == COSINE:
            lanes[0, lane] += a * b
            lanes[1, lane] += a * a
            lanes[2, lane] += b * b
        else:
            gap = (a - b) * scale
            lanes[0, lane] += abs(gap) if kind == MANHATTAN else gap * gap
    return float(lane_sum(load(lanes, 0, DISTANCE_LANES)))


@helper
def sparse_distance(
    kind: int, queries: Compressed, query: int, rows: Compressed, row: int, lanes: Array
) -> float:
    """The distance of two sparse rows, with the bits of the dense one: zeros add nothing."""
    total = _sum_terms(kind, queries, query, rows, row, lanes, 1.0)
    if kind == COSINE:
        aa = lane_sum(load(lanes[1], 0, DISTANCE_LANES))
        bb = lane_sum(load(lanes[2], 0, DISTANCE_LANES))
        return cosine_from_sums(total, aa, bb)
    if total < MIN_NORMAL and kind != MANHATTAN:
        upscaled = _sum_terms(kind, queries, query, rows, row, lanes, UPSCALE)
        if kind == EUCLIDEAN:
            return math.sqrt(upscaled) / UPSCALE
        return max(total, MIN_POSITIVE) if upscaled > 0.0 else 0.0
    return math.sqrt(total) if kind == EUCLIDEAN else total
