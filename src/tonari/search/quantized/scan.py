"""Runs the tile over panels of rows, and verifies the rows that it cannot rule out.

Rows that pass wait in a shortlist. A sharp screen, whose keys are nearly the distances, takes its
limit from the k-th key and verifies only at the end; a query for which that turns out too tight is
scanned again with proven limits. A loose screen verifies its best k as the shortlist grows, and
the rest in order of their keys, so that most are ruled out before their turn. A query that
would verify more than its allowance is left for a finer screen.
"""

import math
from typing import NamedTuple

import numpy as np

from tonari._numba.jit import helper, inline, int64, kernel
from tonari._numba.scalars import is_set, lowest_bit, prefetch
from tonari._numba.tile import tile, tile_of_one
from tonari._numba.vectors import bits, load, maximum, splat
from tonari._utils.arrays import CACHE_LINE, Array, scattered
from tonari.search import shortlist
from tonari.search.collector import EXAMINED, NO_RADIUS, VERIFIED, Collector, needed, offer
from tonari.search.metrics.geometry import Reach, likely_radius, radius_for
from tonari.search.metrics.verifier import Verifier, distance
from tonari.search.quantized.panels import ABSENT, TILE_QUERIES, Panels, new_tile_output
from tonari.search.quantized.quantizers import QuantizedQueries, Quantizer
from tonari.search.quantized.seeding import seed_keys

NO_LIMIT = ABSENT - 1
SETTLE_STEP = 16
SPARE_ROOM = 512
# The prescreen's errors are nearly at right angles to a pair's gap, and change it by about this.
PRESCREEN_BLUR = 3.0
BOX_LANES = 16
BOX_SLACK = 1 + 1e-5  # covers float32's rounding of a sum of up to 64 squares
PREFETCHED_BYTES = 4096
FEW_QUERIES = 2  # up to this many are faster one by one than in a tile
MIN_ALLOWANCE, ALLOWANCE_PER_NEIGHBOR = 64, 4
# In place of the box limit of a query that is no longer scanned.
FINISHED, GIVEN_UP = -1, -2


class Blocks(NamedTuple):
    """Runs of panels that a query can skip whole, by a box around their leading columns."""

    panels_each: int
    lows: Array  # (blocks, box columns) float32; with no columns, nothing is skipped
    highs: Array
    order: Array  # (rows,) uint32: the row in each slot; empty if slots are row numbers


class Screen(NamedTuple):
    """The constants that relate keys to distances."""

    reach: Reach
    is_squared: bool  # for the 2-norm, as opposed to the 1-norm
    margin: float
    blur: float  # how much farther than its key shows a row is taken to be, until verified
    is_sharp: bool


class QueryState(NamedTuple):
    """One block of queries, with their limits and shortlists."""

    values: Array  # (queries, columns) float64
    words: Array  # (queries, depth); int16 values are negated, so that the tile subtracts
    sizes: Array
    leading: Array  # (box columns, padded queries) float32
    seeds: Array  # (queries,) int64: a key that k rows are known to reach, or ABSENT
    limits: Array  # (queries,) the largest key that passes
    box_limits: Array  # (padded queries,) float32; negative for a query that is not being scanned
    entries: Array  # (queries, room) shortlists
    spare: Array
    listed: Array  # (queries,) their lengths
    due: Array  # (queries,) the lengths past which they are next settled
    allowances: Array  # (queries,) how many more rows each may verify, besides those that it keeps
    room: int  # the most that `due` may be


@inline
def _key_limit(screen: Screen, size: float, radius: float) -> int:
    """The largest key of any row whose point is within `radius` of the query's."""
    length = radius + screen.margin
    limit = (length * length - size) / 2 if screen.is_squared else length + size
    return math.floor(min(limit + 1.0, NO_LIMIT))


@inline
def _likely_limit(screen: Screen, size: float, key: int) -> int:
    """Guess a query's limit from its k-th smallest key."""
    length = math.sqrt(2.0 * key + 1.0 + size) if screen.is_squared else key + size
    return _key_limit(screen, size, likely_radius(screen.reach, length + screen.blur))


@inline
def _proven_limit(screen: Screen, state: QueryState, collector: Collector, query: int) -> int:
    """The limit that follows from the query's verified neighbors."""
    radius = radius_for(screen.reach, needed(collector, query))
    return _key_limit(screen, state.sizes[query], radius)


@inline
def _lower_limit(state: QueryState, query: int, limit: int) -> None:
    state.limits[query] = limit = min(limit, state.limits[query])
    squared_length = 2.0 * limit + 1.0 + state.sizes[query]
    state.box_limits[query] = max(squared_length, 0.0) * BOX_SLACK


@inline
def _row_of(order: Array, packed: int) -> int:
    slot = shortlist.slot_of(packed)
    return int64(order[slot]) if len(order) else slot


