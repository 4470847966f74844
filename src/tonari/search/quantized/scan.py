"""Runs the tile over panels of rows, and hands those that it cannot rule out to `settling`."""

import math
from typing import NamedTuple

import numpy as np

from tonari._numba.jit import inline, int64, kernel
from tonari._numba.scalars import is_set, lowest_bit, prefetch
from tonari._numba.tile import tile, tile_of_one
from tonari._numba.vectors import bits, load, maximum, splat
from tonari._utils.arrays import CACHE_LINE, Array, scattered
from tonari.search import shortlist
from tonari.search.collector import EXAMINED, NO_RADIUS, Collector, worst
from tonari.search.metrics.geometry import Reach
from tonari.search.metrics.verifier import Verifier
from tonari.search.quantized.panels import ALWAYS_PASSES, TILE_QUERIES, Panels, new_tile_output
from tonari.search.quantized.quantizers import QuantizedQueries, Quantizer
from tonari.search.quantized.seeding import SeedingRoom, new_seeding_room, scan_first_block
from tonari.search.quantized.settling import (
    FINISHED,
    GIVEN_UP,
    NO_LIMIT,
    SETTLE_STEP,
    QueryState,
    Screen,
    limit_within,
    list_passing,
    lower_limit,
    proven_limit,
    settle,
)

MIN_SPARE_ROOM, MAX_SPARE_ROOM = 64, 512  # in a shortlist; fresh memory costs small searches dearly
# The prescreen's errors are nearly at right angles to a pair's gap, and change it by about this.
PRESCREEN_BLUR = 3.0
BOX_LANES = 16
NEAREST_CACHE_BYTES = 1 << 14  # every query meets this much of the panels before any meets more
MAX_FETCHED_LINES = 32  # of a panel, in one go
FEW_QUERIES = 2  # up to this many are faster one by one than in a tile
MIN_QUERIES_PER_RETRY = 16
MIN_ALLOWANCE, ALLOWANCE_PER_NEIGHBOR = 64, 4


