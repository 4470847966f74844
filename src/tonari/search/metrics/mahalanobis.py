"""Mahalanobis distance: Euclidean distance after the columns are decorrelated."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from tonari._numba.jit import by_address, inline
from tonari._numba.scalars import Pointer
from tonari._numba.vectors import DISTANCE_LANES as LANES
from tonari._numba.vectors import lane_numbers, lane_sum, load_lanes, splat, where
from tonari._utils.arrays import Array
from tonari.search.metrics.geometry import LINEAR, Embedding, Rounding
from tonari.search.metrics.lanes import gaps_at
from tonari.search.metrics.metric import (
    EPSILON,
    MAX_FLOAT,
    MIN_NORMAL,
    MIN_POSITIVE,
    UNDEFINED,
    UNDERFLOW,
    Metric,
    relative_error,
)
from tonari.search.metrics.parameters import array_parameter


@inline
def _squared(query: Pointer, row: Pointer, columns: int, inverse: Pointer, scale: float) -> float:
    total = splat(0.0, LANES)
    for i in range(columns):
        first = i * columns
        mixed = splat(0.0, LANES)
        for at in range(0, columns, LANES):
            weights = load_lanes(inverse, first + at, first + columns)
            mixed += weights * (gaps_at(query, row, at, columns) * scale)
        term = lane_sum(mixed) * ((query[i] - row[i]) * scale)
        total = where(lane_numbers(LANES) == i % LANES, total + term, total)
    return float(lane_sum(total))


@by_address
def mahalanobis(query: Pointer, row: Pointer, columns: int, parameters: Pointer) -> float:
    """√(gaps · VI · gaps). `parameters` holds VI, then the largest gap that cannot overflow."""
    squared, scale = _squared(query, row, columns, parameters, 1.0), 1.0
    if abs(squared) < MIN_NORMAL:
        # Again, with the gaps scaled up as far as is safe. A power of two rounds nothing.
        largest = 0.0
        for j in range(columns):
            largest = max(largest, abs(query[j] - row[j]))
        if largest == 0.0:
            return 0.0
        headroom = math.frexp(parameters[columns * columns])[1] - math.frexp(largest)[1]
        scale = math.ldexp(1.0, min(max(headroom, 0), 1000))
        squared = _squared(query, row, columns, parameters, scale)
    if squared > 0.0:
        return max(math.sqrt(squared) / scale, MIN_POSITIVE)
    return 0.0 if squared == 0.0 else UNDEFINED


def make_mahalanobis(columns: int, *, VI: Any = None, V: Any = None) -> Metric:
    """Make the metric from a covariance or its inverse, with an embedding if that is safe."""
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
    max_value = math.sqrt(MAX_FLOAT / total_weight) / 4
    metric = Metric(
        "mahalanobis",
        mahalanobis,
        np.append(inverse, max_value),
        max_value=max_value,
        min_distance=MIN_NORMAL,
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
    product_error = (columns + 2) * EPSILON  # of each term of `whiten`

    def whiten(rows: Array, origin: Array) -> Array:
        return np.asarray((rows - origin) @ whitening)

    def whitening_error(offsets: Array) -> float:
        return product_error * float((offsets @ np.abs(whitening)).sum())

    # A query may lie farther out than any row. That adds an error in proportion to its distance.
    relative = noise / spectrum[0] + product_error * math.sqrt(columns / spectrum[0])
    pad = math.sqrt(total_weight * UNDERFLOW)
    return replace(
        metric,
        rounding=Rounding(LINEAR, pad, relative_error(columns) + float(relative)),
        embedding=Embedding(2.0, transform=whiten, transform_error=whitening_error),
    )
