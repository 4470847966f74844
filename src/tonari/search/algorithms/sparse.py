"""Screens sparse rows by their overlap with a query: a sum over the columns that both use.

Where queries use rare columns, each column's list of rows gives the overlaps. Where they share
common ones, as text does, one pass over the rows serves a whole vector of queries. Under cosine,
`rare_columns.py` can skip the common ones.
"""

import functools
import math
import sys
from typing import Any, NamedTuple

import numpy as np
import scipy

from tonari._numba.jit import inline, kernel
from tonari._numba.scalars import is_set, lowest_bit
from tonari._numba.vectors import DISTANCE_LANES, absolute, bits, load, splat
from tonari._utils.arrays import Array, Table, aligned_empty
from tonari._utils.lazy import Lazy
from tonari._utils.workers import Workers
from tonari.search import rare_columns
from tonari.search.algorithms.protocol import Algorithm
from tonari.search.collector import EXAMINED, VERIFIED, Collector, offer, worst
from tonari.search.column_lists import lists_of
from tonari.search.metrics.metric import Metric
from tonari.search.metrics.sparse import (
    COSINE,
    EUCLIDEAN,
    MANHATTAN,
    METRICS,
    Compressed,
    SparseRows,
    compressed,
    sparse_distance,
)
from tonari.search.rows import Rows

QUERY_LANES = 32
ROW_PASS_COST = 2.5  # per stored value, against following one entry of a column's list
MIN_SKIPPING_ROWS = 2000
TYPICAL_SKIPPED_NORM = 0.2
BLOCKS_BETWEEN_TRIALS = 16
UNDERFLOW = 1e-300


class Screen(NamedTuple):
    """The metric, and the rounding error that its bounds allow for."""

    kind: int
    error: float  # relative, of any of the sums


@inline
def _bound(screen: Screen, overlap: Any, query_size: Any, row_size: float) -> Any:
    """A lower bound on the distance (its square, if Euclidean). Overlaps may be a vector."""
    if screen.kind == COSINE:
        return overlap * query_size * -row_size + (1.0 - screen.error)
    return (query_size + row_size) * (1.0 - screen.error) - overlap * 2.0


@inline
def _limit(screen: Screen, collector: Collector, query: int) -> float:
    limit = worst(collector, query) * (1 + screen.error)
    return (limit * limit if screen.kind == EUCLIDEAN else limit) + UNDERFLOW


@inline
def _sum_overlaps(
    kind: int, queries: SparseRows, query: int, columns: Compressed, overlaps: Array
) -> None:
    """Set each row's overlap: the sum of products or, for Manhattan, of the values' common part."""
    for row in range(len(overlaps)):
        overlaps[row] = -0.0  # stays so only if every product is zero
    for at in range(queries.matrix.starts[query], queries.matrix.starts[query + 1]):
        a, column = queries.matrix.values[at], queries.indices[at]
        start, stop = columns.starts[column], columns.starts[column + 1]
        rows, values = columns.positions[start:stop], columns.values[start:stop]
        if kind == MANHATTAN:
            for i in range(len(rows)):
                overlaps[rows[i]] += (abs(a) + abs(values[i]) - abs(a - values[i])) * 0.5
        else:
            for i in range(len(rows)):
                overlaps[rows[i]] += a * values[i]


@kernel
def _search_by_column(
    screen: Screen,
    rows: SparseRows,
    columns: Compressed,
    queries: SparseRows,
    collector: Collector,
    overlaps: Array,
    lanes: Array,
) -> None:
    """Search one query at a time, visiting only the rows that use its columns."""
    for query in range(len(queries.sizes)):
        _sum_overlaps(screen.kind, queries, query, columns, overlaps)
        size, limit = queries.sizes[query], _limit(screen, collector, query)
        for row, overlap in enumerate(overlaps):
            if _bound(screen, overlap, size, rows.sizes[row]) > limit:
                continue
            if is_set(collector.stop):
                return
            if screen.kind == COSINE and overlap == 0.0 and math.copysign(1.0, overlap) < 0:
                found = 1.0  # no column in common: such ties would otherwise all be verified
            else:
                found = sparse_distance(screen.kind, queries.matrix, query, rows.matrix, row, lanes)
                collector.work[VERIFIED] += 1
            offer(collector, query, found, row)
            limit = _limit(screen, collector, query)


