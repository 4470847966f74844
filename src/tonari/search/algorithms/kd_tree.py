"""Walks a tree of boxes in float32, and verifies the few rows that are left at the end.

The first walk for a query trusts the k-th smallest float32 distance so far, slightly widened. The
one distance then shows whether that was wide enough. If not, a second walk uses proven limits.
Distances here are "sizes": squared lengths under the 2-norm, and plain lengths otherwise.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from tonari.arrays import Array
from tonari.search import shortlist
from tonari.search.algorithms.protocol import Traceable
from tonari.search.boxes import FAN_OUT, HIGH, LEAF_LANES, LOW, BoxTree, build_tree
from tonari.search.collector import EXAMINED, NO_RADIUS, VERIFIED, Collector, needed, offer, worst
from tonari.search.distances import Verifier, distance
from tonari.search.geometry import Reach, likely_radius, radius_for
from tonari.search.intrinsics import (
    Vector,
    absolute,
    bits,
    bits_to_float,
    float_to_bits,
    is_set,
    lane_min,
    lane_numbers,
    load,
    lowest_bit,
    maximum,
    splat,
    store,
    where,
)
from tonari.search.jit import inline, int64, kernel
from tonari.search.metrics import Metric
from tonari.search.partition import STACK_SIZE, partition
from tonari.search.rows import Rows
from tonari.search.space import COORDINATE_ERROR, Space
from tonari.search.trace import (
    SKIP_NODE,
    SKIP_ROW,
    VERIFY_ROW,
    VISIT_NODE,
    VISIT_ROW,
    Log,
    Node,
    Step,
    record,
    steps_of,
)
from tonari.search.workers import Workers

NO_LIMIT = float(np.finfo(np.float32).max)  # above every point's size, and below an absent child's
UNDERFLOW = 1e-15  # a length whose square is far above all that float32 loses near zero
PICTURE_LEAF_SIZE = 6
QUERIES_PER_GROUP = 64
SMALLEST_SORTED_TREE = 1 << 16  # values; a smaller tree stays in cache in any order of queries


class Screen(NamedTuple):
    reach: Reach
    norm: float  # 1, 2 or infinity
    slack: float  # 1 + the relative error of a float32 length
    shrinkage: float  # of the size at which cells are skipped, for eps > 0


class Scratch(NamedTuple):
    """A frame is an opened node, with the sizes to those of its children that are still to do."""

    frame_sizes: Array  # (frames, FAN_OUT) float32
    frame_children: Array  # (frames,) int64: the first child's cell
    frame_fronts: Array  # (frames + FAN_OUT,) float32: the least size of each, for eps > 0
    leaf_sizes: Array  # (LEAF_LANES,) float32
    entries: Array
    spare: Array


@inline
def _add(norm: float, sizes: Vector, gaps: Vector) -> Vector:
    if norm == 2.0:
        return sizes + gaps * gaps
    return sizes + absolute(gaps) if norm == 1.0 else maximum(sizes, absolute(gaps))


@inline
def _size_limit(screen: Screen, radius: float, error: float) -> float:
    """No point that is truly within `radius` has a larger computed size."""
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
    return 2.0 * COORDINATE_ERROR * total + UNDERFLOW


@inline
def _sizes_to_children(boxes: Array, node: int, point: Array, norm: float) -> Vector:
    sizes = splat(np.float32(0), FAN_OUT)
    for j in range(len(point)):
        at = (node * len(point) + j) * 2 * FAN_OUT
        value = splat(point[j], FAN_OUT)
        below = load(boxes, at + LOW * FAN_OUT, FAN_OUT) - value
        above = value - load(boxes, at + HIGH * FAN_OUT, FAN_OUT)
        sizes = _add(norm, sizes, maximum(maximum(below, above), 0.0))
    return sizes


@inline
def _scan_leaf(
    tree: BoxTree,
    leaf: int,
    point: Array,
    norm: float,
    limit: float,
    scratch: Scratch,
    listed: int,
    log: Log | None,
) -> int:
    """Add the leaf's points within `limit` to the shortlist, and return its new length."""
    start, count = tree.starts[leaf], tree.starts[leaf + 1] - tree.starts[leaf]
    for first in range(0, count, LEAF_LANES):
        sizes = splat(np.float32(0), LEAF_LANES)
        for j in range(len(point)):
            column = load(tree.points, start * len(point) + j * count + first, LEAF_LANES)
            sizes = _add(norm, sizes, column - point[j])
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
            scratch.entries[listed] = shortlist.entry(key, start + first + lane)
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
            if size < np.inf:
                record(log, SKIP_NODE, scratch.frame_children[frame] + child, size, limit)


