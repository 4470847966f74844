"""Builds the kd-tree: leaves of points under nodes that hold up to 16 children's bounding boxes.

A node stands for about four levels of two-way splits. One pass over its columns then gives the
distance to all its children at once, with no branch to mispredict.
"""

from typing import NamedTuple

import numpy as np

from tonari._numba.jit import kernel
from tonari._utils.arrays import Array, aligned_empty
from tonari._utils.workers import Workers
from tonari.search.metrics.space import Space
from tonari.search.trees.partition import partition
from tonari.search.trees.splitting import STACK_SIZE

FAN_OUT = 16
LEAF_SIZE = 96
LEAF_LANES = 32  # points that a leaf scan measures at once
LOW, HIGH = range(2)


class BoxTree(NamedTuple):
    """A kd-tree. Its cells are numbered leaves first, then nodes from the bottom up to the root."""

    order: Array  # (rows,) uint32: the row in each slot
    starts: Array  # (leaves + 1,) int64: each leaf's first slot
    points: Array  # flat float32: leaf after leaf, each column-major, and LEAF_LANES to spare
    boxes: Array  # (nodes, columns, 2, FAN_OUT) float32; an absent child is at infinity
    first_child: Array  # (nodes + 1,) int64: a node's children are consecutive cells


@kernel
def _fill_leaves(embedded: Array, starts: Array, points: Array, bounds: Array) -> None:
    """Write row-major `embedded`, which begins at slot `starts[0]`, into leaves, and bound them."""
    columns = embedded.shape[1]
    for leaf in range(len(starts) - 1):
        members = embedded[starts[leaf] - starts[0] : starts[leaf + 1] - starts[0]]
        count = len(members)
        for j in range(columns):
            column = points[starts[leaf] * columns + j * count :]
            low = high = members[0, j]
            for at in range(count):
                column[at] = value = members[at, j]
                low, high = min(low, value), max(high, value)
            bounds[leaf, j, LOW], bounds[leaf, j, HIGH] = low, high


@kernel
def _group(depths: Array, fan_out: int, stops: Array, firsts: Array) -> int:
    """Group cells into the largest subtrees of at most `fan_out`. Returns the number of groups."""
    start, stops[0], top, groups = 0, len(depths) - 1, 0, 0
    while top >= 0:
        stop = stops[top]
        if stop - start > fan_out:
            cut = start + 1
            for at in range(cut, stop):
                cut = at if depths[at] < depths[cut] else cut
            top += 1
            stops[top] = cut
            continue
        # Lopsided splits leave tiny groups, each of which would take a whole node.
        if groups == 0 or stop - firsts[groups - 1] > fan_out // 2:
            firsts[groups] = start
            groups += 1
        start, top = stop, top - 1
    firsts[groups] = start
    return groups


@kernel
def _fill_nodes(cell_bounds: Array, firsts: Array, boxes: Array, bounds: Array) -> None:
    for node in range(len(boxes)):
        children = cell_bounds[firsts[node] : firsts[node + 1]]
        for j in range(boxes.shape[1]):
            low, high = children[0, j, LOW], children[0, j, HIGH]
            for child in range(FAN_OUT):
                boxes[node, j, LOW, child] = boxes[node, j, HIGH, child] = np.inf
            for child in range(len(children)):
                boxes[node, j, LOW, child] = children[child, j, LOW]
                boxes[node, j, HIGH, child] = children[child, j, HIGH]
                low, high = min(low, children[child, j, LOW]), max(high, children[child, j, HIGH])
            bounds[node, j, LOW], bounds[node, j, HIGH] = low, high


def _levels(depths: Array, fan_out: int) -> list[Array]:
    """Group cells from the bottom up. Node i of a level holds cells `level[i]:level[i + 1]`."""
    levels: list[Array] = []
    while not levels or len(levels[-1]) > 2:
        firsts = np.empty(len(depths), np.int64)
        nodes = _group(depths, fan_out, np.empty(STACK_SIZE, np.int64), firsts)
        levels.append(firsts[: nodes + 1])
        depths = depths[levels[-1]]
    return levels


def _bound_level(cell_bounds: Array, firsts: Array, boxes: Array, workers: Workers) -> Array:
    """Fill one level's `boxes` from the bounds of the cells below. Returns its nodes' bounds."""
    bounds = np.empty(boxes.shape[:3], np.float32)
    workers.each_piece(
        lambda span: _fill_nodes(cell_bounds, firsts[span.start :], boxes[span], bounds[span]),
        len(boxes),
        boxes[0].size,
    )
    return bounds


def build_tree(
    rows: Array, space: Space, leaf_size: int, fan_out: int, workers: Workers
) -> BoxTree:
    """Embed the rows, split them into leaves, and group those under nodes from the bottom up."""
    count, columns = len(rows), space.columns
    points = np.empty(count * columns + LEAF_LANES, np.float32)
    points[count * columns :] = 0
    in_row_order = space.embed_all(rows, workers, out=points[: count * columns].reshape(count, -1))
    order, starts, depths = partition(in_row_order, leaf_size, workers)
    bounds = np.empty((len(starts) - 1, columns, 2), np.float32)

    # Embedding the rows again lets the leaves overwrite the first copy, and so halves the memory.
    def fill(leaves: slice) -> None:
        embedded = space.embed(rows, order[starts[leaves.start] : starts[leaves.stop]])
        _fill_leaves(embedded, starts[leaves.start : leaves.stop + 1], points, bounds[leaves])

    workers.each_piece(fill, len(bounds), leaf_size * columns)

    levels = _levels(depths, fan_out)
    child_counts = np.concatenate([[0], *map(np.diff, levels)])
    boxes, first = aligned_empty((len(child_counts) - 1, columns, 2, FAN_OUT), np.float32), 0
    for firsts in levels:
        bounds = _bound_level(bounds, firsts, boxes[first : first + len(firsts) - 1], workers)
        first += len(bounds)
    return BoxTree(order, starts, points, boxes, child_counts.cumsum())
