"""8-bit codes for the 2-norm, which the tile multiplies twice as fast as 16-bit ones.

Their margin lets several times k rows through, so they suit short lists over many columns.
"""

import math
from typing import NamedTuple

import numpy as np

from tonari._numba import host
from tonari._numba.jit import int32, kernel
from tonari._utils.arrays import Array, sample_of
from tonari.search import costs
from tonari.search.codes import ByteCoder, Codes
from tonari.search.components import PROBES, one_blas_thread, squared_distances
from tonari.search.space import Space

IS_FAST = host.HAS_BYTE_PRODUCTS
MIN_COLUMNS = 24
MAX_COLUMNS = 30_000  # with more, a sum could overflow int32
MIN_VALUES = 1 << 21  # fewer do not repay the trial, or compiling one more scan
TRIAL_ROWS = 512
# With more rows than this in a probe's margin, whole clusters may be too tight to tell apart.
MAX_CROWDING = 6


@kernel
def _round(points: Array, units: float, lows: Array, codes: Array, sizes: Array) -> float:
    """Returns the longest way, in the 2-norm, that rounding has moved a point."""
    factor, most = np.float32(units), 0
    for at in range(len(points)):
        point, code = points[at], codes[at]
        size = error = int32(0)
        for j in range(len(point)):
            value = min(max((point[j] - lows[j]) * factor, np.float32(0)), np.float32(255))
            code[j] = whole = int32(np.rint(value))
            step = int32(int32(abs(value - np.rint(value)) * np.float32(256)) + 1)  # rounded up
            size, error = int32(size + whole * whole), int32(error + step * step)
        sizes[at], most = size, max(most, error)
    return math.sqrt(most) / 256


class CoarseCoder(ByteCoder):
    """The tile multiplies a query's uint8 code q by a row's code x, stored as int8 127 − x.

    With key = ⌊‖x‖²/2⌋ + q·(127 − x), ‖q − x‖² is 2 key + Σ q (q − 254), or 1 more.
    """

    def __init__(self, space: Space, rows: Array) -> None:
        super().__init__(space, rows)
        self.reach = space.reach(2.0, self._units)
        self._row_errors = [0.0]

    def rounded(self, rows: Array, picks: Array | None = None) -> tuple[Array, Array, float]:
        """uint8 codes, their squared lengths, and the largest rounding error."""
        points = self._space.place(rows, picks)
        codes = np.zeros((len(points), -(-self.columns // 4) * 4), np.uint8)
        sizes = np.empty(len(points))
        return codes, sizes, _round(points, self._units, self._lows, codes, sizes)

    def encode(self, rows: Array, picks: Array | None = None) -> Codes:
        codes, sizes, error = self.rounded(rows, picks)
        self._row_errors.append(error)  # unlike keeping a maximum, this is safe on many threads
        return Codes(np.subtract(127, codes, out=codes).view(np.int32), sizes)

    def rows_error(self) -> float:
        """The largest rounding error among the rows that have been encoded."""
        return max(self._row_errors)

    def encode_queries(self, queries: Array) -> tuple[Codes, float]:
        codes, sizes, error = self.rounded(queries)
        return Codes(codes.view(np.uint32), sizes - 254.0 * codes.sum(axis=1)), error


class Coarse(NamedTuple):
    coder: CoarseCoder
    longest_list: int  # for a larger k, 16-bit codes are faster


def fit_coarse(space: Space, rows: Array) -> Coarse | None:
    """Try the codes on a sample. None if they would not pay."""
    count, columns = len(rows), space.columns
    is_large = MIN_COLUMNS <= columns <= MAX_COLUMNS and count * columns >= MIN_VALUES
    if not (IS_FAST and is_large and space.p == 2):
        return None
    coder = CoarseCoder(space, rows)
    codes, _, error = coder.rounded(rows, sample_of(count, TRIAL_ROWS))
    points = codes - np.float32(128)
    with one_blas_thread():
        lengths = np.sqrt(squared_distances(points[:PROBES], points[PROBES:]).clip(min=0))
    is_kept = lengths <= lengths.min(axis=1, keepdims=True) + 2 * error + 1
    crowding = float(is_kept.sum()) / PROBES
    longest = costs.longest_coarse_list(count, columns, crowding, len(points))
    return Coarse(coder, longest) if crowding <= MAX_CROWDING and longest else None