@helper
def _settle(
    screen: Screen,
    order: Array,
    verifier: Verifier,
    state: QueryState,
    collector: Collector,
    query: int,
    max_left: int,
) -> None:
    """Tighten a query's limit, and verify its best entries until at most `max_left` wait."""
    entries, listed, k = state.entries[query], state.listed[query], collector.rows.shape[1]
    batch = k if collector.radius == NO_RADIUS and not screen.is_sharp else listed
    if screen.is_sharp and listed >= k:
        kth = shortlist.kth_key(entries, state.spare, listed, k)
        _lower_limit(state, query, _likely_limit(screen, state.sizes[query], kth))
        listed = shortlist.keep_within(entries, k, k, listed, state.limits[query])

    must_verify, row_size = not screen.is_sharp, verifier.row_bytes.shape[1]
    while listed > max_left or must_verify:
        if batch < listed:
            shortlist.kth_key(entries, state.spare, listed, batch)
        batch = min(batch, listed)
        is_due = collector.radius == NO_RADIUS  # within a radius, the batch may all be kept
        if state.allowances[query] + collector.counts[query] < batch * is_due:
            state.limits[query], state.box_limits[query] = -ABSENT, GIVEN_UP
            return
        state.allowances[query] -= batch
        for at in range(batch):
            ahead = _row_of(order, entries[min(at + 1, batch - 1)]) * row_size
            for offset in range(0, min(row_size, PREFETCHED_BYTES), CACHE_LINE):
                prefetch(verifier.row_bytes, ahead + offset)
            if is_set(collector.stop):
                return
            row = _row_of(order, entries[at])
            offer(collector, query, distance(verifier, state.values, query, row), row)
        collector.work[VERIFIED] += batch
        _lower_limit(state, query, _proven_limit(screen, state, collector, query))
        listed = shortlist.keep_within(entries, int64(0), batch, listed, state.limits[query])
        must_verify, batch = False, max(batch, listed // 4)
    state.listed[query] = listed
    state.due[query] = min(2 * listed + k + SETTLE_STEP, state.room)


@inline
def _queries_near(blocks: Blocks, block: int, state: QueryState, members: Array) -> int:
    """List the queries that cannot skip a block, padded to whole tiles. Returns how many."""
    count, (columns, padded) = 0, state.leading.shape
    for first in range(0, padded, BOX_LANES):
        sizes = splat(np.float32(0), BOX_LANES)
        for j in range(columns):
            values = load(state.leading, j * padded + first, BOX_LANES)
            below = splat(blocks.lows[block, j], BOX_LANES) - values
            gaps = maximum(maximum(below, values - blocks.highs[block, j]), 0.0)
            sizes += gaps * gaps
        near = bits(sizes <= load(state.box_limits, first, BOX_LANES))
        while near:
            members[count] = first + lowest_bit(near)
            near &= near - 1
            count += 1
    for at in range(count, count + TILE_QUERIES):
        members[at] = members[0]
    return count


@inline
def _list_passing(
    state: QueryState, query: int, keys: Array, passing: int, first_slot: int
) -> None:
    entries, listed = state.entries[query], state.listed[query]
    while passing:
        lane = lowest_bit(passing)
        passing &= passing - 1
        entries[listed] = shortlist.entry(keys[lane], first_slot + lane)
        listed += 1
    state.listed[query] = listed


@kernel
def _scan(
    panels: Panels,
    blocks: Blocks,
    block_order: Array,
    screen: Screen,
    verifier: Verifier,
    state: QueryState,
    collector: Collector,
    members: Array,
    passed: tuple[Array, Array],
) -> None:
    """Scan the panels for each query that is neither FINISHED nor GIVEN_UP, and mark those."""
    count, (panel_count, depth, height) = len(verifier.row_bytes), panels.words.shape
    (keys, masks), line = passed, CACHE_LINE // panels.words.itemsize
    order, max_left = blocks.order, state.room * 3 // 4
    for query in range(len(state.values)):
        if state.box_limits[query] >= 0:
            collector.counts[query], state.listed[query], state.limits[query] = 0, 0, NO_LIMIT
            state.due[query] = collector.rows.shape[1] + SETTLE_STEP
            _lower_limit(state, query, _proven_limit(screen, state, collector, query))
            if screen.is_sharp and state.seeds[query] < ABSENT:
                seed = state.seeds[query]
                _lower_limit(state, query, _likely_limit(screen, state.sizes[query], seed))

    for block in block_order:
        near = _queries_near(blocks, block, state, members)
        # Each tile fetches its part of the next panel.
        fetched = line * min(depth * height // line * TILE_QUERIES // max(near, 1) + 1, 32)
        step = 1 if near <= FEW_QUERIES else TILE_QUERIES
        first_panel = block * blocks.panels_each
        for panel in range(first_panel, min(first_panel + blocks.panels_each, panel_count)):
            collector.work[EXAMINED] += near * min(height, count - panel * height)
            words, biases = panels.words[panel], panels.biases[panel]
            ahead = (panel + 1) * depth * height
            for first in range(0, near, step):
                stop = min(ahead + fetched, panels.words.size)
                while ahead < stop:
                    prefetch(panels.words, ahead)
                    ahead += line
                some, limits = members[first:], state.limits
                if step == 1:
                    hits = tile_of_one(state.words, some, words, biases, limits, keys, masks)
                else:
                    hits = tile(state.words, some, words, biases, limits, keys, masks)
                hits &= (1 << min(near - first, TILE_QUERIES)) - 1
                while hits:
                    member = lowest_bit(hits)
                    hits &= hits - 1
                    query = members[first + member]
                    _list_passing(state, query, keys[member], masks[member], panel * height)
                    if state.listed[query] > state.due[query]:
                        _settle(screen, order, verifier, state, collector, query, max_left)
            if is_set(collector.stop):
                return

    for query in range(len(state.values)):
        if state.box_limits[query] >= 0:
            _settle(screen, order, verifier, state, collector, query, int64(0))
            if state.limits[query] >= _proven_limit(screen, state, collector, query):
                state.box_limits[query] = FINISHED


class TileScan:
    """Searches one set of panels. A query may verify `allowance` rows, besides a few times k."""

    def __init__(
        self,
        panels: Panels,
        blocks: Blocks,
        quantizer: Quantizer,
        verifier: Verifier,
        allowance: int,
        *,
        is_sharp: bool,
    ) -> None:
        self._panels, self._blocks, self._verifier = panels, blocks, verifier
        self._quantizer, self._allowance = quantizer, MIN_ALLOWANCE + allowance
        is_squared = panels.words.itemsize == 4
        blur = quantizer.margin - (0.0 if is_squared else 2.0 * float(panels.biases.min()))
        self._screen = Screen(quantizer.reach, is_squared, quantizer.margin, blur, is_sharp)
        # In sorted rows, the first would say nothing of how near the nearest are.
        self._panel_order, self._block_order = map(scattered, (len(panels.words), len(blocks.lows)))

    def attempt(self, queries: Array, collector: Collector) -> Array:
        """Find the queries' neighbors. Returns whether each is left for a finer screen."""
        prepared, screen = self._quantizer.quantize_queries(queries), self._screen
        if prepared.error:
            screen = screen._replace(
                margin=screen.margin + prepared.error, blur=screen.blur + PRESCREEN_BLUR
            )
        if collector.radius != NO_RADIUS:
            screen = screen._replace(is_sharp=False)
        state = self._new_state(queries, prepared, collector, is_seeded=screen.is_sharp)
        self._run(screen, state, collector)
        # With a measured error, proven limits would let too many rows through.
        if not prepared.error and state.box_limits.max() >= 0:
            self._run(screen._replace(is_sharp=False), state, collector)
        return np.asarray(state.box_limits[: len(queries)] != FINISHED)

    def _new_state(
        self, queries: Array, prepared: QuantizedQueries, collector: Collector, *, is_seeded: bool
    ) -> QueryState:
        (count, k), panel_words = collector.rows.shape, self._panels.words
        box_columns, padded = self._blocks.lows.shape[1], -(-count // BOX_LANES) * BOX_LANES
        (words, sizes), leading = prepared.quantized, np.zeros((box_columns, padded), np.float32)
        if words.dtype == np.int32:
            leading[:, :count] = words.view(np.int16)[:, :box_columns].T
            words = np.negative(words.view(np.int16)).view(np.int32)
        seeds = np.full(count, ABSENT, np.int64)
        if is_seeded and count > FEW_QUERIES:
            seed_keys(self._panels, self._panel_order, words, k, seeds)
        box_limits = np.full(padded, FINISHED, np.float32)
        box_limits[:count] = prepared.is_too_far * GIVEN_UP
        room = 4 * k + SPARE_ROOM
        entries, spare = shortlist.new_shortlists(count, room + panel_words.shape[2])
        limits, (listed, due) = np.empty(count, panel_words.dtype), np.empty((2, count), np.int64)
        allowances = np.full(count, self._allowance + ALLOWANCE_PER_NEIGHBOR * k)
        waiting = entries, spare, listed, due, allowances, room
        return QueryState(queries, words, sizes, leading, seeds, limits, box_limits, *waiting)

    def _run(self, screen: Screen, state: QueryState, collector: Collector) -> None:
        blocks, order, count = self._blocks, self._block_order, len(state.values)
        if blocks.lows.size:
            gaps = (blocks.lows + blocks.highs) / 2 - state.leading[:, :count].mean(axis=1)
            order = np.argsort(np.einsum("ij,ij->i", gaps, gaps))
        scratch = np.zeros(count + TILE_QUERIES, np.int64), new_tile_output(state.limits.dtype)
        _scan(self._panels, blocks, order, screen, self._verifier, state, collector, *scratch)
