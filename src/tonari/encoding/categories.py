"""Finds cells among a column's categories, in any letter case or spelling of a number."""

import functools
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari.data.inference.numerals import value_of

FORGOTTEN = ""  # in place of a category whose rows were all removed; no cell holds it
FEW_CELLS = 32


def _loose(text: str) -> str | float:
    value = value_of(text)
    return unicodedata.normalize("NFKC", text).casefold() if value is None else value


@functools.lru_cache(maxsize=1024)
def _lookup(categories: tuple[str | None, ...]) -> dict[Any, int]:
    """Index categories by their text and, if that is unambiguous, in any case or spelling."""
    exact = {category: place for place, category in enumerate(categories) if category != FORGOTTEN}
    loose: dict[Any, int] = {}
    for category, place in exact.items():
        if category is not None:
            loose[_loose(category)] = -1 if _loose(category) in loose else place
    return {None: -1} | loose | exact


def places_among(cells: Array, categories: tuple[str | None, ...]) -> Array:
    """Each cell's position in `categories`, or -1 if unseen: it is then equally far from all."""
    lookup = _lookup(categories)

    def places(texts: Any) -> Array:
        found = [lookup[text] if text in lookup else lookup.get(_loose(text), -1) for text in texts]
        return np.array(found, np.int64)

    if len(cells) <= FEW_CELLS:
        return places(cells)
    numbers, distinct = pd.factorize(cells)
    return np.asarray(places([*distinct, None])[numbers])
