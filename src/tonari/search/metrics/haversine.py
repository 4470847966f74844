"""The distance along a sphere, between latitudes and longitudes in radians."""

import math

import numpy as np

from tonari._numba.jit import by_address
from tonari._numba.scalars import Pointer
from tonari._utils.arrays import Array
from tonari.search.metrics.geometry import CHORD, Embedding, Rounding
from tonari.search.metrics.lanes import UPSCALE
from tonari.search.metrics.metric import Metric, relative_error

MIN_UNSCALED = 2.0**-400  # smaller angles could underflow when squared and weighted


@by_address
def haversine(query: Pointer, row: Pointer, _columns: int, _none: Pointer) -> float:
    latitude, longitude = np.float64(row[0]), np.float64(row[1])
    north = math.sin(0.5 * (query[0] - latitude))
    east = math.sin(0.5 * (query[1] - longitude))
    scale = UPSCALE if max(abs(north), abs(east)) < MIN_UNSCALED else 1.0
    north, east = north * scale, east * scale
    squared_half_chord = north * north + math.cos(query[0]) * math.cos(latitude) * east * east
    if scale != 1.0:
        return 2.0 * math.sqrt(max(squared_half_chord, 0.0)) / scale  # such an arc is its chord
    return 2.0 * math.asin(math.sqrt(min(max(squared_half_chord, 0.0), 1.0)))


def _on_sphere(rows: Array, _origin: Array) -> Array:
    latitude, longitude = rows.T
    across = np.cos(latitude)
    return np.column_stack(
        [across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)]
    )


def make_haversine(columns: int) -> Metric:
    if columns != 2:
        raise ValueError(
            f"metric='haversine' got {columns} columns; it needs 2, latitude and longitude."
        )
    return Metric(
        "haversine",
        haversine,
        rounding=Rounding(CHORD, 4e-7, relative_error(columns)),
        embedding=Embedding(2.0, transform=_on_sphere),
        max_value=2 * math.pi + 1e-6,
        cost=100.0,
    )
