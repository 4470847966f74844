"""Euclidean, Manhattan, Chebyshev and the other Minkowski distances, with column weights."""

import math
import numbers
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from tonari._numba.jit import by_address, helper
from tonari._numba.scalars import Pointer
from tonari._numba.vectors import DISTANCE_LANES as LANES
from tonari._numba.vectors import (
    absolute,
    lane_max,
    lane_numbers,
    lane_sum,
    load_lanes,
    maximum,
    power,
    splat,
    where,
)
from tonari.search.metrics import in_numpy
from tonari.search.metrics.geometry import LINEAR, ROOT, Embedding, Rounding
from tonari.search.metrics.lanes import UPSCALE, gaps_at, sum_of_squared_gaps
from tonari.search.metrics.metric import (
    MAX_FLOAT,
    MIN_NORMAL,
    MIN_POSITIVE,
    UNDERFLOW,
    Metric,
    relative_error,
)
from tonari.search.metrics.parameters import array_parameter, column_weights
from tonari.search.metrics.verifier import Distance

MAX_WHOLE_P = 16


@by_address
def euclidean(query: Pointer, row: Pointer, columns: int, _none: Pointer) -> float:
    total = sum_of_squared_gaps(query, row, columns, 1.0)
    if total < MIN_NORMAL:
        return math.sqrt(sum_of_squared_gaps(query, row, columns, UPSCALE)) / UPSCALE
    return math.sqrt(total)


@by_address
def sqeuclidean(query: Pointer, row: Pointer, columns: int, _none: Pointer) -> float:
    total = sum_of_squared_gaps(query, row, columns, 1.0)
    if total == 0.0 and sum_of_squared_gaps(query, row, columns, UPSCALE) > 0.0:
        return MIN_POSITIVE
    return total


@by_address
def manhattan(query: Pointer, row: Pointer, columns: int, _none: Pointer) -> float:
    total = splat(0.0, LANES)
    for at in range(0, columns, LANES):
        total += absolute(gaps_at(query, row, at, columns))
    return float(lane_sum(total))


@by_address
def chebyshev(query: Pointer, row: Pointer, columns: int, _none: Pointer) -> float:
    largest = splat(0.0, LANES)
    for at in range(0, columns, LANES):
        largest = maximum(largest, absolute(gaps_at(query, row, at, columns)))
    return float(lane_max(largest))


# The functions below take as parameters each column's weight, then p, then the least sum of powers
# that underflow cannot have spoilt, and then the p-th root of each weight.


@helper
def _zero_if_equal(query: Pointer, row: Pointer, columns: int, weights: Pointer) -> float:
    """Return 0 if the rows are equal in every weighted column, and else the least float."""
    for j in range(columns):
        if query[j] != row[j] and weights[j] > 0.0:
            return MIN_POSITIVE
    return 0.0


@helper
def _without_underflow(query: Pointer, row: Pointer, columns: int, parameters: Pointer) -> float:
    """Compute the distance for p > 1 from the gaps divided by the largest, whose power is 1."""
    p, roots, largest = parameters[columns], columns + 2, 0.0
    for j in range(columns):
        largest = max(largest, abs(query[j] - row[j]) * parameters[roots + j])
    if largest == 0.0:
        return _zero_if_equal(query, row, columns, parameters)
    lanes = splat(0.0, LANES)
    for j in range(columns):
        ratio = abs(query[j] - row[j]) * parameters[roots + j] / largest
        term = ratio * ratio if p == 2.0 else math.pow(ratio, p)
        lanes = where(lane_numbers(LANES) == j % LANES, lanes + term, lanes)
    total = lane_sum(lanes)
    return largest * (math.sqrt(total) if p == 2.0 else math.pow(total, 1.0 / p))


@helper
def _root(total: float, query: Pointer, row: Pointer, columns: int, parameters: Pointer) -> float:
    """Take the p-th root of a sum of powers, or start again if that sum has underflowed."""
    if total < parameters[columns + 1]:
        return _without_underflow(query, row, columns, parameters)
    found = math.pow(total, 1.0 / parameters[columns])
    return found if found > 0.0 else _zero_if_equal(query, row, columns, parameters)


@by_address
def weighted_euclidean(query: Pointer, row: Pointer, columns: int, parameters: Pointer) -> float:
    total = splat(0.0, LANES)
    for at in range(0, columns, LANES):
        gaps = gaps_at(query, row, at, columns)
        total += gaps * gaps * load_lanes(parameters, at, columns)
    if lane_sum(total) < parameters[columns + 1]:
        return _without_underflow(query, row, columns, parameters)
    return math.sqrt(lane_sum(total))


@by_address
def weighted_manhattan(query: Pointer, row: Pointer, columns: int, weights: Pointer) -> float:
    total = splat(0.0, LANES)
    for at in range(0, columns, LANES):
        total += absolute(gaps_at(query, row, at, columns)) * load_lanes(weights, at, columns)
    found = float(lane_sum(total))
    return found if found > 0.0 else _zero_if_equal(query, row, columns, weights)


