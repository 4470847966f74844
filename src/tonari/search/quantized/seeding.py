"""Scans the first block of rows, for queries that have no limit yet.

With no limit, many rows would be listed and sifted only to be displaced. So all of this block's
keys are kept, and the least in each lane is found with no branch. Those are the keys of distinct
rows, so the k-th least of them is at least the true k-th key, and seldom much more. It sets the
limit under which the kept keys are then listed.
"""

from typing import NamedTuple

import numpy as np

from tonari._numba.jit import helper, inline, int64
from tonari._numba.scalars import is_set
from tonari._numba.tile import tile_keys
from tonari._numba.vectors import bits, load, minimum, store
from tonari._utils.arrays import Array, aligned_empty
from tonari.search import shortlist
from tonari.search.collector import EXAMINED, Collector
from tonari.search.metrics.verifier import Verifier
from tonari.search.quantized.panels import TILE_QUERIES, WORD_HEIGHT, Panels, height_for
from tonari.search.quantized.settling import (
    QueryState,
    Screen,
    likely_limit,
    list_passing,
    lower_limit,
    settle,
)

LANES = height_for(np.dtype(np.int64))  # divides the height of every kind of panel
CACHED_BYTES = 1 << 19  # for a block's panels and their keys
MIN_BLOCK_PANELS = 8


class SeedingRoom(NamedTuple):
    keys: Array  # (panels, TILE_QUERIES, height)
    least: Array  # of one query's keys, in each lane
    hits: Array  # (panels, 2): see `_find_passing`


def block_panels(panels: Panels) -> int:
    """The number of panels in a block whose keys can be kept."""
    each = panels.words[0].nbytes + TILE_QUERIES * panels.biases[0].nbytes
    return max(MIN_BLOCK_PANELS, CACHED_BYTES // int(each))


def new_seeding_room(block: Array, k: int, *, is_wanted: bool) -> SeedingRoom:
    """Allocate room for a block's words. No keys means no seeding."""
    groups = -(-2 * k // LANES)
    count = len(block) if is_wanted and groups <= len(block) else 0
    keys = aligned_empty((count, TILE_QUERIES, block.shape[2]), block.dtype)
    return SeedingRoom(keys, np.empty(groups * LANES, block.dtype), np.empty((count, 2), np.int64))


@inline
def _kth_least(keys: Array, member: int, least: Array, entries: Array, spare: Array, k: int) -> int:
    """Panels are dealt out to groups of lanes, so that there are at least 2k least keys."""
    groups = len(least) // LANES
    for group in range(groups):
        so_far = load(keys[group, member], 0, LANES)
        for panel in range(group, len(keys), groups):
            for lane in range(0, keys.shape[2], LANES):
                so_far = minimum(so_far, load(keys[panel, member], lane, LANES))
        store(least, group * LANES, so_far)
    if len(least) == shortlist.MAX_RANKED:
        return int64(shortlist.kth_least(least, k))
    for at in range(len(least)):
        entries[at] = shortlist.entry(least[at], at)
    return shortlist.kth_key(entries, spare, len(least), k)


@inline
def _find_passing(keys: Array, member: int, limit: int, hits: Array) -> int:
    """List the panels with keys within `limit`, and a bit for each such row. Returns how many."""
    count = 0
    for panel in range(len(keys)):
        passing = int64(0)
        for lane in range(0, WORD_HEIGHT, LANES):
            if lane < keys.shape[2]:
                passing |= bits(load(keys[panel, member], lane, LANES) <= limit) << lane
        hits[count, 0], hits[count, 1] = panel, passing
        count += passing != 0  # a branch here would be mispredicted for each neighbor
    return count


@helper
def scan_first_block(
    panels: Panels,
    span: tuple[int, int],
    order: Array,
    screen: Screen,
    verifier: Verifier,
    state: QueryState,
    collector: Collector,
    near: int,
    members: Array,
    room: SeedingRoom,
) -> None:
    """Scan a whole block, the panels in `span`, for the first `near` of the members."""
    (keys, least, hits), (start, stop) = room, span
    height, k, max_left = keys.shape[2], collector.rows.shape[1], state.room * 3 // 4
    rows = min(stop * height, len(verifier.row_bytes)) - start * height
    collector.work[EXAMINED] += near * rows
    for first in range(0, near, TILE_QUERIES):
        for at in range(stop - start):
            words, biases = panels.words[start + at], panels.biases[start + at]
            tile_keys(state.words, members[first:], words, biases, keys[at])
        for member in range(min(TILE_QUERIES, near - first)):
            query = members[first + member]
            kth = _kth_least(keys, member, least, state.entries[query], state.spare, k)
            lower_limit(state, query, likely_limit(screen, state.sizes[query], kth))
            for hit in range(_find_passing(keys, member, state.limits[query], hits)):
                at, passing = hits[hit, 0], hits[hit, 1]
                list_passing(state, query, keys[at, member], passing, (start + at) * height)
                if state.listed[query] > state.room:
                    settle(screen, order, verifier, state, collector, query, max_left)
                if state.listed[query] > state.room:  # it was given up, or the search was stopped
                    break
        if is_set(collector.stop):
            return
