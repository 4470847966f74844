"""Walks a tree of boxes in float32, and verifies the few rows that are left at the end.

A walk trusts the k-th smallest float32 distance so far, slightly widened. With few columns it also
starts from a guess, made from the last queries. The one distance then shows whether the limits were
wide enough. If not, the query walks again with no guess, and at last with proven limits alone.
Distances here are "sizes": squared lengths under the 2-norm, and plain lengths otherwise.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from tonari._numba.jit import inline, int64, kernel
from tonari._numba.scalars import bits_to_float, float_to_bits, is_set, lowest_bit, prefetch
from tonari._numba.vectors import (
    Vector,
    bits,
    lane_min,
    lane_numbers,
    load,
    mask_from,
    maximum,
    minimum,
    splat,
    store,
    where,
)
from tonari._utils.arrays import Array, aligned_empty
from tonari.search import shortlist
from tonari.search.collector import EXAMINED, VERIFIED, Collector, needed, offer, worst
from tonari.search.metrics.geometry import Reach, likely_radius, radius_for
from tonari.search.metrics.norms import add_gaps
from tonari.search.metrics.space import COORDINATE_ERROR, MIN_LENGTH
from tonari.search.metrics.verifier import Verifier, distance
from tonari.search.trace import (
    SKIP_NODE,
    SKIP_ROW,
    VERIFY_ROW,
    VISIT_NODE,
    VISIT_ROW,
    Log,
    record,
)
from tonari.search.trees.kd_build import FAN_OUT, HIGH, LEAF_LANES, LOW, BoxTree

NO_LIMIT = float(np.finfo(np.float32).max)  # above every point's size, and below an absent child's

MIN_HALTED_COLUMNS = 16

GUESSING, TRUSTING, PROVEN = range(3)
# The order of cells. Under a good guess it does not matter. Approximate search takes the nearest
# cell of all, so that it can stop at the first that is too far (Arya and Mount).
ANY_ORDER, DEPTH_FIRST, BEST_FIRST = range(3)


class Screen(NamedTuple):
    """The constants that relate float32 sizes to distances."""

    reach: Reach
    norm: float  # 1, 2 or infinity
    slack: float  # 1 + the relative error of a float32 length
    shrinkage: float  # of the size at which cells are skipped, for eps > 0
    may_trust: bool  # whether sizes rank rows as the one distance does, but for rounding
    leeway: float  # a guess is this times the last queries' k-th size; 0 for no guessing


class Scratch(NamedTuple):
    """A walk's working memory. A frame is an opened node, with the size to each child."""

    frame_sizes: Array  # (frames, FAN_OUT) float32
    frame_children: Array  # (frames,) int64: the first child's cell
    frame_waiting: Array  # (frames,) int64: a bit for each child that is still to do
    frame_fronts: Array  # (frames + FAN_OUT,) float32: the least size of each, for eps > 0
    leaf_sizes: Array  # (LEAF_LANES,) float32
    entries: Array
    spare: Array


@inline
def _size_limit(screen: Screen, radius: float, error: float) -> float:
    """The largest computed size of any point that is truly within `radius`."""
    length = (radius + error) * screen.slack
    return float(np.float32(min(length * length if screen.norm == 2.0 else length, NO_LIMIT)))


@inline
def _likely_limit(screen: Screen, size: float, error: float) -> float:
    length = math.sqrt(size) if screen.norm == 2.0 else size
    return _size_limit(screen, likely_radius(screen.reach, (length + error) * screen.slack), error)


@inline
def _coordinate_error(point: Array) -> float:
    """How much nearer or farther rounding can bring the query and a point near it, in any norm."""
    total = 0.0
    for value in point:
        total += abs(value)
    return 2.0 * COORDINATE_ERROR * total + MIN_LENGTH


@inline
def _sizes_to_children(boxes: Array, node: int, point: Array, norm: float) -> Vector:
    sizes = splat(np.float32(0), FAN_OUT)
    for j in range(len(point)):
        at = (node * len(point) + j) * 2 * FAN_OUT
        value = splat(point[j], FAN_OUT)
        below = load(boxes, at + LOW * FAN_OUT, FAN_OUT) - value
        above = value - load(boxes, at + HIGH * FAN_OUT, FAN_OUT)
        sizes = add_gaps(norm, sizes, maximum(maximum(below, above), 0.0))
    return sizes


@inline
def _sizes_in_leaf(
    tree: BoxTree, start: int, count: int, first: int, point: Array, norm: float, limit: float
) -> Vector:
    """The sizes to a leaf's points from `first` on. Lanes past its `count` mean nothing.

    If all are past `limit` halfway through many columns, they stay as they are then.
    """
    sizes, columns = splat(np.float32(0), LEAF_LANES), len(point)
    half = columns // 2 if columns >= MIN_HALTED_COLUMNS else columns
    for j in range(half):
        column = load(tree.points, start * columns + j * count + first, LEAF_LANES)
        sizes = add_gaps(norm, sizes, column - point[j])
    if half < columns and bits(sizes <= limit):
        for j in range(half, columns):
            column = load(tree.points, start * columns + j * count + first, LEAF_LANES)
            sizes = add_gaps(norm, sizes, column - point[np.uint64(j)])
    return sizes


