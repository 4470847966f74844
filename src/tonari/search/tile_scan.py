"""Runs the tile over panels of rows, and verifies the rows that it cannot rule out.

Rows that pass wait in a shortlist. A sharp screen, whose keys are nearly the distances, takes its
limit from the k-th key and verifies only at the end; a query for which that turns out too tight is
scanned again with proven limits. A loose screen verifies its best k as the shortlist grows, and
the rest in order of their keys, so that most are ruled out before their turn.
"""

import math
from typing import NamedTuple

import numpy as np

from tonari._numba.intrinsics import bits, is_set, load, lowest_bit, maximum, prefetch, splat, tile
from tonari._numba.jit import helper, inline, int64, kernel
from tonari._utils.arrays import CACHE_LINE, Array
from tonari.search import shortlist
from tonari.search.codes import Coder, Codes
from tonari.search.collector import EXAMINED, NO_RADIUS, VERIFIED, Collector, needed, offer
from tonari.search.distances import Verifier, distance
from tonari.search.geometry import Reach, likely_radius, radius_for
from tonari.search.panels import ABSENT, TILE_QUERIES, Panels, new_tile_output

NO_LIMIT = ABSENT - 1
SETTLE_STEP = 16
SPARE_ROOM = 512
# Coarse codes' errors are nearly at right angles to a pair's gap, so they change it by about this.
COARSE_BLUR = 3.0
BOX_LANES = 16
BOX_SLACK = 1 + 1e-5  # covers float32's rounding of a sum of up to 64 squares
PREFETCHED_BYTES = 4096


class Blocks(NamedTuple):
    """Runs of panels that a query can skip whole, by a box around their leading code values."""

    panels_each: int
    lows: Array  # (blocks, box columns) float32; with no columns, nothing is skipped
    highs: Array
    order: Array  # (rows,) uint32: the row in each slot; empty if slots are row numbers


class Screen(NamedTuple):
    reach: Reach
    is_squared: bool  # codes for the 2-norm, as opposed to the 1-norm
    margin: float
    blur: float  # how much farther than its key shows a row is taken to be, until verified
    is_sharp: bool


class Probes(NamedTuple):
    """One block of queries."""

    values: Array  # (queries, columns) float64
    words: Array  # (queries, depth); word codes are negated, so that the tile subtracts
    sizes: Array
    leading: Array  # (box columns, padded queries) float32
    limits: Array  # (queries,) the largest key that passes
    box_limits: Array  # (padded queries,) float32; negative for a query that is not being scanned
    entries: Array  # (queries, room) shortlists
    spare: Array
    listed: Array  # (queries,) their lengths
    due: Array  # (queries,) the lengths past which they are next settled
    room: int  # the most that `due` may be


@inline
def _key_limit(screen: Screen, size: float, radius: float) -> int:
    """No row whose point is within `radius` of the query's has a larger key."""
    length = radius + screen.margin
    limit = (length * length - size) / 2 if screen.is_squared else length + size
    return math.floor(min(limit + 1.0, NO_LIMIT))


@inline
def _likely_limit(screen: Screen, size: float, key: int) -> int:
    length = math.sqrt(2.0 * key + 1.0 + size) if screen.is_squared else key + size
    return _key_limit(screen, size, likely_radius(screen.reach, length + screen.blur))


@inline
def _proven_limit(screen: Screen, probes: Probes, collector: Collector, query: int) -> int:
    radius = radius_for(screen.reach, needed(collector, query))
    return _key_limit(screen, probes.sizes[query], radius)


@inline
def _lower_limit(probes: Probes, query: int, limit: int) -> None:
    probes.limits[query] = limit = min(limit, probes.limits[query])
    squared_length = 2.0 * limit + 1.0 + probes.sizes[query]
    probes.box_limits[query] = max(squared_length, 0.0) * BOX_SLACK


@inline
def _row_of(order: Array, packed: int) -> int:
    slot = shortlist.slot_of(packed)
    return int64(order[slot]) if len(order) else slot


