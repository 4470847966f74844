"""Estimates of one query's time, in nanoseconds of one core, from which searches are planned.

Only their ratios matter. The constants come from forced runs on Gaussian, low-rank, clustered and
real data; `python -m benchmarks.planner` shows how well they choose.
"""

import math

from tonari.search import host

TYPICAL_K = 10
_TILE_NS_PER_VALUE = 2.8 / host.UNIT.bits
_TILE_OVERHEAD_COLUMNS = 5


def _verifying(columns: int) -> float:
    return 50 + 0.2 * columns


def brute(rows: int, columns: int) -> float:
    tiles = rows * (columns + _TILE_OVERHEAD_COLUMNS) * _TILE_NS_PER_VALUE
    return 3000 + tiles + TYPICAL_K * _verifying(columns)


def projection(
    rows: int, columns: int, width: int, shares: tuple[float, float], sample: int
) -> float:
    """`shares` of `sample` rows passed a screen on the fewest axes, and one of `width`."""
    scanned = rows * min(1.0, 1.3 * shares[0] ** 0.4)
    tiles = 1.2 * scanned * (width + _TILE_OVERHEAD_COLUMNS) + 4 * columns * width
    # A power law through two fixed points: a perfect screen passes k rows, a useless one all.
    exponent = max(1.0, math.log(max(rows / TYPICAL_K, 1)) / math.log(max(sample, 2)))
    survivors = min(rows, 2 * rows * shares[1] ** exponent)
    return 6000 + tiles * _TILE_NS_PER_VALUE + survivors * _verifying(columns)


def kd_tree(rows: int, columns: int, share: float, sample: int) -> float:
    """A search of a tree on `sample` rows scanned this `share` of them."""
    # The less a tree prunes on the sample, the faster its work grows with more rows.
    growth = 0.15 + 0.4 * share + 0.45 * share**20
    return 1000 + share * sample * math.pow(rows / sample, growth) * 0.2 * columns
