"""Euclidean distance over the columns in which neither row has a missing value."""

import math

import numpy as np

from tonari._numba.jit import by_address, inline
from tonari._numba.scalars import Pointer
from tonari._numba.vectors import DISTANCE_LANES as LANES
from tonari._numba.vectors import lane_numbers, lane_sum, load_lanes, splat, where
from tonari.search.metrics.lanes import UPSCALE
from tonari.search.metrics.metric import MAX_FLOAT, MIN_NORMAL, UNDEFINED, Metric


@inline
def _sum_and_count(
    query: Pointer, row: Pointer, columns: int, missing: float, scale: float
) -> tuple[float, float]:
    """Sum the squared gaps over the columns that both rows have, and count those."""
    total = shared = splat(0.0, LANES)
    for at in range(0, columns, LANES):
        a, b = load_lanes(query, at, columns), load_lanes(row, at, columns)
        gaps = (a - b) * scale
        is_number = gaps == gaps
        present = is_number & (a != missing) & (b != missing) & (lane_numbers(LANES) < columns - at)
        total += where(present, gaps * gaps, 0.0)
        shared = where(present, shared + 1.0, shared)
    return lane_sum(total), lane_sum(shared)


@by_address
def nan_euclidean(query: Pointer, row: Pointer, columns: int, missing_value: Pointer) -> float:
    """Euclidean distance on the columns that both rows have, scaled up to all the columns."""
    total, count = _sum_and_count(query, row, columns, missing_value[0], 1.0)
    if count == 0.0:
        return UNDEFINED
    if total < MIN_NORMAL:
        total, _ = _sum_and_count(query, row, columns, missing_value[0], UPSCALE)
        return math.sqrt(total / count * columns) / UPSCALE
    return math.sqrt(total / count * columns)


def make_nan_euclidean(columns: int, *, missing_values: float = math.nan) -> Metric:
    return Metric(
        "nan_euclidean",
        nan_euclidean,
        np.array([missing_values], np.float64),
        max_value=math.sqrt(MAX_FLOAT / columns) / 4,
        cost=2.0,
    )
