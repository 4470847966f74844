"""Hamming and Jaccard distance, which count the columns that differ."""

from dataclasses import replace
from typing import Any

import numpy as np

from tonari._numba.jit import by_address
from tonari._numba.scalars import Pointer
from tonari._numba.vectors import DISTANCE_LANES as LANES
from tonari._numba.vectors import lane_sum, load_lanes, splat, where
from tonari.search.metrics.geometry import LINEAR, Rounding
from tonari.search.metrics.metric import Metric, relative_error
from tonari.search.metrics.parameters import column_weights


@by_address
def hamming(query: Pointer, row: Pointer, columns: int, weights_then_sum: Pointer) -> float:
    total = splat(0.0, LANES)
    for at in range(0, columns, LANES):
        differs = load_lanes(query, at, columns) != load_lanes(row, at, columns)
        total += where(differs, load_lanes(weights_then_sum, at, columns), 0.0)
    return float(lane_sum(total) / weights_then_sum[columns])


@by_address
def jaccard(query: Pointer, row: Pointer, columns: int, weights: Pointer) -> float:
    in_one = in_either = splat(0.0, LANES)
    for at in range(0, columns, LANES):
        a, b = load_lanes(query, at, columns) != 0.0, load_lanes(row, at, columns) != 0.0
        weight = load_lanes(weights, at, columns)
        in_one += where(a != b, weight, 0.0)
        in_either += where(a | b, weight, 0.0)
    union = lane_sum(in_either)
    return float(lane_sum(in_one) / union) if union > 0.0 else 0.0


def make_hamming(columns: int, *, w: Any = None) -> Metric:
    weights = column_weights(w, columns)
    return Metric(
        "hamming",
        hamming,
        np.append(weights, weights.sum()),
        rounding=Rounding(LINEAR, 1e-300, relative_error(columns)),
    )


def make_jaccard(columns: int, *, w: Any = None) -> Metric:
    return replace(make_hamming(columns, w=w), name="jaccard", function=jaccard)
