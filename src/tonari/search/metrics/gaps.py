"""Closes wide gaps among a column's values, such as the one above a code of -9999 for "missing".

Such a gap would take up all of a quantizer's range. Closing it brings no two rows farther apart,
and what is left of it still keeps rows on its two sides from seeming near.
"""

from typing import NamedTuple

import numpy as np
import scipy

from tonari._numba.jit import kernel
from tonari._numba.vectors import load, maximum, minimum, splat, store
from tonari._utils.arrays import Array

MIN_RANGE_RATIO = 16  # see `_is_uneven`
TRIAL_QUERIES, TRIAL_NEIGHBOR = 16, 4
MIN_GAP = 16  # in distances to a near row; two of those are left of it
MIN_SIDE = 3  # rows of the sample on each side, or it is only the column's tail
MAX_GAPS, MAX_GAPS_PER_COLUMN = 64, 8  # whichever is more; each costs a pass over the rows
LANES = 4


class Stretches(NamedTuple):
    """The stretches of values that keep their length. The rest shrink to nothing."""

    columns: Array  # those that have gaps
    lows: Array  # (stretches, those columns), padded with empty stretches, and to whole LANES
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
    if not len(chosen := np.flatnonzero(is_closed.any(axis=1))):
        return None
    lows, highs = np.zeros((2, 1 + is_closed.sum(axis=1).max(), -(-len(chosen) // LANES) * LANES))
    for at, own in enumerate(chosen):
        column, closed, spare = values[own], is_closed[own], reach / scales[wide[own]]
        lows[: 1 + closed.sum(), at] = np.append(-np.inf, column[1:][closed] - spare)
        highs[: 1 + closed.sum(), at] = np.append(column[:-1][closed] + spare, np.inf)
    return Stretches(wide[chosen], lows, highs)


@kernel
def _close(rows: Array, stretches: Stretches, origins: Array, values: Array) -> None:
    columns, lows, highs = stretches
    for row in rows:
        for at, j in enumerate(columns):
            values[at] = row[j]
        for first in range(0, len(values), LANES):
            some, totals = load(values, first, LANES), splat(0.0, LANES)
            for at in range(first, lows.size, len(values)):
                within = minimum(maximum(some, load(lows, at, LANES)), load(highs, at, LANES))
                totals += within - load(origins, at, LANES)
            store(values, first, totals)
        for at, j in enumerate(columns):
            row[j] = values[at]


def close_gaps(rows: Array, stretches: Stretches, typical_row: Array) -> None:
    """Replace float64 values by how much of the stretches lies between them and the typical row's.

    The terms of that sum have one sign, so it is rounded by a tiny part of itself.
    """
    values = np.resize(typical_row[stretches.columns], stretches.lows.shape[1])
    _close(rows, stretches, values.clip(stretches.lows, stretches.highs), values)