@kernel
def _search_by_row(
    screen: Screen,
    rows: SparseRows,
    queries: SparseRows,
    lines: Array,
    table: Array,
    sizes: Array,
    limits: Array,
    collector: Collector,
    lanes: Array,
) -> None:
    """Search a vector of queries in one pass over the rows.

    `table[lines[column]]` holds that column of every query, a query to a lane.
    """
    for query in range(len(queries.sizes)):
        sizes[query], limits[query] = queries.sizes[query], _limit(screen, collector, query)
    for row in range(len(rows.sizes)):
        start, stop = rows.matrix.starts[row], rows.matrix.starts[row + 1]
        indices, values = rows.indices[start:stop], rows.matrix.values[start:stop]
        overlaps = splat(0.0, QUERY_LANES)
        for i in range(len(indices)):
            a, b = load(table, lines[indices[i]] * QUERY_LANES, QUERY_LANES), values[i]
            if screen.kind == MANHATTAN:
                overlaps += (absolute(a) + abs(b) - absolute(a - b)) * 0.5
            else:
                overlaps += a * b
        bounds = _bound(screen, overlaps, load(sizes, 0, QUERY_LANES), rows.sizes[row])
        passed = bits(bounds <= load(limits, 0, QUERY_LANES))
        while passed:
            if is_set(collector.stop):
                return
            query = lowest_bit(passed)
            passed &= passed - 1
            found = sparse_distance(screen.kind, queries.matrix, query, rows.matrix, row, lanes)
            collector.work[VERIFIED] += 1
            offer(collector, query, found, row)
            limits[query] = _limit(screen, collector, query)


class Sparse(Algorithm):
    """Searches CSR rows, under the metrics of `metrics.sparse`."""

    block_size = QUERY_LANES

    def __init__(self, rows: Rows, workers: Workers) -> None:
        matrix, self._kind = rows.values, METRICS.index(rows.metric.name)
        # Hashed text can have a billion columns, so only those in use get an index.
        if rows.columns > matrix.nnz:
            used, indices = np.unique(matrix.indices, return_inverse=True)
        else:
            used, indices = np.arange(rows.columns), matrix.indices
        self._used = np.append(used, rows.columns)  # the last index is for all other columns
        shape = rows.count, len(self._used)
        narrowed = scipy.sparse.csr_matrix((matrix.data, indices, matrix.indptr), shape)
        self._rows = own = self._sparse_rows(matrix, indices)
        self._lengths = np.bincount(indices, minlength=shape[1])  # of each column's list
        self._columns = Lazy(lambda _: compressed(narrowed.tocsc()), workers)
        self._lists = Lazy(functools.partial(lists_of, own, shape[1]), workers)
        self._wait = 0  # blocks until skipping is tried again; a race changes only the speed
        self._longest = int(np.diff(matrix.indptr).max())

    @staticmethod
    def serves(metric: Metric) -> bool:
        return metric.name in METRICS

    def _sparse_rows(self, matrix: Table, indices: Array) -> SparseRows:
        terms = np.abs(matrix.data) if self._kind == MANHATTAN else matrix.data**2
        sizes, is_filled = np.zeros(matrix.shape[0]), np.diff(matrix.indptr) > 0
        sizes[is_filled] = np.add.reduceat(terms, matrix.indptr[:-1][is_filled])
        if self._kind == COSINE:
            np.divide(1, np.sqrt(sizes), out=sizes, where=sizes > 0)
        return SparseRows(
            compressed(matrix), indices.astype(np.int32, copy=False).view(np.uint32), sizes
        )

    def search(self, queries: Table, collector: Collector) -> None:
        rows, count, lengths = self._rows, queries.shape[0], np.diff(queries.indptr)
        indices = np.searchsorted(self._used, queries.indices)
        indices[self._used[indices] != queries.indices] = len(self._used) - 1
        asked, lanes = self._sparse_rows(queries, indices), np.empty((3, DISTANCE_LANES))
        terms = self._longest + int(lengths.max())
        screen = Screen(self._kind, 4 * (terms + 16) * sys.float_info.epsilon)
        listed, row_pass = self._lengths[indices], ROW_PASS_COST * len(rows.indices)
        self._wait -= 1
        if self._kind == COSINE and len(rows.sizes) >= MIN_SKIPPING_ROWS and self._wait < 0:
            by_rarity = rare_columns.terms_of(asked, listed)
            rare = by_rarity.columns[by_rarity.rests > TYPICAL_SKIPPED_NORM]
            if self._lengths[rare].sum() <= row_pass:
                lists = self._lists.get()
                rare_columns.search_rare_columns(rows, lists, asked, by_rarity, terms, collector)
                return
            self._wait = BLOCKS_BETWEEN_TRIALS
        collector.work[EXAMINED] += count * len(rows.sizes)
        if listed.sum() <= row_pass:
            overlaps = np.empty(len(rows.sizes))
            _search_by_column(screen, rows, self._columns.get(), asked, collector, overlaps, lanes)
            return
        distinct, line_of_value = np.unique(indices, return_inverse=True)
        lines = np.full(len(self._used), len(distinct), np.uint32)  # the last line stays zero
        lines[distinct] = np.arange(len(distinct))
        table = aligned_empty((len(distinct) + 1, QUERY_LANES), np.float64)
        table[:] = 0
        table[line_of_value, np.repeat(np.arange(count), lengths)] = queries.data
        sizes, limits = np.zeros(QUERY_LANES), np.full(QUERY_LANES, -np.inf)
        _search_by_row(screen, rows, asked, lines, table, sizes, limits, collector, lanes)
