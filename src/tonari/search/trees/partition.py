"""Orders points so that near ones come together, by splitting them on one axis at a time."""

from typing import NamedTuple

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.workers import Workers
from tonari.search.trees.splitting import split_down
from tonari.search.trees.top_splits import split_top

MIN_SAMPLED_ROWS = 1 << 16  # for fewer, the first splits are quick one by one
MIN_TASK_ROWS = 8192
MAX_SHARED_ROWS = 1 << 20  # a task on so many is still too short to hold up Ctrl-C


class Partition(NamedTuple):
    """Points in leaves: leaf i holds `order[starts[i]:starts[i + 1]]`, in rising order.

    `depths[i]` is the depth of the split between leaves i − 1 and i, which defines the whole tree.
    """

    order: Array  # (points,) uint32
    starts: Array  # (leaves + 1,) int64
    depths: Array  # (leaves + 1,) uint8, 0 at both ends


def _starts(depths: Array) -> Array:
    return np.concatenate([[0], np.flatnonzero(depths > 0), [len(depths) - 1]])


def partition(points: Array, leaf_size: int, workers: Workers) -> Partition:
    """Split (points, columns) float32 into leaves of at most `leaf_size`, whatever the threads."""
    count = len(points)
    order, depths = np.arange(count, dtype=np.uint32), np.zeros(count + 1, np.uint8)
    slots, starts, largest = (order, np.empty_like(order), depths), np.array([0, count]), count
    if count >= MIN_SAMPLED_ROWS:
        split_top(points, slots, workers)
        largest = int(np.diff(starts := _starts(depths)).max())

    # Each round halves the parts, so that the next has work for twice as many threads.
    while largest > leaf_size:
        is_last = largest <= max(MIN_TASK_ROWS, count // (4 * workers.threads))
        largest = leaf_size if is_last else max(leaf_size, largest * 5 // 9)
        tasks = [(starts[at : at + 2], largest) for at in range(len(starts) - 1)]
        (workers.share if count <= MAX_SHARED_ROWS else workers.run)(
            lambda task: split_down(points, slots, *task, workers.stop), tasks
        )
        starts = _starts(depths)
    return Partition(order, starts, depths[starts])
