"""The one distance of each metric. Every distance that Tonari returns comes from here.

Column j adds into lane j mod 8, and `lane_sum` reduces the lanes as
((0 + 4) + (2 + 6)) + ((1 + 5) + (3 + 7)). All functions share one signature, (float64 query, row
in its stored type, columns, float64 parameters), so that searches call them by address and compile
once for all metrics and types. An undefined distance is NaN, which sorts last.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numba
import numpy as np

from tonari._numba.intrinsics import DISTANCE_LANES as LANES
from tonari._numba.intrinsics import (
    Pointer,
    Vector,
    absolute,
    call_distance,
    lane_max,
    lane_numbers,
    lane_sum,
    load_lanes,
    maximum,
    pointer_to,
    power,
    splat,
    where,
)
from tonari._numba.jit import address_of, inline
from tonari._utils.arrays import Array

Distance: TypeAlias = Callable[[Pointer, Pointer, int, Pointer], float]

UNDEFINED = math.nan


@inline
def _gaps(query: Pointer, row: Pointer, at: int, columns: int) -> Vector:
    return load_lanes(query, at, columns) - load_lanes(row, at, columns)


@inline
def sum_of_squared_gaps(query: Pointer, row: Pointer, columns: int) -> float:
    total = splat(0.0, LANES)
    for at in range(0, columns, LANES):
        gaps = _gaps(query, row, at, columns)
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
    return where(lane_numbers(LANES) < columns - at, load_lanes(row, at, columns) - mean, 0.0)


@inline
def cosine_from_sums(ab: float, aa: float, bb: float) -> float:
    if aa == 0.0 or bb == 0.0:
        return 1.0
    return min(max(1.0 - ab / math.sqrt(aa * bb), 0.0), 2.0)


def euclidean(query: Pointer, row: Pointer, columns: int, _none: Pointer) -> float:
    return math.sqrt(sum_of_squared_gaps(query, row, columns))


def sqeuclidean(query: Pointer, row: Pointer, columns: int, _none: Pointer) -> float:
    return sum_of_squared_gaps(query, row, columns)


def manhattan(query: Pointer, row: Pointer, columns: int, _none: Pointer) -> float:
    total = splat(0.0, LANES)
    for at in range(0, columns, LANES):
        total += absolute(_gaps(query, row, at, columns))
    return float(lane_sum(total))


def chebyshev(query: Pointer, row: Pointer, columns: int, _none: Pointer) -> float:
    largest = splat(0.0, LANES)
    for at in range(0, columns, LANES):
        largest = maximum(largest, absolute(_gaps(query, row, at, columns)))
    return float(lane_max(largest))


def weighted_euclidean(query: Pointer, row: Pointer, columns: int, weights: Pointer) -> float:
    total = splat(0.0, LANES)
    for at in range(0, columns, LANES):
        gaps = _gaps(query, row, at, columns)
        total += gaps * gaps * load_lanes(weights, at, columns)
    return math.sqrt(lane_sum(total))


def weighted_manhattan(query: Pointer, row: Pointer, columns: int, weights: Pointer) -> float:
    total = splat(0.0, LANES)
    for at in range(0, columns, LANES):
        total += absolute(_gaps(query, row, at, columns)) * load_lanes(weights, at, columns)
    return float(lane_sum(total))


def weighted_chebyshev(query: Pointer, row: Pointer, columns: int, weights: Pointer) -> float:
    largest = splat(0.0, LANES)
    for at in range(0, columns, LANES):
        gaps = absolute(_gaps(query, row, at, columns))
        largest = maximum(largest, gaps * load_lanes(weights, at, columns))
    return float(lane_max(largest))


def minkowski(query: Pointer, row: Pointer, columns: int, weights_then_p: Pointer) -> float:
    p = weights_then_p[columns]
    total = splat(0.0, LANES)
    for at in range(0, columns, LANES):
        powers = power(absolute(_gaps(query, row, at, columns)), p)
        total += powers * load_lanes(weights_then_p, at, columns)
    return math.pow(lane_sum(total), 1.0 / p)


def whole_minkowski(query: Pointer, row: Pointer, columns: int, weights_then_p: Pointer) -> float:
    """For a small whole p, multiplying is many times faster than `pow`."""
    p = weights_then_p[columns]
    total = splat(0.0, LANES)
    for at in range(0, columns, LANES):
        powers = gaps = absolute(_gaps(query, row, at, columns))
        for _ in range(1, int(p)):
            powers *= gaps
        total += powers * load_lanes(weights_then_p, at, columns)
    return math.pow(lane_sum(total), 1.0 / p)


def cosine(query: Pointer, row: Pointer, columns: int, _none: Pointer) -> float:
    ab = aa = bb = splat(0.0, LANES)
    for at in range(0, columns, LANES):
        a, b = load_lanes(query, at, columns), load_lanes(row, at, columns)
        ab, aa, bb = ab + a * b, aa + a * a, bb + b * b
    return cosine_from_sums(lane_sum(ab), lane_sum(aa), lane_sum(bb))


def correlation(query: Pointer, row: Pointer, columns: int, _none: Pointer) -> float:
    query_mean, row_mean = mean_of(query, columns), mean_of(row, columns)
    ab = aa = bb = splat(0.0, LANES)
    for at in range(0, columns, LANES):
        a = centred_lanes(query, at, columns, query_mean)
        b = centred_lanes(row, at, columns, row_mean)
        ab, aa, bb = ab + a * b, aa + a * a, bb + b * b
    if lane_sum(aa) == 0.0 or lane_sum(bb) == 0.0:
        return UNDEFINED
    return cosine_from_sums(lane_sum(ab), lane_sum(aa), lane_sum(bb))


def mahalanobis(query: Pointer, row: Pointer, columns: int, inverse_covariance: Pointer) -> float:
    total = splat(0.0, LANES)
    for i in range(columns):
        first = i * columns
        mixed = splat(0.0, LANES)
        for at in range(0, columns, LANES):
            weights = load_lanes(inverse_covariance, first + at, first + columns)
            mixed += weights * _gaps(query, row, at, columns)
        term = lane_sum(mixed) * (query[i] - row[i])
        total = where(lane_numbers(LANES) == i % LANES, total + term, total)
    squared = lane_sum(total)
    return math.sqrt(squared) if squared >= 0.0 else UNDEFINED


def hamming(query: Pointer, row: Pointer, columns: int, weights_then_sum: Pointer) -> float:
    total = splat(0.0, LANES)
    for at in range(0, columns, LANES):
        differs = load_lanes(query, at, columns) != load_lanes(row, at, columns)
        total += where(differs, load_lanes(weights_then_sum, at, columns), 0.0)
    return float(lane_sum(total) / weights_then_sum[columns])


def jaccard(query: Pointer, row: Pointer, columns: int, weights: Pointer) -> float:
    in_one = in_either = splat(0.0, LANES)
    for at in range(0, columns, LANES):
        a, b = load_lanes(query, at, columns) != 0.0, load_lanes(row, at, columns) != 0.0
        weight = load_lanes(weights, at, columns)
        in_one += where(a != b, weight, 0.0)
        in_either += where(a | b, weight, 0.0)
    union = lane_sum(in_either)
    return float(lane_sum(in_one) / union) if union > 0.0 else 0.0


def haversine(query: Pointer, row: Pointer, _columns: int, _none: Pointer) -> float:
    latitude, longitude = np.float64(row[0]), np.float64(row[1])
    north = math.sin(0.5 * (query[0] - latitude))
    east = math.sin(0.5 * (query[1] - longitude))
    squared_half_chord = north * north + math.cos(query[0]) * math.cos(latitude) * east * east
    return 2.0 * math.asin(math.sqrt(min(max(squared_half_chord, 0.0), 1.0)))


def nan_euclidean(query: Pointer, row: Pointer, columns: int, missing_value: Pointer) -> float:
    missing = missing_value[0]
    total = shared = splat(0.0, LANES)
    for at in range(0, columns, LANES):
        a, b = load_lanes(query, at, columns), load_lanes(row, at, columns)
        gaps = a - b
        is_number = gaps == gaps
        present = is_number & (a != missing) & (b != missing) & (lane_numbers(LANES) < columns - at)
        total += where(present, gaps * gaps, 0.0)
        shared = where(present, shared + 1.0, shared)
    count = lane_sum(shared)
    return math.sqrt(lane_sum(total) / count * columns) if count > 0.0 else UNDEFINED


class Verifier(NamedTuple):
    """A distance function bound to stored rows, which kernels see as plain bytes."""

    address: int
    row_bytes: Array  # (rows, bytes per row) uint8
    parameters: Array


@functools.cache
def _address(function: Distance, dtype: np.dtype[Any]) -> int:
    doubles, row = (
        numba.types.CPointer(numba.float64),
        numba.types.CPointer(numba.from_dtype(dtype)),
    )
    return address_of(function, numba.float64(doubles, row, numba.int64, doubles))


def bind(function: Distance, parameters: Array, rows: Array) -> Verifier:
    return Verifier(_address(function, rows.dtype), rows.view(np.uint8), parameters)


@inline
def distance(verifier: Verifier, queries: Array, query: int, row: int) -> float:
    """The one distance from `queries[query]`, in float64, to a stored row."""
    columns = queries.shape[1]
    return float(
        call_distance(
            verifier.address,
            pointer_to(queries, query * columns),
            pointer_to(verifier.row_bytes, row * verifier.row_bytes.shape[1]),
            columns,
            pointer_to(verifier.parameters, 0),
        )
    )