class Blocks(NamedTuple):
    """Runs of panels that a query can skip whole, by a box around their leading columns."""

    panels_each: int
    lows: Array  # (blocks, box columns) float32; with no columns, nothing is skipped
    highs: Array
    order: Array  # (rows,) uint32: the row in each slot; empty if slots are row numbers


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
def _scan_panels(
    panels: Panels,
    span: tuple[int, int],
    order: Array,
    screen: Screen,
    verifier: Verifier,
    state: QueryState,
    collector: Collector,
    near: int,
    members: Array,
    passed: tuple[Array, Array],
) -> None:
    """Scan the few panels in `span`, for the first `near` of the members."""
    (words, biases), (keys, masks), (start, stop) = panels, passed, span
    (_, depth, height), line = words.shape, CACHE_LINE // words.itemsize
    step = 1 if near <= FEW_QUERIES else TILE_QUERIES
    # Each tile fetches its part of the next panels.
    ahead, lines = stop * depth * height, depth * height // line * step // near + 1
    fetched = (stop - start) * line * min(lines, MAX_FETCHED_LINES)
    for first in range(0, near, step):
        fetched_to = min(ahead + fetched, words.size)
        while ahead < fetched_to:
            prefetch(words, ahead)
            ahead += line
        some, limits, panel = members[first:], state.limits, start
        while panel < stop:
            rest = panel, stop
            if step == 1:
                panel, hits = tile_of_one(
                    state.words, some, words, biases, rest, keys, limits, masks
                )
            else:
                panel, hits = tile(state.words, some, words, biases, rest, keys, limits, masks)
            hits &= (1 << min(near - first, TILE_QUERIES)) - 1
            while hits:
                member = lowest_bit(hits)
                hits &= hits - 1
                query = some[member]
                list_passing(state, query, keys[member], masks[member], panel * height)
                if state.listed[query] > state.due[query]:
                    only, max_left = (query, query + 1), state.room * 3 // 4
                    settle(screen, order, verifier, state, collector, only, max_left)
                    if is_set(collector.stop):  # settling then makes no room in the shortlists
                        return
            panel += 1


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
    seeding: SeedingRoom,
) -> None:
    """Scan the panels for each query that is neither FINISHED nor GIVEN_UP, and mark those."""
    count, (panel_count, depth, height) = len(verifier.row_bytes), panels.words.shape
    order, everyone = blocks.order, (int64(0), len(state.values))
    at_once = max(1, NEAREST_CACHE_BYTES // (depth * height * panels.words.itemsize))
    for query in range(*everyone):
        if state.box_limits[query] >= 0:
            # A second scan finds its neighbors anew, but none can be farther than the first one's.
            limit = limit_within(screen, state, query, worst(collector, query))
            collector.counts[query], state.listed[query], state.limits[query] = 0, 0, NO_LIMIT
            state.due[query] = collector.rows.shape[1] + SETTLE_STEP
            lower_limit(state, query, limit)

    for block in block_order:
        near = _queries_near(blocks, block, state, members)
        start = block * blocks.panels_each
        stop = min(start + blocks.panels_each, panel_count)
        collector.work[EXAMINED] += near * (min(stop * height, count) - start * height)
        if len(seeding.hits) and block == block_order[0]:
            span = start, stop
            scan_first_block(
                panels, span, order, screen, verifier, state, collector, near, members, seeding
            )
            continue
        for first in range(start, stop if near else start, at_once):
            if is_set(collector.stop):
                return
            span = first, min(first + at_once, stop)
            _scan_panels(
                panels, span, order, screen, verifier, state, collector, near, members, passed
            )

    settle(screen, order, verifier, state, collector, everyone, int64(0))
    for query in range(*everyone):
        is_proven = state.limits[query] >= proven_limit(screen, state, collector, query)
        if is_proven and state.box_limits[query] >= 0:
            state.box_limits[query] = FINISHED


class Measure(NamedTuple):
    """The distance by which a scan orders the rows that pass."""

    verifier: Verifier
    queries: Array  # as the verifier reads them
    reach: Reach  # from that distance to the screen's units
    speed: float = 1.0  # how many rows it measures in the time of one distance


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
        is_squared, least_bias = quantizer.is_squared, float(panels.biases.min())
        blur = quantizer.margin - (0.0 if is_squared else 2.0 * least_bias)
        is_sharp = is_sharp and least_bias > ALWAYS_PASSES
        self._screen = Screen(quantizer.reach, is_squared, quantizer.margin, blur, is_sharp)
        # In sorted rows, the first would say nothing of how near the nearest are.
        self._block_order = scattered(len(blocks.lows))

    @property
    def reach(self) -> Reach:
        return self._screen.reach

    def attempt(self, queries: Array, collector: Collector, by: Measure | None = None) -> Array:
        """Find the queries' neighbors. Returns whether each is left for a finer screen.

        They are the nearest by the one distance, unless `by` gives another.
        """
        by = by or Measure(self._verifier, queries, self.reach)
        prepared = self._quantizer.quantize_queries(queries)
        screen = self._screen._replace(reach=by.reach)
        if prepared.error:
            screen = screen._replace(
                margin=screen.margin + prepared.error, blur=screen.blur + PRESCREEN_BLUR
            )
        if collector.radius != NO_RADIUS:
            screen = screen._replace(is_sharp=False)
        state = self._new_state(by, prepared, collector)
        self._run(screen, by.verifier, state, collector)
        # With a measured error, proven limits let many rows through. For a few queries, that still
        # costs less than the time and memory to build a finer screen.
        most = FEW_QUERIES + len(queries) // MIN_QUERIES_PER_RETRY if prepared.error else math.inf
        if 0 < np.count_nonzero(state.box_limits >= 0) <= most:
            self._run(screen._replace(is_sharp=False), by.verifier, state, collector)
        return np.asarray(state.box_limits[: len(queries)] != FINISHED)

    def _new_state(
        self, by: Measure, prepared: QuantizedQueries, collector: Collector
    ) -> QueryState:
        (count, k), panel_words = collector.rows.shape, self._panels.words
        box_columns, padded = self._blocks.lows.shape[1], -(-count // BOX_LANES) * BOX_LANES
        (words, sizes), leading = prepared.quantized, np.zeros((box_columns, padded), np.float32)
        if words.dtype == np.int32:
            leading[:, :count] = words.view(np.int16)[:, :box_columns].T
            words = np.negative(words.view(np.int16)).view(np.int32)
        box_limits = np.full(padded, FINISHED, np.float32)
        box_limits[:count] = prepared.is_too_far * GIVEN_UP
        room = 4 * k + min(max(len(self._verifier.row_bytes) // 32, MIN_SPARE_ROOM), MAX_SPARE_ROOM)
        entries, spare = shortlist.new_shortlists(count, room + panel_words.shape[2])
        limits, (listed, due) = np.empty(count, panel_words.dtype), np.empty((2, count), np.int64)
        allowances = np.full(count, int(self._allowance * by.speed) + ALLOWANCE_PER_NEIGHBOR * k)
        waiting = entries, spare, listed, due, allowances, room
        return QueryState(
            by.queries, words, sizes, prepared.to_keys, leading, limits, box_limits, *waiting
        )

    def _run(
        self, screen: Screen, verifier: Verifier, state: QueryState, collector: Collector
    ) -> None:
        blocks, order, count = self._blocks, self._block_order, len(state.values)
        if blocks.lows.size:
            gaps = (blocks.lows + blocks.highs) / 2 - state.leading[:, :count].mean(axis=1)
            order = np.argsort(np.einsum("ij,ij->i", gaps, gaps))
        scratch = np.zeros(count + TILE_QUERIES, np.int64), new_tile_output(state.limits.dtype)
        k, first_block = collector.rows.shape[1], self._panels.words[: blocks.panels_each]
        is_seeded = screen.is_sharp and count > FEW_QUERIES
        seeding = new_seeding_room(first_block, k, is_wanted=is_seeded)
        layout = self._panels, blocks, order
        _scan(*layout, screen, verifier, state, collector, *scratch, seeding)
