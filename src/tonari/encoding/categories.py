"""Finds cells among a column's categories, in any letter case or spelling of a number."""

import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari.data.inference.numerals import value_of

FORGOTTEN = ""  # in place of a category whose rows were all removed; no cell holds it
FEW_ROWS = 32


def _loose(text: str) -> str | float:
    value = value_of(text)
    return unicodedata.normalize("NFKC", text).casefold() if value is None else value


def _lookup(categories: tuple[str | None, ...]) -> dict[Any, int]:
    """Index categories by their text and, if that is unambiguous, in any case or spelling."""
    exact = {category: place for place, category in enumerate(categories) if category != FORGOTTEN}
    loose: dict[Any, int] = {}
    for category, place in exact.items():
        if category is not None:
            loose[_loose(category)] = -1 if _loose(category) in loose else place
    return {None: -1} | loose | exact


def _place(lookup: dict[Any, int], text: Any) -> int:
    return lookup[text] if text in lookup else lookup.get(_loose(text), -1)


class Categories:
    """The categories of some columns. `starts` has each one's first place among them all."""

    def __init__(self, by_column: Sequence[tuple[str | None, ...]]) -> None:
        self._lookups = list(map(_lookup, by_column))
        self.starts = np.cumsum([0, *map(len, by_column)])

    def places(self, texts: Array) -> Array:
        """Each cell's place in its column's categories, or -1 if unseen: equally far from all."""
        if len(texts) <= FEW_ROWS:
            found = [list(map(_place, self._lookups, row)) for row in texts.tolist()]
            return np.array(found, np.int64).reshape(texts.shape)
        places = np.empty(texts.shape, np.int64)
        for at, lookup in enumerate(self._lookups):
            numbers, distinct = pd.factorize(texts[:, at])
            places[:, at] = np.array([_place(lookup, text) for text in (*distinct, None)])[numbers]
        return places
