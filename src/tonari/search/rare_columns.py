"""Cosine search of many sparse rows, which follows only the lists of a query's rare columns.

Common columns have long lists and, in text, little weight. All that they could add to a row's
cosine is the query's norm in them times the row's, so most rows are ruled out unvisited.
"""

import math
from typing import NamedTuple

import numpy as np

from tonari._numba.jit import helper, inline, int64, kernel
from tonari._numba.scalars import is_set, lowest_bit
from tonari._numba.vectors import DISTANCE_LANES, bits, load, splat, store
from tonari._utils.arrays import Array, aligned_empty
from tonari.search.collector import EXAMINED, VERIFIED, Collector, new_collector, offer, worst
from tonari.search.column_lists import ROW_LANES, Lists
from tonari.search.metrics.sparse import COSINE, Compressed, SparseRows, sparse_distance

SEED_ENTRIES = 1 / 8  # for each row: lists are followed this far before the first rows are verified
SEEDS_PER_NEIGHBOR = 2
# Lists are skipped once the query's norm in them is below this much of the cosine to beat.
SKIPPED_NORM = 0.8
FLOAT32_EPSILON = 2.0**-23


class Terms(NamedTuple):
    """The stored values of some queries at unit length, each query's rarest column first."""

    columns: Array
    values: Array  # float32
    rests: Array  # the query's norm in this column and those after it


def terms_of(queries: SparseRows, lengths: Array) -> Terms:
    """`lengths` has, for each stored value, that of its column's list."""
    starts = queries.matrix.starts
    owners = np.repeat(np.arange(len(queries.sizes)), np.diff(starts))
    order = np.lexsort((lengths, owners))
    values = queries.matrix.values[order] * queries.sizes[owners]
    squares = np.zeros((len(queries.sizes), np.diff(starts).max()))
    places = owners, starts[owners + 1] - 1 - np.arange(len(owners))
    squares[places] = np.square(values)
    rests = np.sqrt(squares.cumsum(axis=1)[places])
    return Terms(queries.indices[order], values.astype(np.float32), rests)


@helper
def _follow(columns: Compressed, column: int, value: float, sums: Array) -> int:
    """Add one column's products to the sums of the rows that use it, and count those rows."""
    start, stop = columns.starts[column], columns.starts[column + 1]
    rows, values = columns.positions[start:stop], columns.values[start:stop]
    for i in range(len(rows)):
        sums[rows[i]] += value * values[i]
    return len(rows)


@inline
def _choose_seeds(sums: Array, seeds: Collector, query: int) -> None:
    """Collect the rows with the largest sums above zero."""
    least = np.float32(0)
    for first in range(0, len(sums), ROW_LANES):
        passed = bits(load(sums, first, ROW_LANES) > least)
        while passed:
            row = first + lowest_bit(passed)
            passed &= passed - 1
            offer(seeds, query, -np.float64(sums[row]), row)
            least = np.float32(max(0.0, -worst(seeds, query)))


@inline
def _cosine(rows: SparseRows, row: int, table: Array) -> float:
    """A row's cosine, rounded in any way, with the unit query that `table` spells out."""
    start, stop = rows.matrix.starts[row], rows.matrix.starts[row + 1]
    indices, values, total = rows.indices[start:stop], rows.matrix.values[start:stop], 0.0
    for i in range(len(indices)):
        total += table[indices[i]] * values[i]
    return float(total * rows.sizes[row])


@helper
def _verify(
    rows: SparseRows, row: int, queries: SparseRows, query: int, collector: Collector, lanes: Array
) -> None:
    collector.work[VERIFIED] += 1
    found = sparse_distance(int64(COSINE), queries.matrix, query, rows.matrix, row, lanes)
    offer(collector, query, found, row)


@kernel
def _search(
    rows: SparseRows,
    lists: Lists,
    queries: SparseRows,
    terms: Terms,
    error: float,
    collector: Collector,
    seeds: Collector,
    sums: Array,
    table: Array,
    lanes: Array,
) -> None:
    """`sums` is all -0.0 between queries, and `table` all zero."""
    for query in range(len(queries.sizes)):
        start, stop = queries.matrix.starts[query], queries.matrix.starts[query + 1]
        for at in range(start, stop):
            table[terms.columns[at]] = terms.values[at]

        # The rarest columns point to some near rows, which set a cosine to beat.
        at, followed = start, 0
        while at < stop and followed < SEED_ENTRIES * len(sums):
            followed += _follow(lists.columns, terms.columns[at], terms.values[at], sums)
            at += 1
        _choose_seeds(sums, seeds, query)
        for row in seeds.rows[query, : seeds.counts[query]]:
            _verify(rows, row, queries, query, collector, lanes)
            sums[row] = np.nan  # so that it is not offered again
        least = 1.0 - worst(collector, query) - error

        while at < stop and terms.rests[at] >= SKIPPED_NORM * least:
            _follow(lists.columns, terms.columns[at], terms.values[at], sums)
            at += 1
        rest = np.float32(terms.rests[at] if at < stop else 0.0)
        norms = lists.norms[lists.tiers[terms.columns[at]] if at < stop else 0]

        for first in range(0, len(sums), ROW_LANES):
            bounds = load(sums, first, ROW_LANES) + load(norms, first, ROW_LANES) * rest
            passed = bits(bounds > np.float32(least))
            while passed:
                if is_set(collector.stop):
                    return
                row = first + lowest_bit(passed)
                passed &= passed - 1
                collector.work[EXAMINED] += 1
                if at == stop and sums[row] == 0.0 and math.copysign(1.0, sums[row]) < 0:
                    offer(collector, query, 1.0, row)  # no column in common
                elif _cosine(rows, row, table) >= least:
                    _verify(rows, row, queries, query, collector, lanes)
                least = 1.0 - worst(collector, query) - error
            store(sums, first, splat(np.float32(-0.0), ROW_LANES))

        for at in range(start, stop):
            table[terms.columns[at]] = 0


def search_rare_columns(
    rows: SparseRows, lists: Lists, queries: SparseRows, terms: Terms, most: int, into: Collector
) -> None:
    """Search a block of queries. A row and a query have at `most` so many values between them."""
    count, k = into.rows.shape
    seeds = new_collector(count, min(SEEDS_PER_NEIGHBOR * k, len(rows.sizes)), into.stop)
    sums = aligned_empty(lists.norms.shape[1:], np.float32)
    sums[:] = -0.0
    table, lanes = np.zeros(len(lists.tiers), np.float32), np.empty((3, DISTANCE_LANES))
    error = (most + 16) * FLOAT32_EPSILON
    _search(rows, lists, queries, terms, error, into, seeds, sums, table, lanes)
