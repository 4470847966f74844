"""Points as small integers, whose distances the tile computes with no rounding at all."""

import math
from typing import NamedTuple

import numpy as np

from tonari._numba.intrinsics import DISTANCE_LANES, lane_sum, pointer_to, splat
from tonari._numba.jit import int32, kernel
from tonari._utils.arrays import Array, sample_of
from tonari.search.distances import centred_lanes
from tonari.search.geometry import Reach
from tonari.search.space import COORDINATE_ERROR, Space, upper_quantile

RANGE_SAMPLE = 512
BULK_SHARE = 0.98
# Points this much farther out than the bulk are still told apart; the rest are pulled in.
HEADROOM = 4
LARGEST_WORD = 32_767


class Codes(NamedTuple):
    """A key is a row's bias plus the tile's sum. See `Coder`."""

    words: Array  # (points, depth): int32 holding two int16, or int64 holding eight uint8
    sizes: Array  # (points,) float64: a word code's squared length, or a byte code's rounding error


class Coder:
    """Codes points so that a pair's key bounds its distance from below.

    Word codes: key = ⌊‖x‖²/2⌋ − q·x, and the codes' distance is at most the points' + `margin`.
    Byte codes: key = Σ|q − x| − ⌈x's error⌉, which is at most the points' distance + q's error.
    """

    reach: Reach
    margin: float

    def encode(self, rows: Array, picks: Array | None = None) -> Codes:
        raise NotImplementedError


@kernel
def _round_to_words(points: Array, units: float, radius: float, codes: Array, sizes: Array) -> None:
    columns = points.shape[1]
    for at in range(len(points)):
        point, code = points[at], codes[at]
        squares = splat(0.0, DISTANCE_LANES)
        for first in range(0, columns, DISTANCE_LANES):
            lanes = centred_lanes(pointer_to(point, 0), first, columns, 0.0)
            squares += lanes * lanes
        factor = np.float32(min(units, radius / math.sqrt(lane_sum(squares))))
        size = int32(0)
        for j in range(columns):
            code[j] = value = np.int16(int32(np.rint(point[j] * factor)))
            size = int32(size + int32(value) * int32(value))
        for j in range(columns, len(code)):
            code[j] = 0
        sizes[at] = size


def rounding_margin(columns: int) -> float:
    """How much farther apart rounding to whole numbers can put two points."""
    return math.sqrt(columns) + 0.5


class WordCoder(Coder):
    """int16 codes for the 2-norm. Points are pulled into a ball, so no sum can overflow int32."""

    def __init__(self, space: Space, rows: Array) -> None:
        self._space, self.columns = space, space.columns
        self.margin = rounding_margin(space.columns)
        self._radius = LARGEST_WORD - 2 * self.margin
        sample = space.place(rows, sample_of(len(rows), RANGE_SAMPLE))
        lengths = np.sqrt(np.einsum("ij,ij->i", sample, sample))
        bulk = upper_quantile(lengths, BULK_SHARE) or float(lengths.max())
        self._units = self._radius / (HEADROOM * max(bulk, 1e-3))
        self.reach = space.reach(2.0, self._units)

    def encode(self, rows: Array, picks: Array | None = None) -> Codes:
        points = self._space.place(rows, picks)
        codes = np.empty((len(points), self.columns + self.columns % 2), np.int16)
        sizes = np.empty(len(points))
        _round_to_words(points, self._units, self._radius, codes, sizes)
        return Codes(codes.view(np.int32), sizes)


@kernel
def _round_to_bytes(points: Array, units: float, lows: Array, codes: Array, errors: Array) -> None:
    columns, factor = points.shape[1], np.float32(units)
    for at in range(len(points)):
        point, code = points[at], codes[at]
        error = 0  # in 1,024ths, rounded up: an integer sum vectorises and is exact
        for j in range(columns):
            value = min(max((point[j] - lows[j]) * factor, np.float32(0)), np.float32(255))
            code[j] = int32(np.rint(value))
            error += int32(abs(value - np.rint(value)) * np.float32(1024)) + 1
        for j in range(columns, len(code)):
            code[j] = 0
        errors[at] = error / 1024


class ByteCoder(Coder):
    """uint8 codes for the 1-norm. Points are clipped to a box, which holds the bulk of the rows."""

    def __init__(self, space: Space, rows: Array) -> None:
        self._space, self.columns = space, space.columns
        sample = space.place(rows, sample_of(len(rows), RANGE_SAMPLE))
        peaks = np.abs(sample).max(axis=1)
        bulk = sample[peaks <= HEADROOM * upper_quantile(peaks, BULK_SHARE)]
        self._lows, highs = bulk.min(axis=0), bulk.max(axis=0)
        self._units = float(np.float32(255 / max(float((highs - self._lows).max()), 1e-3)))
        # Narrower columns go in the middle of their bytes, by whole steps, so that whole numbers
        # such as pixels stay whole.
        self._lows -= np.floor((255 - (highs - self._lows) * self._units) / 2) / self._units
        largest_coordinates = np.abs(self._lows).sum(dtype=float) * self._units + 255 * self.columns
        self.margin = 8 * COORDINATE_ERROR * float(largest_coordinates)
        self.reach = space.reach(1.0, self._units)

    def encode(self, rows: Array, picks: Array | None = None) -> Codes:
        points = self._space.place(rows, picks)
        codes = np.empty((len(points), -(-self.columns // 8) * 8), np.uint8)
        errors = np.empty(len(points))
        _round_to_bytes(points, self._units, self._lows, codes, errors)
        return Codes(codes.view(np.int64), errors)
