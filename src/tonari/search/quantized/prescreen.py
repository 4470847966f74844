"""A first screen in 8 bits, for the 2-norm, which reads half as much as one in 16.

Where the processor multiplies bytes, the tile also runs twice as fast. Its margin lets several
times k rows through, so it suits a small k and many columns.
"""

import math
from typing import NamedTuple

import numpy as np

from tonari._numba import host
from tonari._numba.jit import int32, kernel
from tonari._utils.arrays import Array, sample_of
from tonari._utils.blas_threads import one_blas_thread
from tonari.search import costs
from tonari.search.costs import TRIAL_QUERIES, squared_distances
from tonari.search.metrics.space import Space
from tonari.search.quantized.quantizers import Quantized, QuantizedQueries, Uint8Quantizer

IS_FAST = host.HAS_BYTE_PRODUCTS
MIN_COLUMNS = 24
MAX_COLUMNS = 30_000  # with more, a sum could overflow int32
MIN_VALUES = 1 << 21  # fewer do not repay the trial, or compiling one more scan
TRIAL_ROWS = 512
MAX_STEPS = 2 * 255  # from the low side of the box; clipping a farther query leaves no useful bound
# With more rows than this in a query's margin, whole clusters may be too tight to tell apart.
MAX_CROWDING = 6


@kernel
def _round(points: Array, units: float, lows: Array, quantized: Array, sizes: Array) -> float:
    """Round points to uint8. Returns the farthest, in the 2-norm, that rounding moved one."""
    factor, most = np.float32(units), 0
    for at in range(len(points)):
        point, target = points[at], quantized[at]
        size = error = int32(0)
        for j in range(len(point)):
            value = min(max((point[j] - lows[j]) * factor, np.float32(0)), np.float32(255))
            target[j] = whole = int32(np.rint(value))
            step = int32(int32(abs(value - np.rint(value)) * np.float32(256)) + 1)  # rounded up
            size, error = int32(size + whole * whole), int32(error + step * step)
        sizes[at], most = size, max(most, error)
    return math.sqrt(most) / 256


class PrescreenQuantizer(Uint8Quantizer):
    """Rounds to 8 bits, for the 2-norm.

    The tile multiplies a query q, in uint8, by a row x that is stored as the int8 127 − x. With
    key = ⌊‖x‖²/2⌋ + q·(127 − x), ‖q − x‖² is 2 key + Σ q (q − 254), or 1 more.
    """

    is_squared = True

    def __init__(self, space: Space, rows: Array) -> None:
        super().__init__(space, rows)
        self.reach = space.reach(2.0, self._units)
        self._row_errors = [0.0]

    def rounded(self, points: Array) -> tuple[Array, Array, float]:
        """Return the points in uint8, their squared lengths, and the largest rounding error."""
        quantized = np.zeros((len(points), -(-self.columns // 4) * 4), np.uint8)
        sizes = np.empty(len(points))
        return quantized, sizes, _round(points, self._units, self._lows, quantized, sizes)

    def quantize(self, rows: Array, picks: Array | None = None) -> Quantized:
        quantized, sizes, error = self.rounded(self._space.embed_briefly(rows, picks))
        self._row_errors.append(error)  # unlike keeping a maximum, this is safe on many threads
        return Quantized(np.subtract(127, quantized, out=quantized).view(np.int32), sizes)

    def quantize_queries(self, queries: Array) -> QuantizedQueries:
        """The error is the largest among the queries, plus that among the rows so far."""
        points = self._space.embed_briefly(queries)
        quantized, sizes, error = self.rounded(points)
        self._row_errors = [max(self._row_errors)]
        words = Quantized(quantized.view(np.uint32), sizes - 254.0 * quantized.sum(axis=1))
        is_too_far = np.abs(points - self._lows).max(axis=1) > MAX_STEPS / self._units
        return QuantizedQueries(words, error + self._row_errors[0], is_too_far)


class Prescreen(NamedTuple):
    """A prescreen that has passed its trial."""

    quantizer: PrescreenQuantizer
    max_k: int  # for a larger k, the 16-bit screen alone is faster


def is_worth_trying(count: int, columns: int, p: float) -> bool:
    return p == 2 and MIN_COLUMNS <= columns <= MAX_COLUMNS and count * columns >= MIN_VALUES


def fit_prescreen(space: Space, rows: Array) -> Prescreen | None:
    """Try the prescreen on a sample. Returns None if it would not pay."""
    count, columns = len(rows), space.columns
    quantizer = PrescreenQuantizer(space, rows)
    quantized, _, error = quantizer.rounded(space.embed(rows, sample_of(count, TRIAL_ROWS)))
    points = quantized - np.float32(128)
    with one_blas_thread():
        lengths = np.sqrt(
            squared_distances(points[:TRIAL_QUERIES], points[TRIAL_QUERIES:]).clip(min=0)
        )
    is_kept = lengths <= lengths.min(axis=1, keepdims=True) + 2 * error + 1
    crowding = float(is_kept.sum()) / TRIAL_QUERIES
    longest = costs.max_prescreened_k(count, columns, crowding, len(points))
    return Prescreen(quantizer, longest) if crowding <= MAX_CROWDING and longest else None
