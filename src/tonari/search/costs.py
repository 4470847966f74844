"""Estimates of one query's time, in nanoseconds of one core, from which searches are planned.

Only their ratios matter. The constants come from forced runs on Gaussian, low-rank, clustered and
real data; `python -m benchmarks.planner` shows how well they choose.
"""

import math
import sys
from typing import NamedTuple

import numpy as np

from tonari._numba import host
from tonari._numba.word_sums import IS_IN_RUNS
from tonari._utils.arrays import Array

TYPICAL_K = 10
QUERIES_PER_BUILD = 8  # naive scans that take about as long as building any screen
TRIAL_QUERIES = 32  # rows that stand in for queries when a method is tried on a sample
# Without VNNI, a product and its sum take two instructions.
_TILE_NS_PER_VALUE = (2.8 if host.HAS_VNNI else 5.0) / host.UNIT.bits
_TILE_OVERHEAD_COLUMNS = 5
_PRESCREEN_TIME = 0.55  # as a fraction of the tile's time in 16 bits
_FLOAT_TIME = 2.5  # the same
# Summing bytes in runs of 16 bits costs as much as this many more columns.
_RUN_OVERHEAD_COLUMNS = 7 if IS_IN_RUNS else 0
_SURVIVOR_GROWTH = 0.85  # a projection's survivors grow as this power of k
_CACHED_LEAF_COLUMNS = 16  # with more, the leaves that one query read are gone by the next
_PRUNED_DIMENSIONS = 7  # with up to about so many, a tree's work hardly grows with its rows
_LARGE_KS = (48, 64, 96, 128, 192, 256, 384, 512, 768, 1024)


class Cost(NamedTuple):
    """The time of one query with k = `TYPICAL_K`."""

    screening: float
    verifying: float

    @property
    def total(self) -> float:
        return self.screening + self.verifying


class TreeTrial(NamedTuple):
    """What a kd-tree did on a sample."""

    rows: int
    fraction: float  # of those, that a search scanned
    dimension: float  # the intrinsic one, around a typical query


def squared_distances(a: Array, b: Array) -> Array:
    """Rough squared distances from each row of `a` to each of `b`, for trials only."""
    return np.asarray((a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T)


def _verifying(columns: int) -> float:
    return 50 + 0.2 * columns


def _tiles(rows: float, columns: float) -> float:
    return rows * (columns + _TILE_OVERHEAD_COLUMNS) * _TILE_NS_PER_VALUE


def _prescreen_tiles(rows: float, columns: float) -> float:
    return _tiles(rows, columns * _PRESCREEN_TIME + _RUN_OVERHEAD_COLUMNS)


def _depth(rows: int, sample: int) -> float:
    """The power that turns 1 / `sample`, the nearest of a sample, into k / `rows`."""
    return max(1.0, math.log(max(rows / TYPICAL_K, 1)) / math.log(max(sample, 2)))


def brute(rows: int, columns: int, *, has_prescreen: bool) -> Cost:
    """The cost of screening every row on all its columns."""
    tiles = (_prescreen_tiles if has_prescreen else _tiles)(rows, columns)
    return Cost(3000 + tiles, TYPICAL_K * _verifying(columns))


def float_scan(rows: int, columns: int) -> float:
    """The cost of screening every row in float32."""
    return _FLOAT_TIME * _tiles(rows, columns)


def verified_in(nanoseconds: float, columns: int) -> int:
    """How many rows can be verified in that time."""
    return int(nanoseconds / _verifying(columns))


def blas_seconds(rows: int, columns: int, queries: int, verified: float) -> float:
    """The time, in seconds, of a search in NumPy that verifies so many rows for each query."""
    each = rows * (0.9 + 0.02 * columns) + verified * (150 + 2.7 * columns)
    return 1e-3 + 1e-9 * (6 * rows * columns + queries * each)


def sparse_blas_seconds(
    shape: tuple[int, int], values: int, queries: tuple[int, float], verified: float
) -> float:
    """The same, for sparse rows of so many values in all, and so many queries of so many each."""
    (rows, columns), (count, own) = shape, queries
    each = 10 * rows + 2 * values + 50 * own + verified * (500 + 125 * (values / rows + own))
    return 2e-3 + 1e-9 * (15 * values + 5 * columns + count * each)


def passing_per_neighbor(rows: int, crowding: float, sample: int) -> float:
    """How many rows pass a screen that could not tell `crowding` of a sample from the nearest."""
    return math.pow(crowding, _depth(rows, sample))


def max_prescreened_k(rows: int, columns: int, crowding: float, sample: int) -> int:
    """The largest k for which the 8-bit prescreen pays.

    In a trial on `sample` rows, it could not tell `crowding` of them from a query's nearest.
    """
    saving = _tiles(rows, columns) - _prescreen_tiles(rows, columns)
    # Each extra survivor is also listed, and displaced, a few times on the way.
    each = (passing_per_neighbor(rows, crowding, sample) - 1) * (_verifying(columns) + 150)
    return int(saving / max(each, 1))


def projection(
    rows: int, columns: int, width: int, fractions: tuple[float, float], sample: int
) -> Cost:
    """The cost of screening on `width` projected columns.

    Of `sample` rows, `fractions` passed a screen on the fewest axes, and one on `width`.
    """
    scanned = rows * min(1.0, 1.3 * fractions[0] ** 0.4)
    tiles = 1.2 * _tiles(scanned, width) + 4 * columns * width * _TILE_NS_PER_VALUE
    # A power law through two fixed points: a perfect screen passes k rows, a useless one all.
    survivors = min(rows, 2 * rows * fractions[1] ** _depth(rows, sample))
    return Cost(6000 + tiles, survivors * _verifying(columns))


def rescreen_speed(columns: int) -> float:
    """How many rows are measured in 8 bits in the time that one is verified."""
    return _verifying(columns) / (45 + 0.04 * columns)


def with_rescreen(projected: Cost, columns: int, crowd: float) -> Cost:
    """The cost if survivors are first measured in 8 bits, where `crowd` × k look alike."""
    growth = math.pow(2 * crowd - 0.9, _SURVIVOR_GROWTH)  # it looks for more than k
    verifying = projected.verifying * growth / rescreen_speed(columns)
    verifying += TYPICAL_K * crowd * _verifying(columns)
    return Cost(projected.screening + 4 * columns, verifying)


def max_projected_k(projected: Cost, whole: Cost) -> int:
    """The k past which a projection's extra survivors cost more than screening all columns."""
    for k in _LARGE_KS:
        growth = k / TYPICAL_K
        extra = projected.verifying * growth**_SURVIVOR_GROWTH - whole.verifying * growth
        if extra > max(whole.screening - projected.screening, 0):
            return k
    return sys.maxsize


def scanned_by_kd_tree(rows: int, trial: TreeTrial) -> float:
    """How many rows a kd-tree scans for one query."""
    sample, fraction, dimension = trial
    # The less a tree prunes on the sample, the faster its work grows with more rows. Far clusters
    # prune well at first, but splits within them do so only if they have few dimensions.
    growth = 0.15 + 0.4 * fraction + 0.45 * fraction**20
    growth = max(growth, 1 - _PRUNED_DIMENSIONS / max(dimension, 1))
    return fraction * sample * math.pow(rows / sample, growth)


def kd_tree(rows: int, columns: int, trial: TreeTrial) -> float:
    """The cost of a kd-tree search."""
    each_value = 0.2 if columns <= _CACHED_LEAF_COLUMNS else 0.4
    return 1000 + scanned_by_kd_tree(rows, trial) * each_value * columns