@inline
def _next_cell(
    scratch: Scratch, frames: int, limit: float, nearest_first: bool, log: Log | None
) -> tuple[int, int]:
    """Take the next cell within `limit`. Returns it, or −1, and the number of frames left.

    Exact search goes depth first. Approximate search takes the nearest cell of all, so that it can
    stop at the first that is too far (Arya and Mount).
    """
    while frames:
        frame = _nearest_frame(scratch.frame_fronts, frames) if nearest_first else frames - 1
        sizes = load(scratch.frame_sizes, frame * FAN_OUT, FAN_OUT)
        least = lane_min(sizes)
        if least <= limit:
            child = lowest_bit(bits(sizes == least))
            sizes = where(lane_numbers(FAN_OUT) != child, sizes, np.inf)
            store(scratch.frame_sizes, frame * FAN_OUT, sizes)
            if nearest_first:
                scratch.frame_fronts[frame] = lane_min(sizes)
            if log is not None:
                record(log, VISIT_NODE, scratch.frame_children[frame] + child, least, limit)
            return scratch.frame_children[frame] + child, frames
        left = 0 if nearest_first else frame
        if log is not None:
            _record_skips(scratch, left, frames, limit, log)
        frames = left
    return -1, 0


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
    is_trusting: bool,
    log: Log | None,
) -> bool:
    """Fill one query's list. Returns whether every skip has turned out to be safe."""
    k, leaves, error = collector.rows.shape[1], len(tree.starts) - 1, _coordinate_error(point)
    proven = _size_limit(screen, radius_for(screen.reach, needed(collector, query)), error)
    row_limit = cell_limit = proven
    cell, frames, listed = leaves + len(tree.boxes) - 1, 0, 0
    while cell >= 0:
        if cell >= leaves:
            sizes = _sizes_to_children(tree.boxes, cell - leaves, point, screen.norm)
            store(scratch.frame_sizes, frames * FAN_OUT, sizes)
            scratch.frame_children[frames] = tree.first_child[cell - leaves]
            if collector.eps > 0.0:
                scratch.frame_fronts[frames] = lane_min(sizes)
            frames += 1
        else:
            before = listed
            listed = _scan_leaf(tree, cell, point, screen.norm, row_limit, scratch, listed, log)
            collector.work[EXAMINED] += tree.starts[cell + 1] - tree.starts[cell]
            is_due = listed > before and listed >= k + (k >> 5 << 3)
            if is_trusting and is_due:
                kth = bits_to_float(shortlist.kth_key(scratch.entries, scratch.spare, listed, k))
                row_limit = min(row_limit, _likely_limit(screen, kth, error))
                shrunk = _likely_limit(screen, kth * screen.shrinkage, error)
                cell_limit = min(cell_limit, shrunk if collector.eps > 0.0 else row_limit)
                listed = shortlist.keep_within(scratch.entries, listed, k, float_to_bits(row_limit))

        cell, frames = _next_cell(scratch, frames, cell_limit, collector.eps > 0.0, log)
        if cell < 0 or listed > (2 * k + LEAF_LANES if is_trusting else 0):
            for packed in scratch.entries[:listed]:
                row = int64(tree.order[shortlist.slot_of(packed)])
                found = distance(verifier, queries, query, row)
                if log is not None:
                    record(log, VERIFY_ROW, row, found, worst(collector, query))
                offer(collector, query, found, row)
            collector.work[VERIFIED] += listed
            listed = 0
            proven = _size_limit(screen, radius_for(screen.reach, needed(collector, query)), error)
            row_limit, cell_limit = min(row_limit, proven), min(cell_limit, proven)
            if is_set(collector.stop):
                return True
    return cell_limit >= proven


