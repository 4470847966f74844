"""Points in 8 bits, for the 2-norm: rounding them, and judging how many rows that lets through."""

import math

import numpy as np

from tonari._numba.jit import int32, kernel
from tonari._utils.arrays import Array, sample_of
from tonari._utils.blas_threads import one_blas_thread
from tonari.search.costs import TRIAL_QUERIES, squared_distances
from tonari.search.metrics.space import Space
from tonari.search.quantized.quantizers import ByteBox

MAX_COLUMNS = 30_000  # with more, a sum could overflow int32
TRIAL_ROWS = 512


@kernel
def _round(
    points: Array, units: float, lows: Array, top: int, quantized: Array, sizes: Array
) -> float:
    factor, highest, most = np.float32(units), np.float32(top), 0
    for at in range(len(points)):
        point, target = points[at], quantized[at]
        size = error = int32(0)
        for j in range(len(point)):
            value = min(max((point[j] - lows[j]) * factor, np.float32(0)), highest)
            target[j] = whole = int32(np.rint(value))
            step = int32(int32(abs(value - np.rint(value)) * np.float32(256)) + 1)  # rounded up
            size, error = int32(size + whole * whole), int32(error + step * step)
        for j in range(len(point), len(target)):
            target[j] = 0
        sizes[at], most = size, max(most, error)
    return math.sqrt(most) / 256


def _round_to_bytes(box: ByteBox, points: Array, quantized: Array) -> tuple[Array, float]:
    """Write the points in uint8, and zeros in any further columns.

    Returns their squared lengths, and the farthest that rounding moved one, in the 2-norm.
    """
    sizes = np.empty(len(points))
    return sizes, _round(points, box.units, box.lows, box.top, quantized, sizes)


class ByteRounder:
    """Rounds rows and then queries, and keeps track of how far that has moved them."""

    def __init__(self, box: ByteBox) -> None:
        self._box, self._row_errors = box, [0.0]

    def round_rows(self, points: Array, quantized: Array) -> Array:
        """Write the points in uint8. Returns their squared lengths."""
        sizes, error = _round_to_bytes(self._box, points, quantized)
        self._row_errors.append(error)  # unlike keeping a maximum, this is safe on many threads
        return sizes

    def round_queries(self, points: Array, quantized: Array) -> tuple[Array, float]:
        """Also returns the largest error among these, plus that among the rows so far."""
        sizes, error = _round_to_bytes(self._box, points, quantized)
        self._row_errors = [max(self._row_errors)]
        return sizes, error + self._row_errors[0]


class ByteTrial:
    """The distances from a few rows to some hundreds of others."""

    def __init__(self, space: Space, rows: Array) -> None:
        points = space.embed(rows, sample_of(len(rows), TRIAL_ROWS))
        self._queries, self.rows = points[:TRIAL_QUERIES], len(points)
        with one_blas_thread():
            squares = squared_distances(self._queries, points[TRIAL_QUERIES:])
        self._lengths = np.sqrt(squares.clip(min=0))

    def crowding(self, box: ByteBox) -> float:
        """How many of the rows a screen in `box` cannot tell from a query's nearest, itself too."""
        _, error = _round_to_bytes(box, self._queries, np.empty(self._queries.shape, np.uint8))
        limits = self._lengths.min(axis=1, keepdims=True) + (2 * error + 1) / box.units
        return np.count_nonzero(self._lengths <= limits) / len(self._queries)
