"""Closes wide gaps among a column's values, such as the one above a code of -9999 for "missing".

Such a gap would take up all of a quantizer's range. Closing it brings no two rows farther apart,
and what is left of it still keeps rows on its two sides from seeming near.
"""

from typing import NamedTuple

import numpy as np
import scipy

from tonari._numba.jit import kernel
from tonari._utils.arrays import Array

MIN_RANGE_RATIO = 16  # see `_is_uneven`
TRIAL_QUERIES, TRIAL_NEIGHBOR = 16, 4
MIN_GAP = 16  # in distances to a near row; two of those are left of it
MIN_SIDE = 3  # rows of the sample on each side, or it is only the column's tail
MAX_GAPS, MAX_GAPS_PER_COLUMN = 64, 8  # whichever is more; each costs a pass over the rows


class Stretches(NamedTuple):
    """The stretches of values that keep their length, by column. The rest shrink to nothing."""

    columns: Array
    lows: Array
    highs: Array


def _is_uneven(sample: Array, scales: Array, ranges: Array) -> bool:
    """Whether the widest column is far wider than the median one, or than what its values fill."""
    widest = ranges.argmax()
    steps = np.diff(np.sort(sample[:, widest]))
    steps = np.sort(steps[steps > 0])
    filled = len(steps) * steps[len(steps) // 2] * scales[widest] if len(steps) else 0
    return bool(ranges[widest] > MIN_RANGE_RATIO * min(np.sort(ranges)[len(ranges) // 2], filled))


def find_gaps(sample: Array, scales: Array) -> Stretches | None:
    """Find any gaps in a float64 `sample`, whose distances count its columns by `scales`."""
    with np.errstate(over="ignore", invalid="ignore"):
        ranges = np.ptp(sample, axis=0) * scales
        if len(sample) < 2 * TRIAL_QUERIES or not _is_uneven(sample, scales, ranges):
            return None
        distances = np.sort(
            scipy.spatial.distance.cdist(sample[:TRIAL_QUERIES] * scales, sample * scales), axis=1
        )
        reach = np.sort(distances[:, TRIAL_NEIGHBOR])[TRIAL_QUERIES * 3 // 4]
        wide = np.flatnonzero(ranges > MIN_GAP * reach) if reach > 0 else np.arange(0)
        values = np.sort(sample[:, wide], axis=0)[MIN_SIDE - 1 : 1 - MIN_SIDE].T
        gaps = np.diff(values) * scales[wide, None]
    is_closed, most = gaps > MIN_GAP * reach, max(MAX_GAPS, MAX_GAPS_PER_COLUMN * len(wide))
    if is_closed.sum() > most:
        is_closed = gaps > np.sort(gaps, axis=None)[-1 - most]
    found = []
    for number, column, closed in zip(wide, values, is_closed, strict=True):
        if closed.any():
            spare = reach / scales[number]
            lows, highs = column[1:][closed] - spare, column[:-1][closed] + spare
            numbers = np.full(len(lows) + 1, number)
            found.append((numbers, np.append(-np.inf, lows), np.append(highs, np.inf)))
    return Stretches(*map(np.concatenate, zip(*found, strict=True))) if found else None


@kernel
def close_gaps(rows: Array, stretches: Stretches, typical_row: Array) -> None:
    """Replace float64 values by how much of the stretches lies between them and the typical row's.

    The terms of that sum have one sign, so it is rounded by a tiny part of itself.
    """
    for row in rows:
        total = 0.0
        for at, j in enumerate(stretches.columns):
            low, high = stretches.lows[at], stretches.highs[at]
            total += min(max(row[j], low), high) - min(max(typical_row[j], low), high)
            if high == np.inf:  # the column's last stretch
                row[j], total = total, 0.0
