"""Estimates of one query's time, in nanoseconds of one core, from which searches are planned.

Only their ratios matter. They were fitted to the benchmark's workloads and to Gaussian data.
"""

import math

from tonari.search import host

TYPICAL_K = 10
_TILE_NS_PER_VALUE = 2.4 / host.UNIT.bits


def verifying(columns: int) -> float:
    return 15 + 0.15 * columns


def brute(rows: int, columns: int) -> float:
    return rows * (columns + 6) * _TILE_NS_PER_VALUE + 1500 + 2 * TYPICAL_K * verifying(columns)


def projection(rows: int, columns: int, width: int, share: float, sample: int) -> float:
    """`share` of `sample` rows passed the screen at a probe's nearest distance."""
    # A power law through two fixed points: a perfect screen passes k rows, a useless one all.
    exponent = max(1.0, math.log(max(rows / TYPICAL_K, 1)) / math.log(max(sample, 2)))
    survivors = min(rows, 2 * rows * share**exponent)
    scanned = rows * min(1.0, 0.2 + 4 * math.sqrt(share))
    tiles = (scanned * (width + 6) + 4 * columns * width) * _TILE_NS_PER_VALUE
    return tiles + 3000 + survivors * verifying(columns)


def kd_tree(examined: float, columns: int) -> float:
    return 400 + examined * (0.35 + 0.06 * columns)
