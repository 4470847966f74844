"""Categories: a feature for each, which is 1 in its rows. An unseen one is as far from all."""

import functools
import unicodedata
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari._utils.notices import listed, quoted
from tonari.data.inference.numerals import value_of
from tonari.data.typography import plain_punctuation, plain_text, without_bytes_prefix
from tonari.encoding.columns.column_encoder import (
    Batch,
    ColumnEncoder,
    Stored,
    check_fit,
)
from tonari.encoding.schema import Schema, Values

MAX_CATEGORIES = 100
MANY_UNSEEN, MIN_UNSEEN = 0.25, 3
FORGOTTEN = ""  # in format 2, in place of a category whose rows were all removed
FEW_ROWS = 32


@functools.lru_cache(maxsize=1 << 16)  # rare categories recur in every piece of a table
def _loose(text: str) -> list[tuple[int, str | float]]:
    """Ever looser keys: in any case or spelling of a number, then punctuation, then accents."""
    if (value := value_of(text := without_bytes_prefix(text))) is not None:
        return [(0, value)]
    text = unicodedata.normalize("NFKC", text).casefold()
    return list(enumerate((text, plain_punctuation(text), plain_text(text))))


def _lookup(categories: tuple[str | None, ...]) -> dict[Any, int]:
    """Index categories by their text and, if that is unambiguous, in any case or spelling."""
    exact = {category: index for index, category in enumerate(categories) if category != FORGOTTEN}
    loose: dict[Any, int] = {}
    for category, index in exact.items():
        for key in () if category is None else _loose(category):
            loose[key] = -1 if key in loose else index
    return {None: -1} | loose | exact


def _index(lookup: dict[Any, int], text: Any) -> int:
    if text in lookup:
        return lookup[text]
    return next((lookup[key] for key in _loose(text) if key in lookup), -1)


def _commonest(name: str, cells: Array, batch: Batch) -> tuple[str | None, ...]:
    sizes = pd.Series(cells, dtype=object).value_counts()
    if len(sizes) > MAX_CATEGORIES:
        batch.remarks.add(
            name,
            "many-categories",
            f"Column {quoted(name)} has {len(sizes):,} categories. A plain distance tells the "
            f"{MAX_CATEGORIES} commonest apart, and counts the rest as one.",
        )
    commonest = sizes.sort_index().sort_values(ascending=False, kind="stable")[:MAX_CATEGORIES]
    return (*sorted(commonest.index), *[None] * bool(sizes.sum() < len(cells)))


@dataclass(frozen=True, eq=False)
class CategoricalColumns(ColumnEncoder):
    """Finds cells among the categories in any case or typography, or any spelling of a number."""

    categories: tuple[tuple[str | None, ...], ...]  # of each column; None is a missing cell

    @classmethod
    def fit(cls, schema: Schema, batch: Batch) -> Self | None:
        columns = zip(schema.categorical, batch.values.categories.T, strict=True)
        found = tuple(_commonest(column.name, cells, batch) for column, cells in columns)
        return cls(schema, found) if found else None

    @functools.cached_property
    def owners(self) -> Array:
        sizes = list(map(len, self.categories))
        return np.repeat(self.schema.number_count + np.arange(len(sizes)), sizes)

    @property
    def is_numeric(self) -> Array:
        return np.zeros(len(self.owners), bool)

    @functools.cached_property
    def _lookups(self) -> list[dict[Any, int]]:
        return list(map(_lookup, self.categories))

    @functools.cached_property
    def _starts(self) -> Array:
        return np.cumsum([0, *map(len, self.categories)])

    def indices(self, values: Values) -> Array:
        """Each cell's position among its column's categories, or -1 if it is unseen."""
        cells = values.categories
        if len(cells) <= FEW_ROWS:
            found = [list(map(_index, self._lookups, row)) for row in cells.tolist()]
            return np.array(found, np.int64).reshape(cells.shape)
        indices = np.empty(cells.shape, np.int64)
        for at, lookup in enumerate(self._lookups):
            numbers, distinct = pd.factorize(cells[:, at])
            indices[:, at] = np.array([_index(lookup, text) for text in (*distinct, None)])[numbers]
        return indices

    def encode(self, values: Values) -> Array:
        features, indices = np.zeros((values.size, len(self.owners))), self.indices(values)
        rows, columns = np.nonzero(indices >= 0)
        features[rows, self._starts[columns] + indices[rows, columns]] = 1
        return features

    def accept(self, batch: Batch) -> None:
        if batch.values.size < MIN_UNSEEN:
            return
        cells = batch.values.categories
        is_unseen = (self.indices(batch.values) < 0) & pd.notna(cells)
        for at in np.flatnonzero(
            is_unseen.sum(axis=0) >= max(MIN_UNSEEN, MANY_UNSEEN * len(cells))
        ):
            name, known = self.schema.categorical[at].name, self.categories[at]
            if len(known) < MAX_CATEGORIES:
                batch.remarks.add(
                    name,
                    "unseen-categories",
                    f"Many cells of column {quoted(name)} hold values that training did not see, "
                    f"and so say nothing: {listed(pd.unique(cells[is_unseen[:, at], at]), 5)}. "
                    f"Training saw {listed([each for each in known if each], 5)}.",
                )

    def shown(self, values: Values, row: int) -> dict[str, Any]:
        names = (column.name for column in self.schema.categorical)
        return dict(zip(names, values.categories[row], strict=True))

    def stored(self) -> Stored:
        return {"categories": self.categories}

    @classmethod
    def restored(cls, schema: Schema, stored: Stored) -> Self | None:
        categories = tuple(map(tuple, stored.get("categories", ())))
        check_fit(len(categories) == len(schema.categorical))
        return cls(schema, categories) if categories else None
