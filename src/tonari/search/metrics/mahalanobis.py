"""Mahalanobis distance: Euclidean distance after the columns are decorrelated."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from tonari._numba.jit import by_address
from tonari._numba.scalars import Pointer
from tonari._numba.vectors import DISTANCE_LANES as LANES
from tonari._numba.vectors import lane_numbers, lane_sum, load_lanes, splat, where
from tonari.search.metrics.geometry import LINEAR, Embedding, Rounding
from tonari.search.metrics.lanes import gaps_at
from tonari.search.metrics.metric import (
    EPSILON,
    MAX_FLOAT,
    UNDEFINED,
    UNDERFLOW,
    Metric,
    relative_error,
)
from tonari.search.metrics.parameters import array_parameter


@by_address
def mahalanobis(query: Pointer, row: Pointer, columns: int, inverse_covariance: Pointer) -> float:
    total = splat(0.0, LANES)
    for i in range(columns):
        first = i * columns
        mixed = splat(0.0, LANES)
        for at in range(0, columns, LANES):
            weights = load_lanes(inverse_covariance, first + at, first + columns)
            mixed += weights * gaps_at(query, row, at, columns)
        term = lane_sum(mixed) * (query[i] - row[i])
        total = where(lane_numbers(LANES) == i % LANES, total + term, total)
    squared = lane_sum(total)
    return math.sqrt(squared) if squared >= 0.0 else UNDEFINED


def make_mahalanobis(columns: int, *, VI: Any = None, V: Any = None) -> Metric:
    if (VI is None) == (V is None):
        raise ValueError(
            "metric='mahalanobis' needs exactly one of metric_params['VI'] (the inverse "
            "covariance) and metric_params['V'] (the covariance)."
        )
    if VI is None:
        try:
            VI = np.linalg.inv(array_parameter("V", V, (columns, columns)))
        except np.linalg.LinAlgError:
            raise ValueError(
                "metric_params['V'] is singular; pass VI=numpy.linalg.pinv(V) instead."
            ) from None
    inverse = array_parameter("VI", VI, (columns, columns))
    total_weight = columns**2 * max(1.0, float(np.abs(inverse).max()))
    metric = Metric(
        "mahalanobis",
        mahalanobis,
        inverse.ravel(),
        max_value=math.sqrt(MAX_FLOAT / total_weight) / 4,
        cost=float(columns),
    )
    if np.diag(inverse).min() <= 0:
        return metric
    # Rounding depends on the condition of the matrix once the columns' units are taken out.
    units = np.sqrt(np.diag(inverse))
    balanced = inverse / units / units[:, None]
    spectrum, axes = np.linalg.eigh((balanced + balanced.T) / 2)
    noise = 8 * columns**2 * EPSILON * max(spectrum[-1], np.abs(balanced).max())
    if spectrum[0] <= 1000 * noise:
        return metric  # nearly singular, or no metric at all: only a full scan is safe
    whitening = units[:, None] * axes * np.sqrt(spectrum)
    pad = math.sqrt(total_weight * UNDERFLOW)
    return replace(
        metric,
        rounding=Rounding(LINEAR, pad, relative_error(columns) + float(noise / spectrum[0])),
        embedding=Embedding(2.0, transform=lambda rows, origin: (rows - origin) @ whitening),
    )
