"""Closes wide gaps among a column's values, such as the one above a code of -9999 for "missing".

Such a gap would take up all of a quantizer's range. Closing it brings no two rows farther apart,
and what is left of it still keeps rows on its two sides from seeming near.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from tonari._utils.arrays import Array

MIN_RANGE_RATIO = 16  # unless some column is this much wider than the median one, none is looked at
TRIAL_QUERIES, TRIAL_NEIGHBOR = 16, 4
MIN_GAP = 16  # in distances to a near row; two of those are left of it
MIN_SIDE = 3  # rows of the sample on each side, or it is only the column's tail
MAX_GAPS = 64


class Column(NamedTuple):
    """The stretches of a column's values that keep their length. The rest shrink to nothing."""

    number: int
    lows: Array
    highs: Array


def find_gaps(sample: Array, scales: Array) -> list[Column]:
    """Find the columns with gaps in a float64 `sample`, whose distances count them by `scales`."""
    with np.errstate(over="ignore", invalid="ignore"):
        ranges = np.ptp(sample, axis=0) * scales
        is_uneven = ranges.max() > MIN_RANGE_RATIO * np.sort(ranges)[len(ranges) // 2]
        if len(sample) < 2 * TRIAL_QUERIES or not is_uneven:
            return []
        distances = np.sort(cdist(sample[:TRIAL_QUERIES] * scales, sample * scales), axis=1)
        reach = np.sort(distances[:, TRIAL_NEIGHBOR])[TRIAL_QUERIES * 3 // 4]
        wide = np.flatnonzero(ranges > MIN_GAP * reach) if reach > 0 else np.arange(0)
        values = np.sort(sample[:, wide], axis=0)[MIN_SIDE - 1 : 1 - MIN_SIDE].T
        gaps = np.diff(values) * scales[wide, None]
    is_closed = gaps > MIN_GAP * reach
    if is_closed.sum() > MAX_GAPS:
        is_closed = gaps > np.sort(gaps, axis=None)[-1 - MAX_GAPS]
    columns = []
    for number, column, closed in zip(wide, values, is_closed, strict=True):
        if closed.any():
            spare = reach / scales[number]
            lows, highs = column[1:][closed] - spare, column[:-1][closed] + spare
            columns.append(Column(int(number), np.append(-np.inf, lows), np.append(highs, np.inf)))
    return columns


def close_gaps(rows: Array, columns: Sequence[Column], typical_row: Array) -> None:
    """Replace values by how much of the stretches lies between them and the typical row's.

    The terms of that sum have one sign, so it is rounded by a tiny part of itself.
    """
    for number, lows, highs in columns:
        origins = typical_row[number].clip(lows, highs)
        rows[:, number] = (rows[:, number, None].clip(lows, highs) - origins).sum(axis=1)
