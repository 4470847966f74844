"""Scans the first block of rows, for queries that have no limit yet.

With no limit, many rows would be listed and sifted only to be displaced. So all of this block's
keys are kept, and the least in each lane is found with no branch. Those are the keys of distinct
rows, so the k-th least of them is at least the true k-th key, and seldom much more. It sets the
limit under which the kept keys are then listed.
"""

from typing import NamedTuple

import numpy as np

from tonari._numba.jit import helper, inline, int64
from tonari._numba.scalars import is_set, lowest_bit
from tonari._numba.tile import tile_keys
from tonari._numba.vectors import bits, load, minimum, store
from tonari._utils.arrays import Array, aligned_empty
from tonari.search import shortlist
from tonari.search.collector import Collector
from tonari.search.metrics.verifier import Verifier
from tonari.search.quantized.panels import ABSENT, TILE_QUERIES, Panels
from tonari.search.quantized.settling import QueryState, Screen, likely_limit, lower_limit, settle

LANES = shortlist.MAX_RANKED
CACHED_BYTES = 1 << 19  # for a block's panels and their keys
MIN_BLOCK_PANELS = 8


class SeedingRoom(NamedTuple):
    keys: Array  # (TILE_QUERIES, slots), padded with ABSENT to whole LANES
    least: Array  # of one query's keys, in each lane
    hits: Array  # (slots / LANES, 2): see `_find_passing`


def block_panels(panels: Panels) -> int:
    """The number of panels in a block whose keys can be kept."""
    each = panels.words[0].nbytes + TILE_QUERIES * panels.biases[0].nbytes
    return max(MIN_BLOCK_PANELS, CACHED_BYTES // int(each))


def new_seeding_room(block: Array, k: int, *, is_wanted: bool) -> SeedingRoom:
    """Allocate room for a block's words. No hits means no seeding."""
    groups, slots = -(-2 * k // LANES), len(block) * block.shape[2]
    count = -(-slots // LANES) if is_wanted and groups * LANES <= slots else 0
    keys = aligned_empty((TILE_QUERIES, count * LANES), block.dtype)
    keys[:, slots:] = ABSENT
    return SeedingRoom(keys, np.empty(groups * LANES, block.dtype), np.empty((count, 2), np.int64))


@inline
def _kth_least(keys: Array, least: Array, entries: Array, spare: Array, k: int) -> int:
    """The keys are dealt out to groups of lanes, so that there are at least 2k least ones."""
    for group in range(0, len(least), LANES):
        so_far, at = load(keys, group, LANES), group + len(least)
        while at < len(keys):
            so_far, at = minimum(so_far, load(keys, at, LANES)), at + len(least)
        store(least, group, so_far)
    if len(least) == LANES:
        return int64(shortlist.kth_least(least, k))
    for at in range(len(least)):
        entries[at] = shortlist.entry(least[at], at)
    return shortlist.kth_key(entries, spare, len(least), k)


@inline
def _find_passing(keys: Array, limit: int, hits: Array) -> int:
    """List the slots at which LANES keys hold some within `limit`, and a bit for each of those."""
    count = np.uint64(0)  # Numba tests a signed index for being negative at each use
    for first in range(0, len(keys), LANES):
        passing = bits(load(keys, first, LANES) <= limit)
        hits[count, 0], hits[count, 1] = first, passing
        count += np.uint64(passing != 0)  # a branch here would be mispredicted for each neighbor
    return int64(count)


@inline
def _list_hits(state: QueryState, query: int, keys: Array, hits: Array, first_slot: int) -> int:
    """Move bits from `hits` to the query's shortlist until it is full. Counts the emptied hits."""
    entries, listed, done = state.entries[query], np.uint64(state.listed[query]), np.uint64(0)
    while done < np.uint64(len(hits)) and listed <= np.uint64(state.room):
        at, passing = hits[done, 0] + lowest_bit(hits[done, 1]), hits[done, 1]
        entries[listed] = shortlist.entry(keys[np.uint64(at)], first_slot + at)
        hits[done, 1] = passing = passing & passing - 1
        listed, done = listed + np.uint64(1), done + np.uint64(passing == 0)
    state.listed[query] = listed
    return int64(done)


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
    first_slot, k = span[0] * panels.words.shape[2], collector.rows.shape[1]
    for first in range(0, near, TILE_QUERIES):
        tile_keys(state.words, members[first:], panels.words, panels.biases, span, room.keys)
        for member in range(min(TILE_QUERIES, near - first)):
            query, keys = members[first + member], room.keys[member]
            kth = _kth_least(keys, room.least, state.entries[query], state.spare, k)
            lower_limit(state, query, likely_limit(screen, state.sizes[query], kth))
            hits = room.hits[: _find_passing(keys, state.limits[query], room.hits)]
            # If settling makes no room, the query was given up or the search was stopped.
            while len(hits) and state.listed[query] <= state.room:
                hits = hits[_list_hits(state, query, keys, hits, first_slot) :]
                if state.listed[query] > state.room:
                    only, max_left = (query, query + 1), state.room * 3 // 4
                    settle(screen, order, verifier, state, collector, only, max_left)
        if is_set(collector.stop):
            return
