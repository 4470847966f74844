"""One column's cells: a NumPy array of numbers, truth values or datetimes, or Arrow strings.

Text stays in Arrow until a column's kind is known, so no Python object is made for each cell.
"""

import datetime
import decimal
from collections.abc import Callable, Collection
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from tonari._utils.arrays import Array
from tonari.data.names import tidy

Texts: TypeAlias = Any  # an Arrow array of strings, in which a missing cell is ""
Cells: TypeAlias = Any  # Texts, or a NumPy array

# Workbooks and JSON mix numbers with text in one column. This follows a number's text there, so
# that the number 1.234 is never read as thousands. It counts as white space in every other use.
NUMBER_SUFFIX = "\x1f"
TOP_CELLS = 20  # of a column are tried first
_FRACTIONAL = float, np.floating, decimal.Decimal


def as_text(value: Any) -> str:
    """Spell a value as a text table would, so that 7, 7.0 and "7" are one category."""
    if isinstance(value, str):
        return str(value)  # NumPy's own kind of text becomes Python's
    if isinstance(value, bytes):  # as Impala and older programs store text
        return value.decode(errors="backslashreplace")
    if value is None or value is pd.NA or (not isinstance(value, np.ndarray) and value != value):
        return ""
    if isinstance(value, float | np.floating):
        return str(value).removesuffix(".0")
    if isinstance(value, datetime.datetime | np.datetime64):
        return str(pd.Timestamp(value)).removesuffix(" 00:00:00")
    return str(value)


def as_cell(value: Any) -> str:
    """Like `as_text`, for a format in which numbers and text share a column."""
    text = (
        repr(value).removesuffix(".0")
        if type(value) is float and value == value
        else as_text(value)
    )
    return text + NUMBER_SUFFIX if isinstance(value, _FRACTIONAL) and "." in text else text


def text_cells(texts: Collection[str]) -> Texts:
    """Put Python strings in Arrow, which takes only valid Unicode."""
    return pa.array([text.encode(errors="backslashreplace") for text in texts], pa.string())


def as_texts(cells: Cells) -> Texts:
    """Spell any column as text, in one piece of memory."""
    if isinstance(cells, np.ndarray):
        indices, values = pd.factorize(cells, use_na_sentinel=False)
        cells = text_cells([as_text(value) for value in values]).take(indices)
    cells = cells.cast(pa.large_string())
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def cast_or_none(
    texts: Texts, kind: Any, prepare: Callable[[Texts], Texts] = lambda texts: texts
) -> Array | None:
    """Convert a whole column to an Arrow type, or return None if any cell does not convert."""
    try:
        if len(texts) > 10 * TOP_CELLS:  # a cast that fails is slow, and most fail at the top
            prepare(texts[:TOP_CELLS]).cast(kind)
        return np.asarray(prepare(texts).cast(kind).to_numpy(zero_copy_only=False))
    except pa.ArrowInvalid:
        return None


def characters_of(texts: Texts) -> tuple[bytes, Array]:
    """The UTF-8 of a column from `as_texts`, end to end, and the offsets that bound its cells."""
    _, offsets, data = texts.buffers()
    offsets = np.frombuffer(offsets, np.int64, len(texts) + 1, 8 * texts.offset)
    return data[offsets[0] : offsets[-1]].to_pybytes(), offsets - offsets[0]


def texts_from(characters: bytes | Array, offsets: Array) -> Texts:
    """The inverse of `characters_of`."""
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(characters)]
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)


class Distinct(NamedTuple):
    """A column as its different texts, so that each is parsed once."""

    texts: list[str]
    indices: Array  # for each row, that of its text

    @classmethod
    def of(cls, texts: Texts) -> "Distinct":
        encoded = texts.dictionary_encode()
        return cls(encoded.dictionary.to_pylist(), encoded.indices.to_numpy())

    def spread(self, values: Any, dtype: Any = object) -> Array:
        """From one value for each text to one for each row."""
        return np.asarray(np.array(values, dtype)[self.indices])


def as_typed(cells: Cells) -> Array:
    """Convert a column of labels or IDs, in which only an empty cell is missing (None)."""
    if not isinstance(cells, np.ndarray) or cells.dtype.kind == "M":
        distinct = Distinct.of(as_texts(cells))
        return distinct.spread([tidy(text) or None for text in distinct.texts])
    if cells.dtype.kind == "f" and np.isnan(cells).any():
        return np.where(np.isnan(cells), np.array(None), cells)
    return cells