@helper
def _settle(
    screen: Screen,
    order: Array,
    verifier: Verifier,
    probes: Probes,
    collector: Collector,
    query: int,
    most_left: int,
) -> None:
    """Tighten a query's limit, and verify its best entries until at most `most_left` wait."""
    entries, listed, k = probes.entries[query], probes.listed[query], collector.rows.shape[1]
    batch = k if collector.radius == NO_RADIUS and not screen.is_sharp else listed
    if screen.is_sharp and listed >= k:
        kth = shortlist.kth_key(entries, probes.spare, listed, k)
        _lower_limit(probes, query, _likely_limit(screen, probes.sizes[query], kth))
        listed = shortlist.keep_within(entries, k, k, listed, probes.limits[query])

    must_verify, row_size = not screen.is_sharp, verifier.row_bytes.shape[1]
    while listed > most_left or must_verify:
        if batch < listed:
            shortlist.kth_key(entries, probes.spare, listed, batch)
        batch = min(batch, listed)
        for at in range(batch):
            ahead = _row_of(order, entries[min(at + 1, batch - 1)]) * row_size
            for offset in range(0, min(row_size, PREFETCHED_BYTES), CACHE_LINE):
                prefetch(verifier.row_bytes, ahead + offset)
            if is_set(collector.stop):
                return
            row = _row_of(order, entries[at])
            offer(collector, query, distance(verifier, probes.values, query, row), row)
        collector.work[VERIFIED] += batch
        _lower_limit(probes, query, _proven_limit(screen, probes, collector, query))
        listed = shortlist.keep_within(entries, int64(0), batch, listed, probes.limits[query])
        must_verify, batch = False, max(batch, listed // 4)
    probes.listed[query] = listed
    probes.due[query] = min(2 * listed + k + SETTLE_STEP, probes.room)


@inline
def _queries_near(blocks: Blocks, block: int, probes: Probes, members: Array) -> int:
    """List the queries that cannot skip a block, padded to whole tiles. Returns how many."""
    count, (columns, padded) = 0, probes.leading.shape
    for first in range(0, padded, BOX_LANES):
        sizes = splat(np.float32(0), BOX_LANES)
        for j in range(columns):
            values = load(probes.leading, j * padded + first, BOX_LANES)
            below = splat(blocks.lows[block, j], BOX_LANES) - values
            gaps = maximum(maximum(below, values - blocks.highs[block, j]), 0.0)
            sizes += gaps * gaps
        near = bits(sizes <= load(probes.box_limits, first, BOX_LANES))
        while near:
            members[count] = first + lowest_bit(near)
            near &= near - 1
            count += 1
    for at in range(count, count + TILE_QUERIES):
        members[at] = members[0]
    return count


@inline
def _list_passing(probes: Probes, query: int, keys: Array, passing: int, first_slot: int) -> None:
    entries, listed = probes.entries[query], probes.listed[query]
    while passing:
        lane = lowest_bit(passing)
        passing &= passing - 1
        entries[listed] = shortlist.entry(keys[lane], first_slot + lane)
        listed += 1
    probes.listed[query] = listed


@kernel
def _scan(
    panels: Panels,
    blocks: Blocks,
    block_order: Array,
    screen: Screen,
    verifier: Verifier,
    probes: Probes,
    collector: Collector,
    members: Array,
    passed: tuple[Array, Array],
) -> None:
    """Scan for the queries whose box limit is not negative. Make it so for those that are done."""
    count, (panel_count, depth, height) = len(verifier.row_bytes), panels.words.shape
    (keys, masks), line = passed, CACHE_LINE // panels.words.itemsize
    order, most_left = blocks.order, probes.room * 3 // 4
    for query in range(len(probes.values)):
        if probes.box_limits[query] >= 0:
            collector.counts[query], probes.listed[query], probes.limits[query] = 0, 0, NO_LIMIT
            probes.due[query] = collector.rows.shape[1] + SETTLE_STEP
            _lower_limit(probes, query, _proven_limit(screen, probes, collector, query))

    for block in block_order:
        near = _queries_near(blocks, block, probes, members)
        # Each tile fetches its share of the next panel.
        fetched = line * min(depth * height // line * TILE_QUERIES // max(near, 1) + 1, 32)
        first_panel = block * blocks.panels_each
        for panel in range(first_panel, min(first_panel + blocks.panels_each, panel_count)):
            collector.work[EXAMINED] += near * min(height, count - panel * height)
            words, biases = panels.words[panel], panels.biases[panel]
            ahead = (panel + 1) * depth * height
            for first in range(0, near, TILE_QUERIES):
                stop = min(ahead + fetched, panels.words.size)
                while ahead < stop:
                    prefetch(panels.words, ahead)
                    ahead += line
                hits = tile(
                    probes.words, members[first:], words, biases, probes.limits, keys, masks
                )
                hits &= (1 << min(near - first, TILE_QUERIES)) - 1
                while hits:
                    member = lowest_bit(hits)
                    hits &= hits - 1
                    query = members[first + member]
                    _list_passing(probes, query, keys[member], masks[member], panel * height)
                    if probes.listed[query] > probes.due[query]:
                        _settle(screen, order, verifier, probes, collector, query, most_left)
            if is_set(collector.stop):
                return

    for query in range(len(probes.values)):
        if probes.box_limits[query] >= 0:
            _settle(screen, order, verifier, probes, collector, query, int64(0))
            if probes.limits[query] >= _proven_limit(screen, probes, collector, query):
                probes.box_limits[query] = -1


class TileScan:
    """Searches one set of panels."""

    def __init__(
        self, panels: Panels, blocks: Blocks, coder: Coder, verifier: Verifier, *, is_sharp: bool
    ) -> None:
        self._panels, self._blocks, self._verifier = panels, blocks, verifier
        is_squared = panels.words.itemsize == 4
        blur = coder.margin - (0.0 if is_squared else 2.0 * float(panels.biases.min()))
        self._screen = Screen(coder.reach, is_squared, coder.margin, blur, is_sharp)

    def search(
        self, queries: Array, codes: Codes, collector: Collector, is_waiting: Array | bool = True
    ) -> None:
        """Fill the lists of the queries that are waiting."""
        screen, loose = self._screen, self._screen._replace(is_sharp=False)
        probes = self._probes(queries, codes, collector, is_waiting)
        while probes.box_limits.max() >= 0 and not collector.stop[0]:
            self._run(screen if collector.radius == NO_RADIUS else loose, probes, collector)
            screen = loose

    def attempt(self, queries: Array, codes: Codes, collector: Collector, error: float) -> Array:
        """Scan once, with codes that are `error` further off. Returns which queries still wait."""
        margin, blur = self._screen.margin + error, self._screen.blur + COARSE_BLUR
        probes = self._probes(queries, codes, collector, True)
        self._run(self._screen._replace(margin=margin, blur=blur), probes, collector)
        return probes.box_limits[: len(queries)] >= 0

    def _probes(
        self, queries: Array, codes: Codes, collector: Collector, is_waiting: Array | bool
    ) -> Probes:
        (count, k), panel_words = collector.rows.shape, self._panels.words
        box_columns, padded = self._blocks.lows.shape[1], -(-count // BOX_LANES) * BOX_LANES
        words, leading = codes.words, np.zeros((box_columns, padded), np.float32)
        if words.dtype == np.int32:
            leading[:, :count] = words.view(np.int16)[:, :box_columns].T
            words = np.negative(words.view(np.int16)).view(np.int32)
        box_limits = np.full(padded, -1, np.float32)
        box_limits[:count] += is_waiting
        room = 4 * k + SPARE_ROOM
        entries, spare = shortlist.new_shortlists(count, room + panel_words.shape[2])
        limits, (listed, due) = np.empty(count, panel_words.dtype), np.empty((2, count), np.int64)
        waiting = entries, spare, listed, due, room
        return Probes(queries, words, codes.sizes, leading, limits, box_limits, *waiting)

    def _run(self, screen: Screen, probes: Probes, collector: Collector) -> None:
        blocks, count = self._blocks, len(probes.values)
        gaps = (blocks.lows + blocks.highs) / 2 - probes.leading[:, :count].mean(axis=1)
        layout = self._panels, blocks, np.argsort(np.einsum("ij,ij->i", gaps, gaps))
        scratch = np.zeros(count + TILE_QUERIES, np.int64), new_tile_output(probes.limits.dtype)
        _scan(*layout, screen, self._verifier, probes, collector, *scratch)
