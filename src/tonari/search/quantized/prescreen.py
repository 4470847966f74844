"""A first screen in 8 bits, for the 2-norm, which reads half as much as one in 16.

Where the processor multiplies bytes, the tile also runs about twice as fast. Its margin lets
several times k rows through, so it suits a small k and many columns.
"""

from typing import NamedTuple

import numpy as np

from tonari._numba.word_sums import BYTE_PRODUCTS, IS_IN_RUNS, ByteProducts
from tonari._utils.arrays import Array
from tonari.search import costs
from tonari.search.metrics.space import Space
from tonari.search.quantized import runs
from tonari.search.quantized.byte_points import MAX_COLUMNS, ByteRounder, ByteTrial
from tonari.search.quantized.quantizers import (
    Quantized,
    QuantizedQueries,
    Quantizer,
    box_around,
    bulk_of,
)

IS_FAST = type(BYTE_PRODUCTS) is not ByteProducts
MIN_COLUMNS = 24
MIN_VALUES = 1 << 21  # fewer do not repay the trial, or compiling one more scan
MAX_STEPS = 2 * 255  # from the low side of the box; clipping a farther query leaves no useful bound
# With more rows than this in a query's margin, whole clusters may be too tight to tell apart.
MAX_CROWDING = 10
SIGNED_SHIFT = 128  # what an int8 query lacks


class PrescreenQuantizer(Quantizer):
    """Rounds to 8 bits, for the 2-norm.

    The tile multiplies a query q, in uint8, by a row x that is stored as the int8 127 − x. With
    key = ⌊‖x‖²/2⌋ + q·(127 − x), ‖q − x‖² is 2 key + Σ q (q − 254), or 1 more.
    """

    def __init__(self, space: Space, rows: Array) -> None:
        self._space, self.columns, bulk = space, space.columns, bulk_of(space, rows)
        self.box = box_around(bulk, *((runs.TOP, runs.max_units(bulk)) if IS_IN_RUNS else ()))
        self.reach, self.margin = space.reach(2.0, self.box.units), self.box.margin
        self._rounder = ByteRounder(self.box)

    def _room_for(self, points: Array) -> Array:
        return np.empty((len(points), -(-self.columns // 4) * 4), np.uint8)

    def quantize(self, rows: Array, picks: Array | None = None) -> Quantized:
        points = self._space.embed_briefly(rows, picks)
        quantized = self._room_for(points)
        sizes = self._rounder.round_rows(points, quantized)
        if IS_IN_RUNS:
            return runs.row_words(quantized)
        flipped = np.subtract(127, quantized, out=quantized).view(np.int8)
        if BYTE_PRODUCTS.is_query_signed:
            sizes += 2.0 * SIGNED_SHIFT * flipped.sum(axis=1, dtype=np.int32)
        return Quantized(flipped.view(np.int32), sizes)

    def quantize_queries(self, queries: Array) -> QuantizedQueries:
        points = self._space.embed_briefly(queries)
        quantized = self._room_for(points)
        sizes, error = self._rounder.round_queries(points, quantized)
        if IS_IN_RUNS:
            words = runs.query_words(quantized)
        else:
            words = Quantized(quantized.view(np.uint32), sizes - 254.0 * quantized.sum(axis=1))
            if BYTE_PRODUCTS.is_query_signed:
                quantized -= SIGNED_SHIFT
        is_too_far = np.abs(points - self.box.lows).max(axis=1) > MAX_STEPS / self.box.units
        return QuantizedQueries(words, error, is_too_far)


class Prescreen(NamedTuple):
    """A prescreen that has passed its trial."""

    quantizer: PrescreenQuantizer
    max_k: int  # for a larger k, the 16-bit screen alone is faster


def is_worth_trying(count: int, columns: int, p: float) -> bool:
    return p == 2 and MIN_COLUMNS <= columns <= MAX_COLUMNS and count * columns >= MIN_VALUES


def fit_prescreen(space: Space, rows: Array, trial: ByteTrial) -> Prescreen | None:
    """Returns None if the trial shows that it would not pay."""
    quantizer = PrescreenQuantizer(space, rows)
    crowding = trial.crowding(quantizer.box)
    longest = costs.max_prescreened_k(len(rows), space.columns, crowding, trial.rows)
    return Prescreen(quantizer, longest) if crowding <= MAX_CROWDING and longest else None
