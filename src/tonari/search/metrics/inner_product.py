"""The inner product, as a distance: minus the product, so that the largest comes first."""

import math

from tonari._numba.jit import by_address
from tonari._numba.scalars import Pointer
from tonari._numba.vectors import DISTANCE_LANES as LANES
from tonari._numba.vectors import lane_sum, load_lanes, splat
from tonari._utils.checks import INNER_PRODUCT
from tonari.search.metrics.metric import Metric


@by_address
def minus_product(query: Pointer, row: Pointer, columns: int, _none: Pointer) -> float:
    total = splat(0.0, LANES)
    for at in range(0, columns, LANES):
        total += load_lanes(query, at, columns) * load_lanes(row, at, columns)
    return float(0.0 - lane_sum(total))  # never -0.0


def make_inner_product(columns: int) -> Metric:
    # Within these limits, no length overflows, and underflow is lost in the screens' margins.
    largest = 1e76 / math.sqrt(columns)
    return Metric(INNER_PRODUCT, minus_product, max_value=largest, min_row_peak=1e-50)
