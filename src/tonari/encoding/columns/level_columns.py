"""Codes: one feature that names the level, for a learned map to look up what it knows of it.

The name is a hash, so any number of levels costs no memory here, and no level's text is stored.
"""

import functools
import unicodedata
import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari.data.inference.numerals import value_of
from tonari.data.typography import plain_text, without_bytes_prefix
from tonari.encoding.columns.column_encoder import Batch, ColumnEncoder, Stored, Use, check_fit
from tonari.encoding.learned.level_statistics import LEVEL_BITS
from tonari.encoding.schema import NUMBER, Schema, Values

MAX_FEW_LEVELS = 30  # so few are learned better from a feature each, or as a quantity
MAX_DISTINCT_SHARE = 0.9  # of the rows; a level that never recurs tells nothing of new rows
MAX_WHOLE_COLUMNS = 64  # more than this are counts or pixels
MODULUS = (1 << LEVEL_BITS) - 39  # a prime, so that round numbers do not collide
MISSING = MODULUS


@functools.lru_cache(maxsize=1 << 16)
def _hash(text: str | None) -> int:
    """The same for any case or typography, and for any spelling of a number."""
    if text is None:
        return MISSING
    value = value_of(text := without_bytes_prefix(text))
    if value is not None and abs(value) < 2**53:
        text = repr(float(value))
    text = plain_text(unicodedata.normalize("NFKC", text).casefold())
    return zlib.crc32(text.encode(errors="surrogatepass")) % MODULUS


def _has_many_levels(cells: Array) -> bool:
    return MAX_FEW_LEVELS < len(pd.unique(cells)) <= MAX_DISTINCT_SHARE * len(cells)


def _may_be_codes(numbers: Array) -> bool:
    return not (numbers % 1 > 0).any() and _has_many_levels(numbers)


@dataclass(frozen=True, eq=False)
class LevelColumns(ColumnEncoder):
    """Takes many-level categories, and whole numbers. The map drops those that tell nothing."""

    positions: Array  # of the columns in the schema, rising

    use = Use.LEARNED

    @classmethod
    def fit(cls, schema: Schema, batch: Batch) -> Self | None:
        values = batch.values
        if schema.width:
            return None
        wholes = [
            at
            for at, column in enumerate(schema.numeric)
            if column.kind == NUMBER and _may_be_codes(values.numbers[:, at])
        ]
        categories = enumerate(values.categories.T, schema.number_count)
        positions = wholes if len(wholes) <= MAX_WHOLE_COLUMNS else []
        positions += [at for at, cells in categories if _has_many_levels(cells)]
        return cls(schema, np.array(positions, np.int64)) if positions else None

    @property
    def owners(self) -> Array:
        return self.positions

    @property
    def is_numeric(self) -> Array:
        return np.zeros(len(self.positions), bool)

    @property
    def is_level(self) -> Array:
        return np.ones(len(self.positions), bool)

    def encode(self, values: Values) -> Array:
        is_number = self.positions < self.schema.number_count
        numbers = values.numbers[:, self.positions[is_number]]
        cells = values.categories[:, self.positions[~is_number] - self.schema.number_count]
        of_numbers = np.where(np.isnan(numbers), MISSING, np.floor(numbers) % MODULUS)
        of_cells = np.fromiter(map(_hash, cells.flat), np.float64, cells.size)
        return np.hstack([of_numbers, of_cells.reshape(cells.shape)])

    def refitted(self, batch: Batch) -> Self:
        return self

    def stored(self) -> Stored:
        return {"levels": self.positions}

    @classmethod
    def restored(cls, schema: Schema, stored: Stored) -> Self | None:
        if (positions := stored.get("levels")) is None:
            return None
        check_fit(
            not schema.width and positions.ndim == 1 and positions.dtype.kind == "i",
            np.isin(positions, range(schema.documents_start)).all(),
            np.array_equal(positions, np.unique(positions)),
        )
        return cls(schema, positions)
