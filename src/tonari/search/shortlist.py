"""Shortlists: the rows that passed a screen and await the one distance.

An entry is one int64: the screen's 32-bit key above the row's slot. Entries are thus distinct, and
sort by key. Putting off the one distance until the k best keys are known saves most of its calls.
"""

from typing import Any

import numpy as np

from tonari._numba.jit import helper, inline, int32, int64
from tonari._numba.vectors import lane_max, lane_min, load, splat, store, where
from tonari._utils.arrays import Array, Scratch

LANES = 16
# Up to this many entries are sorted outright, by counting; that is quadratic, but has no branches.
MAX_RANKED = 32
SPARE_SIZE = 2 * MAX_RANKED

_ENTRIES = Scratch()


def new_shortlists(queries: int, capacity: int) -> tuple[Array, Array]:
    """A shortlist for each query, until this thread's next call, and room for `kth_key`."""
    return _ENTRIES.empty((queries, capacity + LANES), np.int64), np.empty(SPARE_SIZE, np.int64)


@inline
def entry(key: int, slot: int) -> int:
    """Pack a key and a slot into one entry."""
    return int64(key) << 32 | slot


@inline
def key_of(packed: int) -> int:
    return packed >> 32


@inline
def slot_of(packed: int) -> int:
    return packed & 0xFFFFFFFF


@inline
def _sort_few(entries: Array, spare: Array, start: int, stop: int) -> None:
    for group in range(start, stop, LANES):
        values, ranks = load(entries, group, LANES), splat(start, LANES)
        for other in range(start, stop):
            ranks = where(values > entries[other], ranks + 1, ranks)
        store(spare, group - start, values)
        store(spare, MAX_RANKED + group - start, ranks)
    for at in range(stop - start):
        entries[spare[MAX_RANKED + at]] = spare[at]


@inline
def kth_least(values: Array, k: int) -> Any:
    """The k-th least of the first MAX_RANKED `values`: the largest with fewer than k below it."""
    lanes, below = load(values, 0, MAX_RANKED), splat(int32(0), MAX_RANKED)
    for other in range(MAX_RANKED):
        below = where(lanes > values[other], below + 1, below)
    return lane_max(where(below < k, lanes, lane_min(lanes)))


@helper
def kth_key(entries: Array, spare: Array, count: int, k: int) -> int:
    """Move the k smallest of `count` entries to the front, and return the largest key of those."""
    start, stop = int64(0), count
    while stop - start > MAX_RANKED:
        quarter = (stop - start) // 4
        a, b, c = entries[start + quarter], entries[start + 2 * quarter], entries[stop - quarter]
        pivot = max(min(a, b), min(max(a, b), c))
        low = np.uint64(start)  # Numba tests a signed index for being negative at each use
        for at in range(low, np.uint64(stop)):
            value = entries[at]
            entries[at] = entries[low]
            entries[low] = value
            low += np.uint64(value <= pivot)
        cut = int64(low)
        start, stop = (start, cut) if cut >= k else (cut, stop)
    _sort_few(entries, spare, start, stop)
    return key_of(entries[k - 1])


@inline
def keep_within(entries: Array, kept: int, start: int, stop: int, limit: int) -> int:
    """Keep the first `kept`, and those from `start` with keys up to `limit`. Returns the count."""
    place = np.uint64(kept)
    for packed in entries[start:stop]:
        entries[place] = packed
        place += np.uint64(key_of(packed) <= limit)
    return int64(place)
