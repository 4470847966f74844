"""Reads dicts of plain values straight into `Values`. The table reader takes 20 ms to start."""

import math
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from tonari.data.inference.columns import category_of
from tonari.data.names import tidy
from tonari.data.rows import Layout
from tonari.encoding.schema import DATE, Schema, Values, days_of

_ISO_DATE = re.compile(r"[12][0-9]{3}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9]{2}:[0-9]{2})?")
_NUMBERS = {int, float, np.float64, np.int64}


def _number(value: Any) -> float:
    if value is None:
        return math.nan
    if type(value) not in _NUMBERS or math.isinf(value):
        raise ValueError
    return float(value)


def _date(value: Any) -> float:
    if value is None:
        return math.nan
    if not _ISO_DATE.fullmatch(value):
        raise ValueError
    return float(days_of(np.datetime64(value, "us")))


def _text(not_missing: Sequence[str], value: Any) -> str | None:
    if value is None or (type(value) is float and math.isnan(value)):
        return None
    if type(value) not in (str, int):
        raise ValueError
    return category_of(tidy(str(value)), not_missing)


class RecordReader:
    """Gives what the table reader would, or else None: it never guesses, remarks or refuses."""

    def __init__(self, schema: Schema, layout: Layout) -> None:
        self._is_able = bool(schema.columns) and "%" not in layout.units.values()
        self._has_header = layout.has_header
        self._numeric = [(c.name, _date if c.kind == DATE else _number) for c in schema.numeric]
        self._categorical, self._documents = (
            [(c.name, partial(_text, layout.not_missing.get(c.name, ()))) for c in columns]
            for columns in (schema.categorical, schema.documents)
        )

    def values(self, rows: Any) -> Values | None:
        records = [rows] if type(rows) is dict else rows
        if not (self._is_able and type(records) is list and records):
            return None
        # Beside a column "0", numbered columns are matched by position.
        if not all(type(row) is dict and (self._has_header or "0" not in row) for row in records):
            return None

        def table(columns: Sequence[tuple[str, Callable[[Any], Any]]], dtype: type) -> Any:
            return np.array([[read(row[name]) for name, read in columns] for row in records], dtype)

        try:
            documents = table(self._documents, object) if self._documents else None
            return Values(table(self._numeric, float), table(self._categorical, object), documents)
        except (KeyError, ValueError, TypeError, OverflowError):
            return None