@by_address
def weighted_chebyshev(query: Pointer, row: Pointer, columns: int, weights: Pointer) -> float:
    largest = splat(0.0, LANES)
    for at in range(0, columns, LANES):
        gaps = absolute(gaps_at(query, row, at, columns))
        largest = maximum(largest, gaps * load_lanes(weights, at, columns))
    return float(lane_max(largest))


@by_address
def minkowski(query: Pointer, row: Pointer, columns: int, parameters: Pointer) -> float:
    p = parameters[columns]
    total = splat(0.0, LANES)
    for at in range(0, columns, LANES):
        powers = power(absolute(gaps_at(query, row, at, columns)), p)
        total += powers * load_lanes(parameters, at, columns)
    return _root(lane_sum(total), query, row, columns, parameters)


@by_address
def whole_minkowski(query: Pointer, row: Pointer, columns: int, parameters: Pointer) -> float:
    """Minkowski distance for a small whole p, by multiplying: many times faster than `pow`."""
    p = parameters[columns]
    total = splat(0.0, LANES)
    for at in range(0, columns, LANES):
        powers = gaps = absolute(gaps_at(query, row, at, columns))
        for _ in range(1, int(p)):
            powers *= gaps
        total += powers * load_lanes(parameters, at, columns)
    return _root(lane_sum(total), query, row, columns, parameters)


# p: its name, its function, and its function with column weights
NAMED_POWERS: dict[float, tuple[str, Distance, Distance]] = {
    1.0: ("manhattan", manhattan, weighted_manhattan),
    2.0: ("euclidean", euclidean, weighted_euclidean),
    math.inf: ("chebyshev", chebyshev, weighted_chebyshev),
}
IN_NUMPY = {1.0: in_numpy.manhattan, 2.0: in_numpy.euclidean}


def make_minkowski(columns: int, *, p: Any, w: Any = None) -> Metric:
    """Make the metric of power `p`, with the fastest distance function that serves it."""
    if not isinstance(p, numbers.Real) or not float(p) > 0:
        raise ValueError(f"p is {p!r}; use a number above 0, such as 1, 2 or float('inf').")
    p = float(p)
    power = 1.0 if p == math.inf else p
    name, cost, scales, total_weight = "minkowski", 1.0, None, float(columns)
    if w is None and p in NAMED_POWERS:
        (name, function, _), parameters = NAMED_POWERS[p], np.zeros(1)
    else:
        weights = column_weights(w, columns)
        if p == math.inf:
            weights = (weights > 0).astype(np.float64)  # the limit as p grows, as in SciPy
        max_weight = max(1.0, float(weights.max()))
        with np.errstate(over="ignore", under="ignore"):
            roots = weights ** (1 / power)
        # Up to p = 1, a sum underflows only if the distance does too.
        min_sum = MIN_NORMAL * max_weight if p > 1 else 0.0
        parameters, total_weight = np.hstack([weights, p, min_sum, roots]), columns * max_weight
        scales = np.minimum(roots, 1e150)
        scales[scales < 1e-150] = 0
        if p in NAMED_POWERS:
            function = NAMED_POWERS[p][2]
        elif p.is_integer() and p <= MAX_WHOLE_P:
            function, cost = whole_minkowski, p
        else:
            function, cost = minkowski, 100.0

    with np.errstate(over="ignore", under="ignore"):
        largest = (MAX_FLOAT ** min(power, 1.0) / total_weight) ** np.float64(1 / power) / 4
        pad = np.float64(total_weight * UNDERFLOW) ** (1 / power) + 1e-300
    return Metric(
        name,
        function,
        parameters,
        in_numpy=IN_NUMPY.get(p) if w is None else None,
        rounding=Rounding(LINEAR, float(pad), relative_error(columns, p)),
        embedding=Embedding(p, column_scales=scales),
        max_value=min(float(largest), MAX_FLOAT / 4),
        min_distance=0.0 if w is None or p == math.inf else MIN_NORMAL,
        cost=cost,
    )


def fixed_p(p: float) -> Callable[..., Metric]:
    """Return the maker of the Minkowski metric with this p."""

    def make(columns: int, *, w: Any = None) -> Metric:
        return make_minkowski(columns, p=p, w=w)

    return make


def make_sqeuclidean(columns: int) -> Metric:
    return replace(
        make_minkowski(columns, p=2),
        name="sqeuclidean",
        function=sqeuclidean,
        in_numpy=None,
        min_distance=MIN_NORMAL,
        rounding=Rounding(ROOT, columns * UNDERFLOW, relative_error(columns)),
    )


def make_seuclidean(columns: int, *, V: Any) -> Metric:
    """Make Euclidean distance with each column weighted by 1 / its variance."""
    variances = array_parameter("V", V, (columns,))
    if variances.min() <= 1e-150:
        raise ValueError(
            f"metric_params['V'] is {variances.min():g} for column {variances.argmin()}; "
            "variances must be above 1e-150, so drop constant columns."
        )
    return replace(make_minkowski(columns, p=2, w=1 / variances), name="seuclidean")
