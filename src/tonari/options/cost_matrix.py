"""Reads the costs of answers, in any form that a user may give them."""

import math
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from tonari._utils.notices import quoted
from tonari.options.value_checks import NAMED_NUMBER

REJECT = "reject"
_FORMS = "use TRUE:PREDICTED=COST, as in bad:good=5,good:bad=1,reject=0.5, or a file of the matrix"


class Cost(NamedTuple):
    """One cell of the matrix, with its labels as text."""

    true: str | None  # None for any class
    predicted: str  # a class or else, if none has that name, REJECT
    amount: float


def _from_text(flag: str, text: str) -> Iterator[tuple[Any, Any]]:
    for key, amount in NAMED_NUMBER.findall(text):
        if key != REJECT and key.count(":") != 1:
            raise ValueError(f"{flag} has {quoted(key)}; {_FORMS}.")
        yield key if key == REJECT else tuple(map(str.strip, key.split(":"))), amount


def _from_file(path: str | os.PathLike[str]) -> Iterator[tuple[Any, Any]]:
    from tonari.data.options import ReadOptions
    from tonari.data.text_grid import read_columns

    names, columns = read_columns(path, ReadOptions())
    rows: list[Any] = list(zip(*columns, strict=True))
    _, *predicted = names or rows.pop(0)
    for true, *amounts in rows:
        for name, amount in zip(predicted, amounts, strict=True):
            if amount:
                yield (true, name), amount.replace(",", ".") if _has_comma_mark(amount) else amount


def _has_comma_mark(amount: str) -> bool:
    """1,5 is one and a half. But 1,500 may be either, and is refused as no number."""
    return bool(re.fullmatch(r"-?\d+,(\d{1,2}|\d{4,})", amount))


def _entries(flag: str, given: Any) -> Iterator[tuple[Any, Any]]:
    """Pairs of a cell's key and its amount."""
    if isinstance(given, str) and given and not NAMED_NUMBER.sub("", given):
        return _from_text(flag, given)
    if isinstance(given, str | os.PathLike) and os.path.isfile(given):  # noqa: PTH113
        return _from_file(given)
    if hasattr(given, "stack"):  # a data frame, with a row for each true class
        given = dict(given.stack().dropna().items())
    if isinstance(given, Mapping):
        return iter(given.items())
    raise ValueError(f"{flag} is {given!r}; {_FORMS}. In Python, {{('bad', 'good'): 5}} works too.")


def _cost(flag: str, key: Any, amount: Any) -> Cost:
    from tonari.data.cells import as_text

    try:
        number = float(amount)
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"{flag} of {key!r} is {amount!r}; use a plain number, such as 1500.5.")
    if key == REJECT:
        return Cost(None, REJECT, number)
    if not isinstance(key, tuple) or len(key) != 2:
        raise ValueError(f"{flag} has the key {key!r}; use (true, predicted), or {REJECT!r}.")
    return Cost(as_text(key[0]), as_text(key[1]), number)


def costs(flag: str, given: Any) -> tuple[Cost, ...]:
    """The cells that were given. Those of a model file or of other options come back unchanged."""
    if isinstance(given, tuple) and given and all(map(_is_cell, given)):
        return tuple(Cost(*cell) for cell in given)
    found = tuple(_cost(flag, key, amount) for key, amount in _entries(flag, given))
    if not found or len({cost[:2] for cost in found}) < len(found):
        raise ValueError(f"{flag} must give some costs, and each of them once.")
    return found


def _is_cell(cell: Any) -> bool:
    return isinstance(cell, list | Cost) and len(cell) == 3 and isinstance(cell[0], str | None)
