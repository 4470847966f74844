"""Quantizers: they round points to small integers, whose distances the tile computes exactly."""

import math
from typing import NamedTuple

import numpy as np

from tonari._numba.jit import int32, kernel
from tonari._numba.scalars import pointer_to
from tonari._numba.vectors import DISTANCE_LANES, lane_sum, splat
from tonari._utils.arrays import Array
from tonari.search.metrics.geometry import Reach
from tonari.search.metrics.lanes import centred_lanes
from tonari.search.metrics.space import COORDINATE_ERROR, Space, typical_rows, upper_quantile

BULK_FRACTION = 0.98
# Points this much farther out than the bulk are still told apart; the rest are pulled in.
HEADROOM = 4
MAX_INT16 = 32_767


class Quantized(NamedTuple):
    """Quantized points, packed into the words that the tile reads."""

    words: Array  # (points, depth): int32 holding two int16, or int64 holding eight uint8
    sizes: Array  # (points,) float64: in int16 the squared length, in uint8 the rounding error


class QuantizedQueries(NamedTuple):
    """Quantized queries, and what a screen must know of them."""

    quantized: Quantized
    error: float = 0.0  # to add to the quantizer's margin
    is_too_far: Array | bool = False  # which were pulled in so far that no row would be ruled out
    # (queries, 2): a factor and then a term for each one's distances, if they have own units.
    to_keys: Array = np.empty((0, 2))


class Quantizer:
    """Rounds points so that a pair's key bounds its distance from below.

    A key is the row's bias plus the tile's sum. For a quantized query q and row x:

    - in int16, key = ⌊‖x‖²/2⌋ − q·x, and ‖q − x‖ is at most the points' distance + `margin`;
    - in uint8, key = Σ|q − x| − ⌈x's error⌉, which is at most the points' distance + q's error.
    """

    reach: Reach
    margin: float
    columns: int
    is_squared = True  # whether keys follow squared lengths

    def quantize(self, rows: Array, picks: Array | None = None) -> Quantized:
        """Quantize the points of `rows`, or of `rows[picks]`."""
        raise NotImplementedError

    def quantize_queries(self, queries: Array) -> QuantizedQueries:
        return QuantizedQueries(self.quantize(queries))


@kernel
def _round_to_int16(
    points: Array, units: float, radius: float, quantized: Array, sizes: Array
) -> None:
    columns = points.shape[1]
    for at in range(len(points)):
        point, target = points[at], quantized[at]
        squares = splat(0.0, DISTANCE_LANES)
        for first in range(0, columns, DISTANCE_LANES):
            lanes = centred_lanes(pointer_to(point, 0), first, columns, 0.0)
            squares += lanes * lanes
        factor = np.float32(min(units, radius / math.sqrt(lane_sum(squares))))
        size = int32(0)
        for j in range(columns):
            target[j] = value = np.int16(int32(np.rint(point[j] * factor)))
            size = int32(size + int32(value) * int32(value))
        for j in range(columns, len(target)):
            target[j] = 0
        sizes[at] = size


def rounding_margin(columns: int) -> float:
    """How much farther apart rounding to whole numbers can put two points."""
    return math.sqrt(columns) + 0.5


class Int16Quantizer(Quantizer):
    """Rounds to int16, for the 2-norm. Points are pulled into a ball, so no sum overflows int32."""

    def __init__(self, space: Space, rows: Array, headroom: float = HEADROOM) -> None:
        self._space, self.columns = space, space.columns
        self.margin = rounding_margin(space.columns)
        self._radius = MAX_INT16 - 2 * self.margin
        sample = space.embed(rows, typical_rows(len(rows)))
        lengths = np.sqrt(np.einsum("ij,ij->i", sample, sample))
        bulk = upper_quantile(lengths, BULK_FRACTION) or float(lengths.max())
        self._units = self._radius / (headroom * max(bulk, 1e-3))
        self.reach = space.reach(2.0, self._units)

    def quantize(self, rows: Array, picks: Array | None = None) -> Quantized:
        return self.rounded(self._space.embed_briefly(rows, picks))

    def rounded(self, points: Array) -> Quantized:
        quantized = np.empty((len(points), self.columns + self.columns % 2), np.int16)
        sizes = np.empty(len(points))
        _round_to_int16(points, self._units, self._radius, quantized, sizes)
        return Quantized(quantized.view(np.int32), sizes)

    def quantize_queries(self, queries: Array) -> QuantizedQueries:
        quantized = self.quantize(queries)
        is_pulled_in = quantized.sizes > (self._radius - self.margin) ** 2
        return QuantizedQueries(quantized, is_too_far=is_pulled_in)


@kernel
def _round_to_uint8(
    points: Array, units: float, lows: Array, quantized: Array, errors: Array
) -> None:
    columns, factor = points.shape[1], np.float32(units)
    for at in range(len(points)):
        point, target = points[at], quantized[at]
        error = 0  # in 1,024ths, rounded up: an integer sum vectorises and is exact
        for j in range(columns):
            value = min(max((point[j] - lows[j]) * factor, np.float32(0)), np.float32(255))
            target[j] = int32(np.rint(value))
            error += int32(abs(value - np.rint(value)) * np.float32(1024)) + 1
        for j in range(columns, len(target)):
            target[j] = 0
        errors[at] = error / 1024


class ByteBox(NamedTuple):
    """A cube that points are clipped to. A value x becomes (x − low) × units, from 0 to top."""

    lows: Array
    units: float
    top: int

    @property
    def margin(self) -> float:
        """How much float32's errors in placing two points can change their distance."""
        largest = np.abs(self.lows).sum(dtype=float) * self.units + self.top * len(self.lows)
        return 8 * COORDINATE_ERROR * float(largest)


def bulk_of(space: Space, rows: Array) -> Array:
    """The points of some typical rows, less any that lie far out."""
    sample = space.embed(rows, typical_rows(len(rows)))
    peaks = np.abs(sample).max(axis=1)
    return np.asarray(sample[peaks <= HEADROOM * upper_quantile(peaks, BULK_FRACTION)])


def box_around(points: Array, top: int = 255, max_units: float = math.inf) -> ByteBox:
    lows, highs = points.min(axis=0), points.max(axis=0)
    units = float(np.float32(min(top / max(float((highs - lows).max()), 1e-3), max_units)))
    # Narrower columns go in the middle of their bytes, by whole steps, so that whole numbers such
    # as pixels stay whole.
    return ByteBox(lows - np.floor((top - (highs - lows) * units) / 2) / units, units, top)


class Uint8Quantizer(Quantizer):
    """Rounds to uint8, for the 1-norm. Points are clipped to a box around the bulk of the rows."""

    is_squared = False

    def __init__(self, space: Space, rows: Array) -> None:
        self._space, self.columns = space, space.columns
        self._box = box_around(bulk_of(space, rows))
        self.reach, self.margin = space.reach(1.0, self._box.units), self._box.margin

    def quantize(self, rows: Array, picks: Array | None = None) -> Quantized:
        points = self._space.embed_briefly(rows, picks)
        quantized = np.empty((len(points), -(-self.columns // 8) * 8), np.uint8)
        errors = np.empty(len(points))
        _round_to_uint8(points, self._box.units, self._box.lows, quantized, errors)
        return Quantized(quantized.view(np.int64), errors)
