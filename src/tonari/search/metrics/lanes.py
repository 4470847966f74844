"""Sums over a row's columns, in the order that every distance must use.

Column j adds into lane j mod 8, and `lane_sum` reduces the lanes as
((0 + 4) + (2 + 6)) + ((1 + 5) + (3 + 7)).
"""

import math

from tonari._numba.jit import inline, int64
from tonari._numba.scalars import Pointer
from tonari._numba.vectors import DISTANCE_LANES as LANES
from tonari._numba.vectors import Vector, lane_numbers, lane_sum, load_lanes, splat, where

# Where a sum of squares underflows, the gaps are multiplied by this and summed again. Being a power
# of two, it rounds nothing. It makes the least gap's square normal, and the largest's stays finite.
UPSCALE = 2.0**600


@inline
def gaps_at(query: Pointer, row: Pointer, at: int, columns: int) -> Vector:
    """The differences of eight columns from `at` on; 0 past the last column."""
    return load_lanes(query, at, columns) - load_lanes(row, at, columns)


@inline
def sum_of_squared_gaps(query: Pointer, row: Pointer, columns: int, scale: float) -> float:
    """Sum the squares of the columns' differences, each multiplied by `scale` first."""
    total, at = splat(0.0, LANES), int64(0)
    while at + LANES <= columns:  # with the last columns apart, this loop needs no test of them
        gaps = gaps_at(query, row, at, at + LANES) * scale
        total, at = total + gaps * gaps, at + LANES
    if at < columns:
        gaps = gaps_at(query, row, at, columns) * scale
        total += gaps * gaps
    return float(lane_sum(total))


@inline
def mean_of(row: Pointer, columns: int) -> float:
    total = splat(0.0, LANES)
    for at in range(0, columns, LANES):
        total += load_lanes(row, at, columns)
    return float(lane_sum(total) / columns)


@inline
def centred_lanes(row: Pointer, at: int, columns: int, mean: float) -> Vector:
    """Eight columns from `at` on, less `mean`; 0 past the last column."""
    return where(lane_numbers(LANES) < columns - at, load_lanes(row, at, columns) - mean, 0.0)


@inline
def cosine_from_sums(ab: float, aa: float, bb: float) -> float:
    """The cosine distance of a and b, from their dot products. A zero row is at 1 from all."""
    if aa == 0.0 or bb == 0.0:
        return 1.0
    return min(max(1.0 - ab / math.sqrt(aa * bb), 0.0), 2.0)
