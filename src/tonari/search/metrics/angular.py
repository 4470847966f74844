"""Cosine and correlation distance, which compare the directions of rows."""

import math

from tonari._numba.jit import by_address
from tonari._numba.scalars import Pointer
from tonari._numba.vectors import DISTANCE_LANES as LANES
from tonari._numba.vectors import lane_sum, load_lanes, splat
from tonari.search.metrics import in_numpy
from tonari.search.metrics.geometry import CENTRED_UNIT, ROOT, UNIT, Embedding, Rounding
from tonari.search.metrics.lanes import centred_lanes, cosine_from_sums, mean_of
from tonari.search.metrics.metric import EPSILON, UNDEFINED, Metric, relative_error
from tonari.search.metrics.verifier import Distance


@by_address
def cosine(query: Pointer, row: Pointer, columns: int, _none: Pointer) -> float:
    ab = aa = bb = splat(0.0, LANES)
    for at in range(0, columns, LANES):
        a, b = load_lanes(query, at, columns), load_lanes(row, at, columns)
        ab, aa, bb = ab + a * b, aa + a * a, bb + b * b
    return cosine_from_sums(lane_sum(ab), lane_sum(aa), lane_sum(bb))


@by_address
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


def _angular(name: str, function: Distance, row_scaling: int, columns: int) -> Metric:
    # The limits keep the product of two rows' sums of squares inside float64.
    return Metric(
        name,
        function,
        in_numpy=in_numpy.cosine if function is cosine else None,
        rounding=Rounding(ROOT, (columns + 32) * EPSILON, relative_error(columns)),
        embedding=Embedding(2.0, factor=math.sqrt(2), row_scaling=row_scaling),
        max_value=1e76 / math.sqrt(columns),
        min_row_peak=1e-50,
        cost=2.0,
    )


def make_cosine(columns: int) -> Metric:
    return _angular("cosine", cosine, UNIT, columns)


def make_correlation(columns: int) -> Metric:
    return _angular("correlation", correlation, CENTRED_UNIT, columns)
