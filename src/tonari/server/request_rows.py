"""Checks the rows of a request. A cell that a file's reader would take as missing is refused."""

import math
from typing import Any

import numpy as np

from tonari._utils.notices import listed, quoted
from tonari.data.formats.records import flat_record
from tonari.data.inference.numerals import MISSING
from tonari.data.names import Finder, tidy
from tonari.data.rows import Layout
from tonari.encoding.schema import Values
from tonari.model.predictor import Predictor

_NUMBERS = {int, float}
_PARSED = "number", "date"
_JSON_NAMES = {dict: "an object", list: "a list", bool: "true or false", type(None): "null"}


def _in_words(value: Any) -> str:
    return _JSON_NAMES.get(type(value)) or quoted(value)


def _cells_of(row: Any, number: int) -> dict[str, Any]:
    """A row's cells by the names that a JSON file's columns would have."""
    if type(row) is list:
        return {str(at): value for at, value in enumerate(row, 1)}
    if type(row) is not dict:
        raise ValueError(f"Row {number} is {_in_words(row)}; send an object of columns and values.")
    cells = {}
    for name, value in flat_record(row).items():
        cells[tidy(name)] = value
        if type(value) is list:  # an embedding
            cells |= {f"{name}[{at}]": each for at, each in enumerate(value)}
    return cells


def _fits(kind: str, value: Any) -> bool:
    if type(value) is str:  # the reader judges text with digits, which has many forms
        is_word = value.strip().lower() not in MISSING and not any(map(str.isdecimal, value))
        return kind not in _PARSED or not is_word or "-" in value
    if type(value) in _NUMBERS:
        return kind != "date" and not abs(value) > np.finfo(float).max.item()
    return value is None or (type(value) is bool and kind not in _PARSED)


def _record(layout: Layout, row: Any, number: int) -> dict[str, Any]:
    cells = _cells_of(row, number)
    finder = Finder(list(cells))
    places = {name: finder.index(name) for name in layout.sources}
    if missing := [name for name, at in places.items() if at is None]:
        raise ValueError(
            f"Row {number} lacks the column {listed(missing)}. Send null for a missing value."
        )
    record = {name: cells[finder.names[at or 0]] for name, at in places.items()}
    record |= {name: cells[name] for name in layout.unit_columns if name in cells}
    for name in record:
        kind = layout.sources.get(name, "text")
        if not _fits(kind, record[name]):
            wanted = f"a {kind}" if kind in _PARSED else "text"
            raise ValueError(
                f"Row {number} has {_in_words(record[name])} in column {quoted(name)}, which "
                f"takes {wanted}."
            )
    return record


def _vector(width: int, row: Any, number: int) -> list[float]:
    """A row for a model of arrays: a list, or an object that holds one, or else of its numbers."""
    if type(row) is dict:
        lists = [value for value in row.values() if type(value) is list]
        row = lists[0] if len(lists) == 1 else list(row.values())
    if type(row) is not list or len(row) != width:
        found = f"has {len(row):,} values" if type(row) is list else f"is {_in_words(row)}"
        raise ValueError(f"Row {number} {found}; send a list of {width:,} numbers.")
    if set(map(type, row)) == {float} and math.isfinite(sum(row)):
        return row
    for at, value in enumerate(row, 1):
        if type(value) is str or not _fits("number", value):
            raise ValueError(f"Row {number} has {_in_words(value)} as value {at}; send a number.")
    return [math.nan if value is None else float(value) for value in row]


def values_of(predictor: Predictor, rows: list[Any]) -> Values:
    """Read a request's rows, or raise a ValueError that names the row, from 1, and the column."""
    schema = predictor.contents.encoder.schema
    if schema.width and rows:
        vectors = [_vector(schema.width, row, at) for at, row in enumerate(rows, 1)]
        return predictor.intake.values(np.array(vectors))
    if plain := predictor.intake.plain_values(rows):
        return plain
    records = [_record(predictor.contents.layout, row, at) for at, row in enumerate(rows, 1)]
    return predictor.intake.values(records, is_strict=True)
