"""Tags: columns that are kept as text beside the training rows, so that a filter can name them."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari._utils.notices import listed, quoted
from tonari.data.cells import as_text
from tonari.data.names import Finder, tidy

# Each tag's name, with the values that it may have.
Conditions: TypeAlias = tuple[tuple[str, tuple[str | None, ...]], ...]


def _as_tag(value: Any) -> str | None:
    text = tidy(as_text(value))
    return (text.lower() if text.lower() in ("true", "false") else text) or None


def as_tags(cells: Array) -> Array:
    """A column as text, with None for an empty cell."""
    numbers, distinct = pd.factorize(cells)
    return np.asarray(np.array([*map(_as_tag, distinct), None], object)[numbers])


def from_flags(given: Iterable[str]) -> dict[str, list[str]]:
    """Read `--where COLUMN=VALUE`. A column that is named again may have either value."""
    where: dict[str, list[str]] = {}
    for condition in given:
        name, sign, value = condition.partition("=")
        if not sign:
            raise ValueError(f"--where is {quoted(condition)}; use COLUMN=VALUE, as in shop=Kyoto.")
        where.setdefault(name, []).append(value)
    return where


def conditions_of(where: Any, names: list[str]) -> Conditions:
    """Check a user's filter against the names of a model's tags."""
    if not isinstance(where, Mapping):
        raise ValueError(f"where is a {type(where).__name__}; use a dict, as {{'shop': 'Kyoto'}}.")
    finder, conditions = Finder(names), []
    for name, given in where.items():
        if (at := finder.index(str(name))) is None:
            has = f"Its tags are {listed(names)}" if names else "It has none"
            raise ValueError(
                f"The model has no tag {quoted(name)}. {has}; keep a column with --tag in training."
            )
        values = given if pd.api.types.is_list_like(given) else [given]
        conditions.append((names[at], tuple(dict.fromkeys(map(_as_tag, values)))))
    return tuple(conditions)


def in_words(conditions: Conditions) -> str:
    return " and ".join(
        f"{name} = {listed([value or '' for value in values]) or 'none of its values'}"
        for name, values in conditions
    )
