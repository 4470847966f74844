"""Estimates of one query's time, in nanoseconds of one core, from which searches are planned.

Only their ratios matter. The constants come from forced runs on Gaussian, low-rank, clustered and
real data; `python -m benchmarks.planner` shows how well they choose.
"""

import math
import sys
from typing import NamedTuple

from tonari._numba import host

TYPICAL_K = 10
_TILE_NS_PER_VALUE = 2.8 / host.UNIT.bits
_TILE_OVERHEAD_COLUMNS = 5
_COARSE_SHARE = 0.55  # of the tile's time for 16-bit codes
_SURVIVOR_GROWTH = 0.85  # a projection's survivors grow as this power of k
_LONG_LISTS = (48, 64, 96, 128, 192, 256, 384, 512, 768, 1024)


class Cost(NamedTuple):
    """For a list of `TYPICAL_K`."""

    screening: float
    verifying: float

    @property
    def total(self) -> float:
        return self.screening + self.verifying


def _verifying(columns: int) -> float:
    return 50 + 0.2 * columns


def _tiles(rows: float, columns: float) -> float:
    return rows * (columns + _TILE_OVERHEAD_COLUMNS) * _TILE_NS_PER_VALUE


def _depth(rows: int, sample: int) -> float:
    """The power that takes a sample's nearest share of itself to a list's share of all rows."""
    return max(1.0, math.log(max(rows / TYPICAL_K, 1)) / math.log(max(sample, 2)))


def brute(rows: int, columns: int, *, is_coarse: bool) -> Cost:
    tiles = _tiles(rows, columns * (_COARSE_SHARE if is_coarse else 1))
    return Cost(3000 + tiles, TYPICAL_K * _verifying(columns))


def longest_coarse_list(rows: int, columns: int, crowding: float, sample: int) -> int:
    """Coarse codes could not tell `crowding` of `sample` rows from a probe's nearest."""
    saving = _tiles(rows, columns) - _tiles(rows, columns * _COARSE_SHARE)
    # Each extra survivor is also listed, and displaced, a few times on the way.
    each = (crowding ** _depth(rows, sample) - 1) * (_verifying(columns) + 100)
    return int(saving / max(each, 1))


def projection(
    rows: int, columns: int, width: int, shares: tuple[float, float], sample: int
) -> Cost:
    """`shares` of `sample` rows passed a screen on the fewest axes, and one of `width`."""
    scanned = rows * min(1.0, 1.3 * shares[0] ** 0.4)
    tiles = 1.2 * _tiles(scanned, width) + 4 * columns * width * _TILE_NS_PER_VALUE
    # A power law through two fixed points: a perfect screen passes k rows, a useless one all.
    survivors = min(rows, 2 * rows * shares[1] ** _depth(rows, sample))
    return Cost(6000 + tiles, survivors * _verifying(columns))


def longest_projected_list(projected: Cost, whole: Cost) -> int:
    """Past this k, a projection's extra survivors cost more than screening all the columns."""
    for k in _LONG_LISTS:
        growth = k / TYPICAL_K
        extra = projected.verifying * growth**_SURVIVOR_GROWTH - whole.verifying * growth
        if extra > max(whole.screening - projected.screening, 0):
            return k
    return sys.maxsize


def kd_tree(rows: int, columns: int, share: float, sample: int) -> float:
    """A search of a tree on `sample` rows scanned this `share` of them."""
    # The less a tree prunes on the sample, the faster its work grows with more rows.
    growth = 0.15 + 0.4 * share + 0.45 * share**20
    return 1000 + share * sample * math.pow(rows / sample, growth) * 0.2 * columns