@kernel
def _search(
    tree: BoxTree,
    screen: Screen,
    verifier: Verifier,
    queries: Array,
    points: Array,
    collector: Collector,
    scratch: Scratch,
    may_trust: bool,
    log: Log | None,
) -> None:
    for query in range(len(queries)):
        is_trusting, point = may_trust, points[query]
        while not _walk(
            tree, screen, verifier, queries, query, point, collector, scratch, is_trusting, log
        ):
            is_trusting, collector.counts[query] = False, 0
        if is_set(collector.stop):
            return


def _norm_for(space: Space) -> float:
    """Of the three norms that the screen has, the one that bounds the metric's most tightly."""
    return 1.0 if space.p < 4 / 3 else 2.0 if space.p <= 4 else math.inf


class KdTree(Traceable):
    block_size = 4096

    def __init__(self, rows: Rows, workers: Workers, *, for_picture: bool = False) -> None:
        self._space, self._verifier = rows.space(), rows.verifier()
        self._norm = _norm_for(self._space)
        self._leaf_size = 32 if self._space.columns <= 4 else 128
        fan_out = FAN_OUT
        if for_picture:
            self._leaf_size, fan_out = PICTURE_LEAF_SIZE, 2
        self._tree = build_tree(rows.values, self._space, self._leaf_size, fan_out, workers)

    @staticmethod
    def serves(metric: Metric) -> bool:
        return metric.embedding is not None

    def arrange(self, queries: Array, workers: Workers) -> Array | None:
        if len(queries) <= QUERIES_PER_GROUP or len(self._tree.points) < SMALLEST_SORTED_TREE:
            return None
        return partition(self._space.place_all(queries, workers), QUERIES_PER_GROUP, workers).order

    def search(self, queries: Array, collector: Collector, log: Log | None = None) -> None:
        space, tree, k = self._space, self._tree, collector.rows.shape[1]
        slack = 1 + (space.columns + 16) * COORDINATE_ERROR
        shrinkage = space.shrinkage(collector.eps) ** (2 if self._norm == 2 else 1)
        screen = Screen(space.reach(self._norm), self._norm, slack, shrinkage)
        frames = len(tree.boxes) if collector.eps else min(len(tree.boxes), STACK_SIZE)
        entries, spare = shortlist.new_shortlists(1, 2 * k + LEAF_LANES + self._leaf_size)
        scratch = Scratch(
            np.empty((frames, FAN_OUT), np.float32),
            np.empty(frames, np.int64),
            np.empty(frames + FAN_OUT, np.float32),
            np.empty(LEAF_LANES, np.float32),
            entries[0],
            spare,
        )
        may_trust = collector.radius == NO_RADIUS and space.p == self._norm
        points = space.place(queries)
        _search(tree, screen, self._verifier, queries, points, collector, scratch, may_trust, log)

    def explain(
        self, query: Array, collector: Collector, log: Log
    ) -> tuple[list[Step], dict[int, Node]]:
        self.search(query, collector, log)
        tree, space, leaves = self._tree, self._space, len(self._tree.starts) - 1
        nodes = {
            leaf: Node(tree.order[start:stop].astype(np.int64), {})
            for leaf, (start, stop) in enumerate(itertools.pairwise(tree.starts))
        }
        for node, boxes in enumerate(tree.boxes):
            children = tuple(range(*tree.first_child[node : node + 2]))
            corners = space.in_row_units(boxes.T[: len(children)])
            for child, (low, high) in zip(children, corners, strict=True):
                nodes[child].geometry.update(low=low, high=high)
            members = np.concatenate([nodes[child].rows for child in children])
            around = {"low": corners[:, LOW].min(axis=0), "high": corners[:, HIGH].max(axis=0)}
            nodes[leaves + node] = Node(members, around, children)

        def to_length(size: float) -> float:
            length = math.sqrt(size) if self._norm == 2 else size
            return math.inf if size >= NO_LIMIT else space.length_in_row_units(length)

        return [Step("visit_node", len(nodes) - 1, 0.0, math.inf), *steps_of(log, to_length)], nodes
