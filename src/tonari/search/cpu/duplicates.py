"""Searches each distinct row once. No bound tells duplicates apart, so all would be verified."""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tonari._numba.handover import Handover
from tonari._numba.jit import inline, int64, kernel
from tonari._numba.scalars import prefetch
from tonari._utils.arrays import Array, sample_of
from tonari._utils.workers import THREAD_VALUES, Workers, spans
from tonari.search.collector import Collector, offer, worst
from tonari.search.engine import Ranges

MIN_ROWS = 2048
# Among 4√n rows, this many repeats mean that a typical row has about two or more duplicates.
MIN_REPEATS = 16
# The distinct rows are a second copy of the data; past this size they must be much fewer.
SPARE_BYTES = 1 << 27
SORTING_SECONDS = 1e-6  # for each row
DIGESTS = 1 << 32
LOOKUP_VALUES = 16  # finding a row's digest takes as long as a pass over so many values
ROWS_AHEAD = 16
GLANCED_COLUMNS = 16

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
def _digest(words: Array, multipliers: Array, digests: Array) -> None:
    for row in range(len(words)):
        total = np.uint64(0)
        for j in range(words.shape[1]):
            total += np.uint64(words[row, j]) * multipliers[j]
        digests[row] = total >> np.uint64(32)


@kernel
def _find_firsts(words: Array, digests: Array, members: Array, table: Array, firsts: Array) -> None:
    """For each of the `members`, find the first of them that equals it."""
    mask, last = len(table) - 1, len(members) - 1
    for number, row in enumerate(members):
        prefetch(table, digests[members[min(number + ROWS_AHEAD, last)]] & mask)
        at = digests[row] & mask
        while table[at] >= 0 and not _are_equal(words[table[at]], words[row]):
            at = (at + 1) & mask
        if table[at] < 0:
            table[at] = row
        firsts[row] = table[at]


@kernel
def _number_in_order(groups: Array) -> None:
    """Replace each row's first equal with that one's number among the distinct rows."""
    distinct = 0
    for row, first in enumerate(groups):
        groups[row] = distinct
        groups[row] = groups[first]
        distinct += first == row


@kernel
def _gather(groups: Array, places: Array, rows: Array) -> None:
    for row in range(len(groups)):
        rows[places[groups[row]]] = row
        places[groups[row]] += 1


@functools.cache
def _multipliers(count: int) -> Array:
    return np.random.default_rng(0).integers(2**64, size=count, dtype=np.uint64)


def _number_by_hashing(words: Array, groups: Array, threads: int) -> None:
    """Equal rows have one digest, so each thread takes the rows of a range of digests."""
    count, columns = words.shape
    digests, multipliers = np.empty(count, np.uint32), _multipliers(columns)
    ranges = threads if count * (columns + LOOKUP_VALUES) >= THREAD_VALUES else 1
    workers = Workers(ranges)

    def find_firsts(own: slice) -> None:
        members = np.flatnonzero((own.start <= digests) & (digests <= own.stop - 1))
        table = np.full(2 << len(members).bit_length(), -1, np.int32)
        _find_firsts(words, digests, members, table, groups)

    workers.each_piece(lambda span: _digest(words[span], multipliers, digests[span]), *words.shape)
    workers.share(find_firsts, spans(DIGESTS, -(-DIGESTS // ranges)))
    _number_in_order(groups)


def group_equal_rows(values: Array, threads: int = 1) -> tuple[Array, int]:
    """Return the index of each row among the distinct rows, and how many of those there are.

    They are numbered in order of first appearance.
    """
    words = values.view(np.uint32) if values.itemsize >= 4 else values
    groups = np.empty(len(values), np.int32)
    by_hashing = functools.partial(_number_by_hashing, words, groups, threads)
    if not _HANDOVER.ran(by_hashing, lambda: 1e-3 + SORTING_SECONDS * len(values)):
        whole_rows = np.ascontiguousarray(words).view(f"V{words.itemsize * words.shape[1]}").ravel()
        _, firsts, numbers = np.unique(whole_rows, return_index=True, return_inverse=True)
        groups[:] = firsts.argsort().argsort()[numbers]
    return groups, int(groups.max(initial=-1)) + 1


def _often_repeat(values: Array, threads: int) -> bool:
    """Judge from a sample. If a few of its columns tell wide rows apart, no more are read."""
    picks, middle = sample_of(len(values), 4 * math.isqrt(len(values))), values.shape[1] // 2

    def has_repeats(sample: Array) -> bool:
        return len(sample) - group_equal_rows(sample, threads)[1] >= MIN_REPEATS

    glanced = slice(middle, middle + GLANCED_COLUMNS)
    if middle > 2 * GLANCED_COLUMNS and not has_repeats(values[picks, glanced]):
        return False
    return has_repeats(values.take(picks, axis=0))


def find_duplicates(values: Array, threads: int = 1) -> Duplicates | None:
    """Group equal rows, if a sample shows that enough of them repeat to make it worth while."""
    if len(values) < MIN_ROWS or not _often_repeat(values, threads):
        return None
    groups, distinct = group_equal_rows(values, threads)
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
