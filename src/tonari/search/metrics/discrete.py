"""Hamming and Jaccard distance, which count the columns that differ."""

from dataclasses import replace
from typing import Any

import numpy as np

from tonari._numba.jit import by_address, inline
from tonari._numba.scalars import Pointer
from tonari._numba.vectors import DISTANCE_LANES as LANES
from tonari._numba.vectors import lane_sum, load_lanes, splat, where
from tonari.search.metrics.geometry import LINEAR, Rounding
from tonari.search.metrics.metric import MIN_NORMAL, MIN_POSITIVE, Metric, relative_error
from tonari.search.metrics.parameters import column_weights


@inline
def _fraction(part: float, whole: float) -> float:
    """`part / whole`, but never 0 through underflow."""
    return max(part / whole, MIN_POSITIVE) if part > 0.0 else 0.0


@by_address
def hamming(query: Pointer, row: Pointer, columns: int, weights_then_sum: Pointer) -> float:
    """The weighted fraction of columns that differ."""
    total = splat(0.0, LANES)
    for at in range(0, columns, LANES):
        differs = load_lanes(query, at, columns) != load_lanes(row, at, columns)
        total += where(differs, load_lanes(weights_then_sum, at, columns), 0.0)
    return _fraction(lane_sum(total), weights_then_sum[columns])


@by_address
def jaccard(query: Pointer, row: Pointer, columns: int, weights: Pointer) -> float:
    """Of the columns that are non-zero in either row, the weighted fraction in only one."""
    in_one = in_either = splat(0.0, LANES)
    for at in range(0, columns, LANES):
        a, b = load_lanes(query, at, columns) != 0.0, load_lanes(row, at, columns) != 0.0
        weight = load_lanes(weights, at, columns)
        in_one += where(a != b, weight, 0.0)
        in_either += where(a | b, weight, 0.0)
    return _fraction(lane_sum(in_one), lane_sum(in_either))


def make_hamming(columns: int, *, w: Any = None) -> Metric:
    weights = column_weights(w, columns)
    return Metric(
        "hamming",
        hamming,
        np.append(weights, weights.sum()),
        rounding=Rounding(LINEAR, 1e-300, relative_error(columns)),
        min_distance=0.0 if w is None else MIN_NORMAL,
    )


def make_jaccard(columns: int, *, w: Any = None) -> Metric:
    return replace(make_hamming(columns, w=w), name="jaccard", function=jaccard)
