"""The columns that a model uses, and rows' original values in them."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy

from tonari._utils.arrays import Array, Table, dense, stacked
from tonari.data import photos
from tonari.data.cells import as_text

# What a column holds. These words are in model files.
NUMBER, DATE, CATEGORICAL, TEXT, PHOTO = "number", "date", "categorical", "free text", "photo"
MAX_READABLE_WIDTH = 100
_DAY = np.timedelta64(1, "D")
_EPOCH = np.datetime64(0, "us")


class Column(NamedTuple):
    name: str
    kind: str


class Values(NamedTuple):
    """Rows as they were given, before any scaling."""

    numbers: Table  # (rows, number and date columns); dates in days since 1970; NaN if missing
    categories: Array  # (rows, categorical columns), objects: str, or None if missing
    documents: Array | None = None  # likewise, for columns of text; a photo is its thumbnail
    vectors: Table | None = None  # of those documents

    @classmethod
    def of_numbers(cls, numbers: Table) -> "Values":
        return cls(numbers, np.empty((numbers.shape[0], 0), object))

    @classmethod
    def of_photos(cls, features: Array) -> "Values":
        """The values of a reader's embedded photos."""
        return cls.of_numbers(np.empty((len(features), 0)))._replace(
            documents=features["thumbnail"][:, None].copy(),
            vectors=np.ascontiguousarray(features["vector"]),
        )

    @property
    def size(self) -> int:
        return len(self.categories)

    def are_missing(self) -> Array:
        """Whether each cell is, with the columns by position. Sparse rows have none."""
        numbers = [np.isnan(self.numbers)] if isinstance(self.numbers, np.ndarray) else []
        texts = (pd.isna(each) for each in (self.categories, self.documents) if each is not None)
        return np.hstack([*numbers, *texts])

    def are_blank(self) -> Array:
        """Whether each row has nothing but missing values."""
        if self.numbers.shape[1]:  # the first number nearly always settles it
            is_open = np.isnan(dense(self.numbers[:, :1])[:, 0])
            if not is_open.any():
                return np.asarray(is_open)
        return np.asarray(self.are_missing().all(axis=1))

    def equals(self, other: "Values") -> bool:
        """Whether the rows were given alike, missing values too."""
        numbers = np.array_equal(dense(self.numbers), dense(other.numbers), equal_nan=True)
        return numbers and all(map(np.array_equal, self[1:3], other[1:3]))  # type: ignore[arg-type]

    def take(self, rows: Any) -> "Values":
        fields: Any = (None if field is None else field[rows] for field in self)
        return Values(*fields)

    def followed_by(self, *others: "Values") -> "Values":
        fields = zip(self, *others, strict=True)
        return Values(*(None if each[0] is None else stacked(*each) for each in fields))  # type: ignore[arg-type]


def days_of(times: Any) -> Any:
    """Times as the numbers that stand for them: days since 1970."""
    return (times - _EPOCH) / _DAY


@dataclass(frozen=True)
class Schema:
    """A table's `columns`, or else an array of `width` columns, which are named from "1".

    A column's position counts the numeric ones, then the categorical ones, and then documents.
    """

    columns: tuple[Column, ...] = ()
    width: int | None = None
    is_sparse: bool = False
    image_shape: tuple[int, ...] | None = None  # if the numbers are pixels

    @functools.cached_property
    def numeric(self) -> list[Column]:
        return [column for column in self.columns if column.kind in (NUMBER, DATE)]

    @functools.cached_property
    def categorical(self) -> list[Column]:
        return [column for column in self.columns if column.kind == CATEGORICAL]

    @functools.cached_property
    def documents(self) -> list[Column]:
        return [column for column in self.columns if column.kind in (TEXT, PHOTO)]

    @property
    def is_all_documents(self) -> bool:
        return 0 < len(self.documents) == len(self.columns)

    @property
    def is_all_text(self) -> bool:
        """Whether a row may have nothing to go by: no text, or none that is known."""
        return self.is_all_documents and self.columns[0].kind == TEXT

    @property
    def has_readable_columns(self) -> bool:
        """Whether one column means anything to a person, as a pixel or an embedding's does not."""
        return not (self.is_sparse or self.image_shape) and (self.width or 0) <= MAX_READABLE_WIDTH

    @property
    def number_count(self) -> int:
        return self.width or len(self.numeric)

    @property
    def documents_start(self) -> int:
        """The position of the first column of documents."""
        return self.number_count + len(self.categorical)

    def name_of(self, position: int) -> str:
        return str(position + 1) if self.width else self._by_position[position].name

    @functools.cached_property
    def _by_position(self) -> list[Column]:
        return [*self.numeric, *self.categorical, *self.documents]

    def times(self, values: Values, name: str | None) -> Array | None:
        """Each row's time, if `name` is a numeric column. A row with none counts as the latest."""
        if name not in (names := [column.name for column in self.numeric]):
            return None
        times = values.numbers[:, names.index(name)]
        return np.asarray(np.nan_to_num(times, nan=np.nanmax(times)))

    def values(self, features: Any) -> Values:
        """The values in the rows that a reader gave."""
        if photos.are_embedded(features):
            return Values.of_photos(features)
        if self.width:
            as_stored = scipy.sparse.csr_matrix if self.is_sparse else dense
            return Values.of_numbers(as_stored(features))
        numbers = np.empty((len(features), len(self.numeric)))
        is_number = np.array([column.kind == NUMBER for column in self.numeric], bool)
        names = np.array([column.name for column in self.numeric], object)
        if is_number.any():
            numbers[:, is_number] = features[names[is_number]].to_numpy(np.float64)
        for position in np.flatnonzero(~is_number):
            numbers[:, position] = days_of(features[names[position]].to_numpy())
        documents = _cells(features, self.documents) if self.documents else None
        return Values(numbers, _cells(features, self.categorical), documents)


def _cells(frame: Any, columns: list[Column]) -> Array:
    cells = np.empty((len(frame), len(columns)), object)
    for at, column in enumerate(columns):
        own = frame[column.name]
        if own.dtype.kind == "f":  # codes that were read as numbers
            own = own.map({code: as_text(code) for code in own.dropna().unique()})
        cells[:, at] = own.to_numpy(object)
    cells[pd.isna(cells)] = None
    return cells


def plain_number(value: Any) -> int | float | None:
    """What JSON can hold, with no ".0" after a whole number, and no digits that a float32 lacks."""
    number = float(str(value))
    if not np.isfinite(number):
        return None
    return int(number) if number.is_integer() and abs(number) < 2**53 else number
