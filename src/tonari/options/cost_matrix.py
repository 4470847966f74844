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


def _from_file(flag: str, path: str | os.PathLike[str]) -> Iterator[tuple[Any, Any]]:
    from tonari.data.inference.numerals import proven_mark
    from tonari.data.options import ReadOptions
    from tonari.data.text_grid import read_columns

    names, columns = read_columns(path, ReadOptions())
    if names:
        columns = [[name, *cells] for name, cells in zip(names, columns, strict=True)]
    # A sheet may have a margin, and a title or a note in its first column.
    rows: list[Any] = [row for row in zip(*filter(any, columns), strict=True) if any(row[1:])]
    if rows and not any(row[0].lower() == REJECT for row in rows[1:]):
        rows[0] = [REJECT if cell.lower() == REJECT else cell for cell in rows[0]]
    if rows and {row[0] for row in rows[1:]} - {REJECT} != set(rows[0][1:]) - {REJECT}:
        raise ValueError(
            f"{flag}: {path} needs the same classes down its first column and along its top row, "
            "with a corner cell before both."
        )
    cells = [
        ((true, name), amount)
        for true, *amounts in rows[1:]
        for name, amount in zip(rows[0][1:], amounts, strict=True)
        if amount
    ]
    mark = proven_mark(amount for _, amount in cells)
    return ((key, _amount(flag, text, mark)) for key, text in cells)


def _amount(flag: str, text: str, mark: str | None) -> float | str:
    """A cell's number, as a spreadsheet shows it, or else its text, which is then refused."""
    from tonari.data.inference.numerals import DASHES, is_currency_sign, parse_numeral

    if text in DASHES:
        return 0.0
    numeral = parse_numeral(text)
    if not numeral or ":" in text or (numeral.unit and not is_currency_sign(numeral.unit)):
        return text
    # With no other cell to go by, 1,500 and 1.500 may each be either number.
    if numeral.is_ambiguous and not mark and re.search(r",|\.\d\d0", text):
        raise ValueError(
            f"{flag} has {quoted(text)}, which may be {numeral.with_point:g} or "
            f"{numeral.with_comma:g}; use a plain number, such as 1500.5."
        )
    return numeral.value(mark or ".")


def _entries(flag: str, given: Any) -> Iterator[tuple[Any, Any]]:
    """Pairs of a cell's key and its amount."""
    if isinstance(given, str) and given and not NAMED_NUMBER.sub("", given):
        return _from_text(flag, given)
    if isinstance(given, str | os.PathLike) and os.path.isfile(given):  # noqa: PTH113
        return _from_file(flag, given)
    if hasattr(given, "stack"):  # a data frame, with a row for each true class
        if given.index.dtype.kind == "i" and isinstance(next(iter(given.to_numpy().flat), 0), str):
            given = given.set_index(given.columns[0])  # as `read_csv` gives it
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