@inline
def _kth_in_leaf(tree: BoxTree, leaf: int, point: Array, norm: float, k: int, room: Array) -> float:
    """A size that k of the leaf's points are within, or infinity. It spares listing them all."""
    start, count = tree.starts[leaf], tree.starts[leaf + 1] - tree.starts[leaf]
    least = splat(np.float32(np.inf), LEAF_LANES)
    for first in range(0, count, LEAF_LANES):
        sizes = _sizes_in_leaf(tree, start, count, first, point, norm, np.inf)
        least = where(lane_numbers(LEAF_LANES) < count - first, minimum(least, sizes), least)
    store(room, 0, least)
    return float(shortlist.kth_least(room, k))


@inline
def _scan_leaf(
    tree: BoxTree,
    leaf: int,
    point: Array,
    norm: float,
    limit: float,
    verifier: Verifier,
    scratch: Scratch,
    listed: int,
    log: Log | None,
) -> int:
    """Add the leaf's points within `limit` to the shortlist, and return its new length."""
    start, count = tree.starts[leaf], tree.starts[leaf + 1] - tree.starts[leaf]
    for first in range(0, count, LEAF_LANES):
        sizes = _sizes_in_leaf(tree, start, count, first, point, norm, limit)
        store(scratch.leaf_sizes, 0, sizes)
        if log is not None:
            for lane in range(min(LEAF_LANES, count - first)):
                size = scratch.leaf_sizes[lane]
                action = VISIT_ROW if size <= limit else SKIP_ROW
                record(log, action, tree.order[start + first + lane], size, limit)
        passed = bits((sizes <= limit) & (lane_numbers(LEAF_LANES) < count - first))
        while passed:
            lane = lowest_bit(passed)
            passed &= passed - 1
            key = float_to_bits(scratch.leaf_sizes[lane])
            row = int64(tree.order[start + first + lane])
            prefetch(verifier.row_bytes, row * verifier.row_bytes.shape[1])
            scratch.entries[listed] = shortlist.entry(key, row)
            listed += 1
    return listed


@inline
def _nearest_frame(fronts: Array, frames: int) -> int:
    store(fronts, frames, splat(np.float32(np.inf), FAN_OUT))
    best, least = 0, np.float32(np.inf)
    for first in range(0, frames, FAN_OUT):
        some = load(fronts, first, FAN_OUT)
        front = lane_min(some)
        if front < least:
            best, least = first + lowest_bit(bits(some == front)), front
    return best


@inline
def _record_skips(scratch: Scratch, first: int, stop: int, limit: float, log: Log) -> None:
    for frame in range(first, stop):
        for child in range(FAN_OUT):
            size = scratch.frame_sizes[frame, child]
            if size < np.inf and scratch.frame_waiting[frame] >> child & 1:
                record(log, SKIP_NODE, scratch.frame_children[frame] + child, size, limit)


@inline
def _least(sizes: Vector, waiting: int) -> Any:
    return lane_min(where(mask_from(waiting, FAN_OUT), sizes, np.inf))


@inline
def _next_cell(
    scratch: Scratch, frames: int, limit: float, route: int, log: Log | None
) -> tuple[int, int]:
    """Take the next cell within `limit`. Returns it, or −1, and the number of frames left."""
    while frames:
        is_best_first = route == BEST_FIRST
        frame = _nearest_frame(scratch.frame_fronts, frames) if is_best_first else frames - 1
        sizes = load(scratch.frame_sizes, frame * FAN_OUT, FAN_OUT)
        waiting = scratch.frame_waiting[frame]
        near = bits(sizes <= limit) & waiting
        if near:
            if route != ANY_ORDER:
                near &= bits(sizes == _least(sizes, waiting))
            child = lowest_bit(near)
            cell = scratch.frame_children[frame] + child
            if log is not None:
                record(log, VISIT_NODE, cell, scratch.frame_sizes[frame, child], limit)
            scratch.frame_waiting[frame] = waiting ^ 1 << child
            if is_best_first:
                scratch.frame_fronts[frame] = _least(sizes, scratch.frame_waiting[frame])
            return cell, frames
        left = 0 if is_best_first else frame
        if log is not None:
            _record_skips(scratch, left, frames, limit, log)
        frames = left
    return -1, 0


@inline
def _proven_limit(screen: Screen, collector: Collector, query: int, error: float) -> float:
    return _size_limit(screen, radius_for(screen.reach, needed(collector, query)), error)


