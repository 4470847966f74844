"""Splits ranges of points in two, on one axis at a time."""

from typing import NamedTuple

import numpy as np

from tonari._numba.jit import inline, int64, kernel
from tonari._numba.scalars import is_set, prefetch
from tonari._utils.arrays import Array

# Below this depth, ranges are simply halved, which bounds the work on any data.
MAX_SPLIT_DEPTH = 100
STACK_SIZE = MAX_SPLIT_DEPTH + 34
MIN_SAMPLE, MAX_SAMPLE = 12, 256
GOLDEN_STEP = 0x9E3779B9  # spreads samples evenly, in step with no grid
ROWS_AHEAD = 48


class Splits(NamedTuple):
    """How some cuts were made: the points from `starts` to `stops`, by `axes` and `middles`."""

    starts: Array
    stops: Array
    axes: Array
    middles: Array  # float32; the low side is at most this


def new_splits(count: int) -> Splits:
    starts, stops, axes = np.zeros((3, count), np.int64)
    return Splits(starts, stops, axes, np.empty(count, np.float32))


_NO_SPLITS = new_splits(0)


@inline
def _widest_axis_and_mean(
    points: Array, members: Array, size: int, moments: Array
) -> tuple[int, np.float32]:
    """Choose a split from a sample. Unlike a median, a mean falls between a column's 0s and 1s."""
    count, columns = len(members), points.shape[1]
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
def move_low_first(
    points: Array, axis: int, middle: np.float32, members: Array, spare: Array
) -> int:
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
    splits: Splits,
) -> None:
    is_kept = len(splits.axes) > 0
    for part in range(len(bounds) - 1):
        start, stops[0], top = bounds[part], bounds[part + 1], 0
        while top >= 0 and not is_set(stop_flag):
            stop = stops[top]
            if stop - start <= largest:
                start, top = stop, top - 1
                continue
            depth = max(depths[start], depths[stop]) + 1
            members = order[start:stop]
            # Splits that are kept will serve many more points than these.
            size = MAX_SAMPLE if is_kept else min(MIN_SAMPLE + len(members) // 64, MAX_SAMPLE)
            axis, middle = _widest_axis_and_mean(points, members, size, moments)
            cut = start
            if depth <= MAX_SPLIT_DEPTH:
                cut += move_low_first(points, axis, middle, members, spare[start:stop])
            if not start < cut < stop:
                cut, middle = (start + stop) // 2, np.float32(np.inf)
            depths[cut] = depth
            if is_kept:
                splits.starts[cut], splits.stops[cut] = start, stop
                splits.axes[cut], splits.middles[cut] = axis, middle
            top += 1
            stops[top] = cut


def split_down(
    points: Array,
    slots: tuple[Array, Array, Array],
    bounds: Array,
    largest: int,
    stop_flag: Array,
    splits: Splits = _NO_SPLITS,
) -> None:
    """Split each range between `bounds` until no part has more than `largest` points.

    `slots` are the order of the points, spare room, and the depth of the cut before each. Any
    `splits` get the making of each cut, at its slot.
    """
    scratch = np.empty((2, points.shape[1]), np.float32), np.empty(STACK_SIZE, np.int64)
    _split_down(points, *slots, bounds, largest, *scratch, stop_flag, splits)
