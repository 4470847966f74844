"""Sparse rows: sums over each query's own columns screen all rows, and nothing is made dense."""

import math
import sys
from typing import NamedTuple

import numpy as np
import scipy.sparse

from tonari.arrays import Array
from tonari.search.algorithms.protocol import Algorithm
from tonari.search.checks import Table
from tonari.search.collector import EXAMINED, VERIFIED, Collector, offer, worst
from tonari.search.distances import cosine_from_sums
from tonari.search.intrinsics import DISTANCE_LANES, is_set, lane_sum, load, splat, store
from tonari.search.jit import helper, inline, int64, kernel
from tonari.search.metrics import Metric
from tonari.search.rows import Rows
from tonari.search.workers import Workers

METRICS = ("euclidean", "sqeuclidean", "cosine", "manhattan")
EUCLIDEAN, SQEUCLIDEAN, COSINE, MANHATTAN = range(len(METRICS))
UNDERFLOW = 1e-300


class Compressed(NamedTuple):
    """CSR or CSC: line i has `values[starts[i]:starts[i + 1]]` at those `positions`, rising."""

    starts: Array  # int64
    positions: Array  # uint32
    values: Array  # float64


def _compressed(matrix: Table) -> Compressed:
    positions = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
    return Compressed(matrix.indptr.astype(np.int64), positions, matrix.data)


@helper
def _sparse_distance(
    kind: int, queries: Compressed, query: int, rows: Compressed, row: int, lanes: Array
) -> float:
    """The one distance, bit for bit: a column that both rows lack would add nothing to its lane."""
    store(lanes, 0, splat(0.0, 24))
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
            lanes[0, lane] += abs(a - b) if kind == MANHATTAN else (a - b) * (a - b)
    total = float(lane_sum(load(lanes, 0, DISTANCE_LANES)))
    if kind == COSINE:
        aa, bb = (
            lane_sum(load(lanes[1], 0, DISTANCE_LANES)),
            lane_sum(load(lanes[2], 0, DISTANCE_LANES)),
        )
        return cosine_from_sums(total, aa, bb)
    return math.sqrt(total) if kind == EUCLIDEAN else total


@inline
def _sum_overlaps(
    kind: int, queries: Compressed, query: int, places: Array, columns: Compressed, overlaps: Array
) -> None:
    """Per row, over shared columns: the sum of products, or of what both values have in common."""
    for row in range(len(overlaps)):
        overlaps[row] = -0.0  # any sum but an empty one turns this into something else
    for at in range(queries.starts[query], queries.starts[query + 1]):
        place = places[at]
        if place < 0:
            continue
        a, start, stop = queries.values[at], columns.starts[place], columns.starts[place + 1]
        rows, values = columns.positions[start:stop], columns.values[start:stop]
        if kind == MANHATTAN:
            for i in range(len(rows)):
                overlaps[rows[i]] += (abs(a) + abs(values[i]) - abs(a - values[i])) / 2
        else:
            for i in range(len(rows)):
                overlaps[rows[i]] += a * values[i]


@inline
def _limit(kind: int, collector: Collector, query: int, error: float) -> float:
    limit = worst(collector, query) * (1 + error)
    return (limit * limit if kind == EUCLIDEAN else limit) + UNDERFLOW


@kernel
def _search(
    kind: int,
    rows: Compressed,
    columns: Compressed,
    row_sizes: Array,
    queries: Compressed,
    places: Array,
    query_sizes: Array,
    error: float,
    collector: Collector,
    overlaps: Array,
    lanes: Array,
) -> None:
    for query in range(len(query_sizes)):
        _sum_overlaps(kind, queries, query, places, columns, overlaps)
        size, limit = query_sizes[query], _limit(kind, collector, query, error)
        for row in range(len(overlaps)):
            overlap = overlaps[row]
            if kind == COSINE:
                bound = 1 - error - overlap * size * row_sizes[row]
            else:
                bound = (size + row_sizes[row]) * (1 - error) - 2 * overlap
            if bound > limit:
                continue
            if is_set(collector.stop):
                return
            if kind == COSINE and overlap == 0.0 and math.copysign(1.0, overlap) < 0:
                found = 1.0  # no column in common: such ties would otherwise all be verified
            else:
                found = _sparse_distance(kind, queries, query, rows, row, lanes)
                collector.work[VERIFIED] += 1
            offer(collector, query, found, row)
            limit = _limit(kind, collector, query, error)
        collector.work[EXAMINED] += len(overlaps)


class Inverted(Algorithm):
    block_size = 64

    def __init__(self, rows: Rows, workers: Workers) -> None:
        matrix = rows.values
        self._kind = METRICS.index(rows.metric.name)
        self._rows, self._sizes = _compressed(matrix), self._sizes_of(matrix)
        self._longest = int(np.diff(matrix.indptr).max())
        # Hashed text can have a billion columns, so only those in use get a list.
        if rows.columns > matrix.nnz:
            used, places = np.unique(matrix.indices, return_inverse=True)
        else:
            used, places = np.arange(rows.columns), matrix.indices
        self._used = np.append(used, rows.columns)  # so that every column has a place to be sought
        shape = rows.count, len(self._used)
        narrowed = scipy.sparse.csr_matrix((matrix.data, places, matrix.indptr), shape)
        self._columns = _compressed(narrowed.tocsc())

    @staticmethod
    def serves(metric: Metric) -> bool:
        return metric.name in METRICS

    def _sizes_of(self, matrix: Table) -> Array:
        """Per row: the 1-norm, the squared 2-norm, or for cosine 1 / the 2-norm."""
        terms = np.abs(matrix.data) if self._kind == MANHATTAN else matrix.data**2
        owners = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
        sizes = np.bincount(owners, terms, minlength=matrix.shape[0]).astype(np.float64)
        if self._kind == COSINE:
            np.divide(1, np.sqrt(sizes), out=sizes, where=sizes > 0)
        return sizes

    def search(self, queries: Table, collector: Collector) -> None:
        places = np.searchsorted(self._used, queries.indices)
        places[self._used[places] != queries.indices] = -1
        terms = self._longest + int(np.diff(queries.indptr).max())
        error = 4 * (terms + 16) * sys.float_info.epsilon
        stored = self._rows, self._columns, self._sizes
        asked = _compressed(queries), places, self._sizes_of(queries)
        scratch = np.empty(len(self._sizes)), np.empty((3, DISTANCE_LANES))
        _search(self._kind, *stored, *asked, error, collector, *scratch)
