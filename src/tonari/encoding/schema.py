"""The columns that a model uses, and rows' original values in them."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse

from tonari._utils.arrays import Array, Table, stacked
from tonari.encoding.columns import Column

_DAY = np.timedelta64(1, "D")
_EPOCH = np.datetime64(0, "us")


class Values(NamedTuple):
    """Rows as they were given, before any scaling."""

    numbers: Table  # (rows, number and date columns); dates in days since 1970; NaN if missing
    texts: Array  # (rows, text columns), objects: str, or None if missing

    @property
    def size(self) -> int:
        return len(self.texts)

    def take(self, rows: Any) -> "Values":
        return Values(self.numbers[rows], self.texts[rows])

    def followed_by(self, *others: "Values") -> "Values":
        return Values(*(stacked(*field) for field in zip(self, *others, strict=True)))


def days_of(times: Any) -> Any:
    """Times as the numbers that stand for them: days since 1970."""
    return (times - _EPOCH) / _DAY


def dense(table: Table) -> Array:
    return np.asarray(table.toarray() if scipy.sparse.issparse(table) else table)


@dataclass(frozen=True)
class Schema:
    """A table's `columns`, or else an array of `width` columns, which are named from "1"."""

    columns: tuple[Column, ...] = ()
    width: int | None = None
    is_sparse: bool = False

    @functools.cached_property
    def numeric(self) -> list[Column]:
        return [column for column in self.columns if column.kind != "text"]

    @functools.cached_property
    def textual(self) -> list[Column]:
        return [column for column in self.columns if column.kind == "text"]

    @property
    def number_count(self) -> int:
        return self.width or len(self.numeric)

    def name_of(self, place: int) -> str:
        """Places count the columns of `Values.numbers`, and then those of `Values.texts`."""
        if self.width:
            return str(place + 1)
        count = len(self.numeric)
        return (self.numeric[place] if place < count else self.textual[place - count]).name

    def values(self, features: Any) -> Values:
        """From a reader's features."""
        no_texts = np.empty((features.shape[0], 0), object)
        if self.width:
            numbers = scipy.sparse.csr_matrix(features) if self.is_sparse else dense(features)
            return Values(numbers, no_texts)
        numbers = np.empty((len(features), len(self.numeric)))
        is_number = np.array([column.kind == "number" for column in self.numeric], bool)
        names = np.array([column.name for column in self.numeric], object)
        if is_number.any():
            numbers[:, is_number] = features[names[is_number]].to_numpy(np.float64)
        for place in np.flatnonzero(~is_number):
            numbers[:, place] = days_of(features[names[place]].to_numpy())
        if not self.textual:
            return Values(numbers, no_texts)
        texts = np.column_stack([features[column.name].to_numpy(object) for column in self.textual])
        texts[pd.isna(texts)] = None
        return Values(numbers, texts)

    def row(self, values: Values, number: int) -> Any:
        """One row for people: a dict of plain values by column name, or an array's row."""
        numbers = dense(values.numbers[number]).ravel()
        if self.width:
            return numbers.copy()
        by_kind = {"numeric": iter(numbers.tolist()), "text": iter(values.texts[number])}
        return {
            name: next(by_kind["text"])
            if kind == "text"
            else _shown(next(by_kind["numeric"]), kind)
            for name, kind, _ in self.columns
        }


def plain_number(value: Any) -> int | float | None:
    """What JSON can hold, with no ".0" after a whole number, and no digits that a float32 lacks."""
    number = float(str(value))
    if not np.isfinite(number):
        return None
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def _shown(value: float, kind: str) -> Any:
    if kind == "number" or np.isnan(value):
        return plain_number(value)
    moment = np.datetime64(round(value * 86_400), "s")
    return str(moment).replace("T", " ").removesuffix(" 00:00:00")