@inline
def _walk(
    tree: BoxTree,
    screen: Screen,
    verifier: Verifier,
    queries: Array,
    query: int,
    point: Array,
    collector: Collector,
    scratch: Scratch,
    guess: float,
    is_trusting: bool,
    log: Log | None,
) -> float:
    """Find one query's neighbors. Returns the proven limit, or −1 if a skip was unsafe."""
    k, leaves, error = collector.rows.shape[1], len(tree.starts) - 1, _coordinate_error(point)
    collector.counts[query] = 0
    proven = _proven_limit(screen, collector, query, error)
    row_limit = cell_limit = min(guess, proven)
    ordered = BEST_FIRST if collector.eps > 0.0 else DEPTH_FIRST
    route, due = (ANY_ORDER, 3 * k + 2) if row_limit < NO_LIMIT else (ordered, k)
    cell, frames, listed = leaves + len(tree.boxes) - 1, int64(0), int64(0)
    while True:
        if cell >= leaves:
            sizes = _sizes_to_children(tree.boxes, cell - leaves, point, screen.norm)
            store(scratch.frame_sizes, frames * FAN_OUT, sizes)
            scratch.frame_children[frames] = tree.first_child[cell - leaves]
            scratch.frame_waiting[frames] = -1
            if route == BEST_FIRST:
                scratch.frame_fronts[frames] = lane_min(sizes)
            frames += 1
        elif cell >= 0:
            if log is None and is_trusting and row_limit == NO_LIMIT and k <= LEAF_LANES:
                kth = _kth_in_leaf(tree, cell, point, screen.norm, k, scratch.leaf_sizes)
                row_limit = cell_limit = min(cell_limit, _likely_limit(screen, kth, error))
            listed = _scan_leaf(
                tree, cell, point, screen.norm, row_limit, verifier, scratch, listed, log
            )
            collector.work[EXAMINED] += tree.starts[cell + 1] - tree.starts[cell]

        if is_trusting and listed >= (due if cell >= 0 else k):
            kth = bits_to_float(shortlist.kth_key(scratch.entries, scratch.spare, listed, k))
            row_limit = min(row_limit, _likely_limit(screen, kth, error))
            cell_limit = min(cell_limit, row_limit)
            if route == BEST_FIRST:
                cell_limit = min(cell_limit, _likely_limit(screen, kth * screen.shrinkage, error))
            listed = shortlist.keep_within(scratch.entries, k, k, listed, float_to_bits(row_limit))
            route, due = ordered, listed + 1 + k // 4

        if cell < 0 or listed > (3 * k + LEAF_LANES if is_trusting else 0):
            for packed in scratch.entries[:listed]:
                row = shortlist.slot_of(packed)
                found = distance(verifier, queries, query, row)
                if log is not None:
                    record(log, VERIFY_ROW, row, found, worst(collector, query))
                offer(collector, query, found, row)
            collector.work[VERIFIED] += listed
            listed, due, proven = 0, k, _proven_limit(screen, collector, query, error)
            if cell < 0 or is_set(collector.stop):
                return proven if cell_limit >= proven else -1.0
            row_limit, cell_limit = min(row_limit, proven), min(cell_limit, proven)
        cell, frames = _next_cell(scratch, frames, cell_limit, route, log)


@kernel
def walk_all(
    tree: BoxTree,
    screen: Screen,
    verifier: Verifier,
    queries: Array,
    points: Array,
    collector: Collector,
    scratch: Scratch,
    log: Log | None,
) -> None:
    """Walk the tree for each query, and again with safer limits until the result is proven."""
    typical = 0.0  # of the last few queries' k-th sizes
    for query in range(len(queries)):
        attempt = PROVEN if not screen.may_trust else GUESSING if typical > 0.0 else TRUSTING
        size, point = -1.0, points[query]
        while size < 0.0:
            if is_set(collector.stop):
                return
            guess = float(np.float32(typical * screen.leeway)) if attempt == GUESSING else NO_LIMIT
            trusts = attempt < PROVEN
            size = _walk(
                tree,
                screen,
                verifier,
                queries,
                query,
                point,
                collector,
                scratch,
                guess,
                trusts,
                log,
            )
            attempt += 1
        if screen.leeway > 0.0 and size < NO_LIMIT:
            typical = min(0.75 * typical + 0.25 * size, 4 * size) if typical > 0.0 else size


def new_scratch(frames: int, k: int, leaf_size: int) -> Scratch:
    """Allocate the working memory of one thread's walks."""
    entries, spare = shortlist.new_shortlists(1, 3 * k + LEAF_LANES + leaf_size)
    return Scratch(
        aligned_empty((frames, FAN_OUT), np.float32),
        np.empty(frames, np.int64),
        np.empty(frames, np.int64),
        np.empty(frames + FAN_OUT, np.float32),
        aligned_empty((LEAF_LANES,), np.float32),
        entries[0],
        spare,
    )
