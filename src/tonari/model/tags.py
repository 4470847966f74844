"""Tags: columns that are kept as text beside the training rows, so that a filter can name them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari._utils.notices import listed, quoted
from tonari.data.cells import as_text
from tonari.data.names import Finder, tidy

# Each tag's name, with the values that it may have.
Conditions: TypeAlias = tuple[tuple[str, tuple[str | float | None, ...]], ...]

_ZERO_FRACTION = re.compile(r"^([-+]?[0-9]+)\.0+$")
_LAST_ZEROS = re.compile(r"^([-+]?[0-9]+\.[0-9]*[1-9])0+$")


def _as_tag(value: Any) -> str | None:
    text = tidy(as_text(value))
    return (text.lower() if text.lower() in ("true", "false") else text) or None


def as_tags(cells: Array) -> Array:
    """A column as text, with None for an empty cell."""
    numbers, distinct = pd.factorize(cells)
    return np.asarray(np.array([*map(_as_tag, distinct), None], object)[numbers])


def _key(tag: str | None) -> str | None:
    """1.0 is 1, as any program may write it. But 007 is not 7, and 3.10 is not 3.1."""
    return tag and _ZERO_FRACTION.sub(r"\1", tag)


def _spelling(value: float, known: set[str | None]) -> str:
    """The key of a filter's value. A number has no spelling, so 1.5 finds the tag 1.50."""
    alike = {key for key in known if key and _LAST_ZEROS.sub(r"\1", key) == str(value)}
    if len(alike) > 1:
        raise ValueError(
            f"The number {value} may mean the tags {listed(sorted(alike))}; give text."
        )
    return min(alike, default=None) or str(value)


def is_among(cells: Array, values: Iterable[str | float | None]) -> Array:
    """Whether each cell of a tag has one of a condition's values."""
    numbers, distinct = pd.factorize(cells)
    keys = [*map(_key, distinct), None]
    wanted = {
        _spelling(value, set(keys)) if isinstance(value, float) else value for value in values
    }
    return np.asarray(np.array([key in wanted for key in keys])[numbers])


def groups_of(columns: Iterable[Array]) -> dict[tuple[str, ...], Array]:
    """The rows that have each mix of values of some tags. A row with an empty cell is in none."""
    keys = []
    for cells in columns:
        numbers, distinct = pd.factorize(cells)
        keys.append(np.array([*map(_key, distinct), None], object)[numbers].tolist())
    groups = defaultdict(list)
    for row, key in enumerate(zip(*keys, strict=True)):
        groups[key].append(row)
    return {key: np.array(rows) for key, rows in groups.items() if None not in key}


def own_names(given: Any, names: list[str]) -> list[str]:
    """A model's spelling of one tag's name, or of several, or of None."""
    finder, found = Finder(names), []
    for name in given if pd.api.types.is_list_like(given) else [given] * (given is not None):
        if (at := finder.index(str(name))) is None:
            has = f"Its tags are {listed(names)}" if names else "It has none"
            raise ValueError(
                f"The model has no tag {quoted(name)}. {has}; keep a column with --tag in training."
            )
        found.append(names[at])
    return found


def _as_wanted(value: Any) -> str | float | None:
    is_fraction = isinstance(value, float | np.floating) and value % 1 > 0
    return float(str(value)) if is_fraction else _key(_as_tag(value))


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
    conditions = []
    for name, given in zip(own_names(list(where), names), where.values(), strict=True):
        values = list(given) if pd.api.types.is_list_like(given) else [given]
        if isinstance(given, Mapping) or any(map(pd.api.types.is_list_like, values)):
            raise ValueError(
                f"The filter on {quoted(name)} takes a value, or a flat list of values."
            )
        conditions.append((name, tuple(dict.fromkeys(map(_as_wanted, values)))))
    return tuple(conditions)


def in_words(conditions: Conditions) -> str:
    return " and ".join(
        f"{name} = {listed([value or '' for value in values]) or 'none of its values'}"
        for name, values in conditions
    )
