"""Orders points so that near ones come together, by splitting them on one axis at a time."""

from typing import NamedTuple

import numpy as np

from tonari._numba.jit import inline, int64, kernel
from tonari._numba.scalars import is_set, prefetch
from tonari._utils.arrays import Array
from tonari._utils.workers import Workers

# Below this depth, ranges are simply halved, which bounds the work on any data.
MAX_SPLIT_DEPTH = 100
STACK_SIZE = MAX_SPLIT_DEPTH + 34
MIN_SAMPLE, MAX_SAMPLE = 12, 256
GOLDEN_STEP = 0x9E3779B9  # spreads samples evenly, in step with no grid
ROWS_AHEAD = 48
MIN_TASK_ROWS = 16_384
MAX_SHARED_ROWS = 1 << 20  # a task on so many is still too short to hold up Ctrl-C


class Partition(NamedTuple):
    """Points in leaves: leaf i holds `order[starts[i]:starts[i + 1]]`, in rising order.

    `depths[i]` is the depth of the split between leaves i − 1 and i, which defines the whole tree.
    """

    order: Array  # (points,) uint32
    starts: Array  # (leaves + 1,) int64
    depths: Array  # (leaves + 1,) uint8, 0 at both ends


@inline
def _widest_axis_and_mean(points: Array, members: Array, moments: Array) -> tuple[int, float]:
    """Choose a split from a sample. Unlike a median, a mean falls between a column's 0s and 1s."""
    count, columns = len(members), points.shape[1]
    size = min(MIN_SAMPLE + count // 64, MAX_SAMPLE)
    origin, sums, squares = points[members[0]], moments[0], moments[1]
    for j in range(columns):
        sums[j] = squares[j] = 0.0
    for draw in range(1, size):
        point = points[members[(draw * GOLDEN_STEP & 0xFFFFFFFF) * count >> 32]]
        for j in range(columns):
            gap = point[j] - origin[j]
            sums[j] += gap
            squares[j] += gap * gap
    fraction = np.float32(1 / size)
    axis, widest = 0, np.float32(-1)
    for j in range(columns):
        spread = squares[j] - sums[j] * fraction * sums[j]
        axis, widest = (j, spread) if spread > widest else (axis, widest)
    return axis, origin[axis] + sums[axis] * fraction


@inline
def _move_low_first(points: Array, axis: int, middle: float, members: Array, spare: Array) -> int:
    """A stable partition with no branches. Returns how many values are at most `middle`."""
    low = high = np.uint64(0)
    values, columns, last = points[:, axis], points.shape[1], len(members) - 1
    for at, member in enumerate(members):
        prefetch(points, int64(members[min(at + ROWS_AHEAD, last)]) * columns + axis)
        members[low] = spare[high] = member
        is_low = values[member] <= middle
        low += np.uint64(is_low)
        high += np.uint64(not is_low)
    moved = members[low:]
    for at in range(len(moved)):
        moved[at] = spare[at]
    return int64(low)


@kernel
def _split_down(
    points: Array,
    order: Array,
    spare: Array,
    depths: Array,
    bounds: Array,
    largest: int,
    moments: Array,
    stops: Array,
    stop_flag: Array,
) -> None:
    """Split each range between `bounds` until no part has more than `largest` points."""
    for part in range(len(bounds) - 1):
        start, stops[0], top = bounds[part], bounds[part + 1], 0
        while top >= 0 and not is_set(stop_flag):
            stop = stops[top]
            if stop - start <= largest:
                start, top = stop, top - 1
                continue
            depth = max(depths[start], depths[stop]) + 1
            members, low = order[start:stop], 0
            if depth <= MAX_SPLIT_DEPTH:
                axis, middle = _widest_axis_and_mean(points, members, moments)
                low = _move_low_first(points, axis, middle, members, spare[start:stop])
            cut = start + (low if 0 < low < len(members) else len(members) // 2)
            depths[cut] = depth
            top += 1
            stops[top] = cut


def partition(points: Array, leaf_size: int, workers: Workers) -> Partition:
    """Split (points, columns) float32 into leaves of at most `leaf_size`, whatever the threads."""
    count, columns = points.shape
    order, spare = np.arange(count, dtype=np.uint32), np.empty(count, np.uint32)
    depths = np.zeros(count + 1, np.uint8)
    starts = np.array([0, count])

    def split(task: tuple[Array, int]) -> None:
        moments, stops = np.empty((2, columns), np.float32), np.empty(STACK_SIZE, np.int64)
        _split_down(points, order, spare, depths, *task, moments, stops, workers.stop)

    # Each round halves the parts, so that the next has work for twice as many threads.
    largest = count
    while largest > leaf_size:
        is_last = largest <= max(MIN_TASK_ROWS, count // (4 * workers.threads))
        largest = leaf_size if is_last else max(leaf_size, largest * 5 // 9)
        tasks = [(starts[at : at + 2], largest) for at in range(len(starts) - 1)]
        (workers.share if count <= MAX_SHARED_ROWS else workers.run)(split, tasks)
        starts = np.concatenate([[0], np.flatnonzero(depths > 0), [count]])
    return Partition(order, starts, depths[starts])
