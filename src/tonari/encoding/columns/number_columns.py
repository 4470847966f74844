"""Numbers and dates: filled in where missing, and scaled."""

import dataclasses
import functools
import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy

from tonari._utils.arrays import Array, Table, dense
from tonari.encoding import scales
from tonari.encoding.columns.column_encoder import Batch, ColumnEncoder, Stored, check_fit
from tonari.encoding.schema import NUMBER, Schema, Values, plain_number

MAX_VALUE = 1e140  # squares of larger ones could overflow
_KEYS = {
    "fill": "fill",
    "marked": "indicated",
    "mark_sizes": "indicator_sizes",
    "centre": "centre",
    "spread": "spread",
}


@dataclass(frozen=True, eq=False)
class NumberColumns(ColumnEncoder):
    """The features are the numbers, and then a missing indicator for each that was ever missing.

    An indicator is as large as its column's standard deviation, so the row is about as far from
    the others as its unknown value would put it.
    """

    fill: Array | None = None  # each column's median; None refuses missing numbers
    indicated: Array | None = None  # the columns that have a missing indicator
    indicator_sizes: Array | None = None  # before scaling
    centre: Array | None = None
    spread: Array | None = None  # infinite for a muted column

    @classmethod
    def fit(cls, schema: Schema, batch: Batch) -> Self | None:
        numbers = batch.values.numbers
        if not schema.number_count:
            return None
        _check(schema, batch, allows_missing=not schema.image_shape)
        if schema.image_shape or schema.is_sparse or numbers.dtype.kind != "f":
            return cls(schema)
        indicated = np.flatnonzero(np.isnan(numbers).any(axis=0))
        if schema.width and not len(indicated):
            return cls(schema)  # a NaN in an embedding is a fault
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of all NaN
            fill = np.nan_to_num([np.nanmedian(column.astype(np.float64)) for column in numbers.T])
            sizes = np.nanstd(np.sort(numbers[:, indicated], axis=0), axis=0, dtype=np.float64)
        sizes[~(sizes > 0)] = 1
        return cls(schema, fill=fill, indicated=indicated, indicator_sizes=sizes)

    @functools.cached_property
    def owners(self) -> Array:
        numbers = np.arange(self.schema.number_count)
        return numbers if self.indicated is None else np.append(numbers, self.indicated)

    @property
    def is_numeric(self) -> Array:
        return np.arange(len(self.owners)) < self.schema.number_count

    @property
    def is_sparse(self) -> bool:
        return self.schema.is_sparse

    def accept(self, batch: Batch) -> None:
        _check(self.schema, batch, allows_missing=self.fill is not None)

    def scaled(self, values: Values, scale: str) -> Self:
        # Pixels share a unit, and standardising would blow up the rare ones at the border.
        if scale == "none" or (scale == "whiten" and self.schema.image_shape):
            return self
        centre, spread = (scales.by_range if scale == "range" else scales.standard)(values.numbers)
        found = dataclasses.replace(
            self,
            centre=None if self.is_sparse else np.nan_to_num(centre),
            spread=np.where(spread > 0, spread, 1.0),
        )
        return found.muted(self._muted)

    @property
    def _muted(self) -> list[int]:
        return [] if self.spread is None else np.flatnonzero(self.spread == np.inf).tolist()

    def refitted(self, batch: Batch) -> Self | None:
        found = self.fit(self.schema, batch)
        if found and found.fill is None and self.fill is not None:  # missing values stay allowed
            found = dataclasses.replace(found, fill=np.median(batch.values.numbers, axis=0))
        return found and found.muted(self._muted)

    def muted(self, positions: list[int]) -> Self:
        is_muted = np.isin(np.arange(self.schema.number_count), positions)
        spread = np.where(is_muted, np.inf, 1.0 if self.spread is None else self.spread)
        return dataclasses.replace(self, spread=spread) if positions else self

    def as_given(self, values: Values) -> Table | None:
        is_unchanged = self.fill is None and self.spread is None and not self.is_sparse
        return values.numbers if is_unchanged else None

    def encode(self, values: Values) -> Table:
        if self.is_sparse:
            rows = values.numbers.astype(np.float64)
            if self.spread is not None:
                rows.data /= self.spread[rows.indices]
            return scipy.sparse.csr_matrix(rows)
        features, count = np.empty((values.size, len(self.owners))), self.schema.number_count
        numbers = features[:, :count]
        numbers[:] = values.numbers
        if self.indicated is not None and self.indicator_sizes is not None:
            spread = 1 if self.spread is None else self.spread[self.indicated]
            features[:, count:] = np.isnan(numbers[:, self.indicated]) * (
                self.indicator_sizes / spread
            )
        if self.fill is not None:
            np.copyto(numbers, self.fill, where=np.isnan(numbers))
        with np.errstate(over="ignore"):
            if self.centre is not None:
                numbers -= self.centre
            if self.spread is not None:
                numbers /= self.spread
        return features

    def shown(self, values: Values, row: int) -> dict[str, Any]:
        numbers = zip(self.schema.numeric, dense(values.numbers[row]).tolist(), strict=True)
        return {name: _shown(value, kind) for (name, kind), value in numbers}

    def stored(self) -> Stored:
        return {key: getattr(self, name) for key, name in _KEYS.items()}

    @classmethod
    def restored(cls, schema: Schema, stored: Stored) -> Self | None:
        if not (count := schema.number_count):
            return None
        found = cls(schema, **{name: stored.get(key) for key, name in _KEYS.items()})
        check_fit(
            *(
                each is None or each.shape == (count,)
                for each in (found.fill, found.centre, found.spread)
            ),
            np.shape(stored.get("marked", 0)) == np.shape(stored.get("mark_sizes", 0)),
            np.isin(found.owners[count:], range(count)).all(),
        )
        return found


def _check(schema: Schema, batch: Batch, *, allows_missing: bool) -> None:
    """Refuse a value that no search can take, and name its row and its column."""
    numbers = batch.values.numbers
    if schema.is_sparse or numbers.dtype.kind != "f" or not numbers.size:
        return
    lowest, highest = (np.fmin, np.fmax) if allows_missing else (np.minimum, np.maximum)
    peak = float(highest(-lowest.reduce(numbers, None), highest.reduce(numbers, None)))
    if peak <= MAX_VALUE or (allows_missing and np.isnan(peak)):
        return
    is_large = np.abs(numbers) > np.float64(MAX_VALUE)
    is_bad = is_large if is_large.any() else np.isnan(numbers)
    row, position = np.unravel_index(is_bad.argmax(), numbers.shape)
    remedy = (
        f"where distances could overflow. Correct it, or rescale to within ±{MAX_VALUE:g}"
        if is_large.any()
        else "but only tables, and arrays that had missing values in training, may have any"
    )
    value, column = numbers[row, position], schema.name_of(int(position))
    raise ValueError(f"Row {batch.names[row]} has {value:g} in column {column!r}, {remedy}.")


def _shown(value: float, kind: str) -> Any:
    if kind == NUMBER or np.isnan(value):
        return plain_number(value)
    moment = np.datetime64(round(value * 86_400), "s")
    return str(moment).replace("T", " ").removesuffix(" 00:00:00")
