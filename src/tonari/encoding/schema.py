"""The columns that a model uses, and rows' original values in them."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse

from tonari._utils.arrays import Array, Table, stacked
from tonari.data import photos
from tonari.encoding.columns import DOCUMENTS, Column

_DAY = np.timedelta64(1, "D")
_EPOCH = np.datetime64(0, "us")


class Values(NamedTuple):
    """Rows as they were given, before any scaling."""

    numbers: Table  # (rows, number and date columns); dates in days since 1970; NaN if missing
    texts: Array  # (rows, text columns), objects: str, or None if missing
    documents: Array | None = None  # likewise, for columns of free text; a photo is its thumbnail
    vectors: Table | None = None  # of those documents

    @classmethod
    def of_photos(cls, features: Array) -> "Values":
        """From a reader's embedded photos."""
        nothing = (np.empty((len(features), 0), kind) for kind in (float, object))
        vectors = np.ascontiguousarray(features["vector"])
        return cls(next(nothing), next(nothing), features["thumbnail"][:, None].copy(), vectors)

    @property
    def size(self) -> int:
        return len(self.texts)

    def take(self, rows: Any) -> "Values":
        fields: Any = (None if field is None else field[rows] for field in self)
        return Values(*fields)

    def followed_by(self, *others: "Values") -> "Values":
        fields = zip(self, *others, strict=True)
        return Values(*(None if each[0] is None else stacked(*each) for each in fields))  # type: ignore[arg-type]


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
        return [column for column in self.columns if column.kind in ("number", "date")]

    @functools.cached_property
    def textual(self) -> list[Column]:
        return [column for column in self.columns if column.kind == "text"]

    @functools.cached_property
    def documents(self) -> list[Column]:
        return [column for column in self.columns if column.kind in DOCUMENTS]

    @property
    def is_all_documents(self) -> bool:
        return 0 < len(self.documents) == len(self.columns)

    @property
    def number_count(self) -> int:
        return self.width or len(self.numeric)

    def name_of(self, place: int) -> str:
        """Places count the columns of `Values.numbers`, `texts` and `documents`, in that order."""
        return str(place + 1) if self.width else self._by_place[place].name

    @functools.cached_property
    def _by_place(self) -> list[Column]:
        return [*self.numeric, *self.textual, *self.documents]

    def values(self, features: Any) -> Values:
        """From a reader's features."""
        if photos.are_embedded(features):
            return Values.of_photos(features)
        if self.width:
            numbers = scipy.sparse.csr_matrix(features) if self.is_sparse else dense(features)
            return Values(numbers, np.empty((features.shape[0], 0), object))
        numbers = np.empty((len(features), len(self.numeric)))
        is_number = np.array([column.kind == "number" for column in self.numeric], bool)
        names = np.array([column.name for column in self.numeric], object)
        if is_number.any():
            numbers[:, is_number] = features[names[is_number]].to_numpy(np.float64)
        for place in np.flatnonzero(~is_number):
            numbers[:, place] = days_of(features[names[place]].to_numpy())
        documents = _cells(features, self.documents) if self.documents else None
        return Values(numbers, _cells(features, self.textual), documents)

    def row(self, values: Values, number: int) -> Any:
        """One row for people: a dict of plain values by column name, or an array's row."""
        numbers = dense(values.numbers[number]).ravel()
        if self.width:
            return numbers.copy()
        documents = () if values.documents is None else values.documents[number]
        cells = (
            *map(_shown, numbers.tolist(), (column.kind for column in self.numeric)),
            *values.texts[number],
            *documents,
        )
        by_name = {column.name: cell for column, cell in zip(self._by_place, cells, strict=True)}
        return {column.name: by_name[column.name] for column in self.columns}


def _cells(frame: Any, columns: list[Column]) -> Array:
    cells = np.empty((len(frame), len(columns)), object)
    for at, column in enumerate(columns):
        cells[:, at] = frame[column.name].to_numpy(object)
    cells[pd.isna(cells)] = None
    return cells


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
