"""Searches each distinct row once. No bound tells duplicates apart, so all would be verified."""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tonari._numba.handover import Handover
from tonari._numba.jit import inline, int64, kernel
from tonari._utils.arrays import Array, sample_of
from tonari.search.collector import Collector, offer, worst
from tonari.search.engine import Ranges

MIN_ROWS = 2048
# Among 4√n rows, this many repeats mean that a typical row has about two or more duplicates.
MIN_REPEATS = 16
# The distinct rows are a second copy of the data; past this size they must be much fewer.
SPARE_BYTES = 1 << 27
SORTING_SECONDS = 1e-6  # for each row

_HANDOVER = Handover()


class Duplicates(NamedTuple):
    """The rows that each distinct row stands for.

    Those of distinct row i are `rows[starts[i]:starts[i + 1]]`. Both rise with row number.
    """

    rows: Array
    starts: Array


@inline
def _are_equal(a: Array, b: Array) -> bool:
    for j in range(len(a)):  # noqa: SIM110 (kernels have no generators)
        if a[j] != b[j]:
            return False
    return True


@kernel
def _number_distinct(words: Array, multipliers: Array, table: Array, groups: Array) -> None:
    """Number equal rows alike, in order of first appearance."""
    distinct, mask = 0, len(table) - 1
    for row in range(len(words)):
        digest = np.uint64(0)
        for j in range(words.shape[1]):
            digest += np.uint64(words[row, j]) * multipliers[j]
        at = int64(digest >> np.uint64(32)) & mask
        while table[at] >= 0 and not _are_equal(words[table[at]], words[row]):
            at = (at + 1) & mask
        if table[at] < 0:
            table[at], groups[row] = row, distinct
            distinct += 1
        else:
            groups[row] = groups[table[at]]


@kernel
def _gather(groups: Array, places: Array, rows: Array) -> None:
    for row in range(len(groups)):
        rows[places[groups[row]]] = row
        places[groups[row]] += 1


@functools.cache
def _multipliers(count: int) -> Array:
    return np.random.default_rng(0).integers(2**64, size=count, dtype=np.uint64)


def group_equal_rows(values: Array) -> tuple[Array, int]:
    """Return the index of each row among the distinct rows, and how many of those there are."""
    words = values.view(np.uint32) if values.itemsize >= 4 else values
    groups = np.empty(len(values), np.int32)

    def by_hashing() -> None:
        table = np.full(2 << len(values).bit_length(), -1, np.int32)
        _number_distinct(words, _multipliers(words.shape[1]), table, groups)

    if not _HANDOVER.ran(by_hashing, lambda: 1e-3 + SORTING_SECONDS * len(values)):
        whole_rows = np.ascontiguousarray(words).view(f"V{words.itemsize * words.shape[1]}").ravel()
        _, firsts, numbers = np.unique(whole_rows, return_index=True, return_inverse=True)
        groups[:] = firsts.argsort().argsort()[numbers]
    return groups, int(groups.max(initial=-1)) + 1


def find_duplicates(values: Array) -> Duplicates | None:
    """Group equal rows, if a sample shows that enough of them repeat to make it worth while."""
    if len(values) < MIN_ROWS:
        return None
    sample = values.take(sample_of(len(values), 4 * math.isqrt(len(values))), axis=0)
    if len(sample) - group_equal_rows(sample)[1] < MIN_REPEATS:
        return None
    groups, distinct = group_equal_rows(values)
    if values.nbytes > SPARE_BYTES and distinct > 0.7 * len(values):
        return None
    starts = np.concatenate([[0], np.bincount(groups).cumsum()])
    rows = np.empty(len(values), np.int32)
    if not _HANDOVER.ran(lambda: _gather(groups, starts.copy(), rows), lambda: 1e-7 * len(rows)):
        rows[:] = groups.argsort(kind="stable")
    return Duplicates(rows, starts)


@kernel
def offer_duplicates(
    duplicates: Duplicates, distances: Array, groups: Array, collector: Collector
) -> None:
    """Offer the rows behind each query's k nearest distinct rows, which hold all that matter."""
    k = collector.rows.shape[1]
    for query in range(len(groups)):
        for at in range(groups.shape[1]):
            found, group = distances[query, at], groups[query, at]
            if found > worst(collector, query):
                break
            for row in duplicates.rows[duplicates.starts[group] : duplicates.starts[group + 1]][:k]:
                offer(collector, query, found, int64(row))


def _in_ranges(starts: Array, sizes: Array) -> Array:
    """The numbers of each range, one range after another."""
    return np.asarray(np.arange(sizes.sum()) + np.repeat(starts - (sizes.cumsum() - sizes), sizes))


def with_duplicates(
    duplicates: Duplicates, found: Ranges, max_pairs: int
) -> Iterator[tuple[slice, Ranges]]:
    """Put in the rows that distinct rows stand for, for spans of queries with about `max_pairs`."""
    counts = found.stops - found.starts
    places, edges = _in_ranges(found.starts, counts), np.append(0, counts.cumsum())
    groups, distances = found.indices[places], found.distances[places]
    firsts = duplicates.starts[groups]
    sizes = duplicates.starts[groups + 1] - firsts
    totals = np.append(0, sizes.cumsum())[edges]  # of the rows before each query's
    cuts = np.flatnonzero(np.diff(totals[:-1] // max_pairs)) + 1
    for first, last in itertools.pairwise([0, *cuts, len(counts)]):
        span, bounds = slice(edges[first], edges[last]), totals[first : last + 1] - totals[first]
        rows = duplicates.rows[_in_ranges(firsts[span], sizes[span])].astype(np.int64)
        repeated = distances[span].repeat(sizes[span])
        yield slice(first, last), Ranges(bounds[:-1], bounds[1:], repeated, rows)
