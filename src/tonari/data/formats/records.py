"""JSON: an array of records, or one record a line. A list of numbers is an embedding."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from tonari._utils.notices import Notice
from tonari.data import limits
from tonari.data.blocks import MAX_LOOSE_CELLS, Block, Table, Wanted
from tonari.data.cells import Cells, as_cell, text_cells
from tonari.data.files import reading
from tonari.data.formats.embeddings import Fields
from tonari.data.inference.marks import with_sample_mark
from tonari.data.names import numbered, unique_names
from tonari.data.rows import NoRowsError, Request, Rows
from tonari.data.tables import table_rows
from tonari.data.text import open_text, text_lines

Record: TypeAlias = dict[str, Any]

_NUMBERS = {int, float, type(None)}
_SAMPLE_ROWS = 1000
_CHUNK_CHARACTERS = 1 << 24


def _parse(text: str, path: Path, line: int = 1) -> Any:
    """Parse JSON that starts on this line of the file."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        where = f"line {line + error.lineno - 1}, column {error.colno}"
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        raise ValueError(f"{path}, {where}, is not valid JSON: {cause}.") from None
    except ValueError:
        raise ValueError(f"{path} has a whole number with too many digits.") from None
    except RecursionError:
        raise ValueError(f"{path} is nested too deeply to be a table.") from None


def _lines(path: Path, request: Request, notices: list[Notice]) -> Iterator[Any]:
    """The value on each line of JSON Lines."""
    lines = text_lines(path, request.options.encoding, is_streamed=request.is_streamed)
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                yield _parse(line.rstrip(), path, number)
        except ValueError:
            if line.endswith("\n") or line.rstrip().endswith("}"):
                raise
            text = f"{path}, line {number}, is skipped: the file looks cut short."
            notices.append(Notice("cut-short", text))


def _rows_in(document: Any) -> list[Any]:
    """The records of a whole document, in any of the layouts that programs and pandas write."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    columns, data = document.get("columns"), document.get("data")
    if isinstance(columns, list) and isinstance(data, list) and _all(data, list):
        return [dict(zip(map(str, columns), row, strict=False)) for row in data]
    values = list(document.values())
    tables = [value for value in values if isinstance(value, list) and value and _all(value, dict)]
    if len(tables) == 1:
        return tables[0]
    if values and _all(values, dict) and all(value.keys() == values[0].keys() for value in values):
        if all(key.isdecimal() for key in values[0]):  # each column, by row number
            return [{name: document[name][key] for name in document} for key in values[0]]
        return values  # each record, by its key
    if values and _all(values, list) and len(set(map(len, values))) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    return [document]


def _all(values: Iterable[Any], kind: type) -> bool:
    return all(isinstance(value, kind) for value in values)


def _source(path: Path, request: Request, notices: list[Notice]) -> Callable[[], Iterable[Any]]:
    """A function that gives the rows from the top, whether or not the file has one a line."""
    with open_text(path, request.options.encoding, False) as read:
        text = read(_CHUNK_CHARACTERS >> 8)
        text += read(0)
        first, _, rest = text.lstrip().partition("\n")
        try:
            if rest.strip() and json.loads(first) is not None:
                return lambda: _lines(path, request, notices)
        except (ValueError, RecursionError):
            pass  # the first line is only the start of a document
        text += "".join(iter(lambda: read(_CHUNK_CHARACTERS), ""))
    rows = _rows_in(_parse(text, path)) if text.strip() else []
    return lambda: rows


def flat_record(record: Record, prefix: str = "") -> Record:
    """Spread nested objects into keys such as "size.width"."""
    flat: Record = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= flat_record(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat


def _records(rows: Iterable[Any], path: Path) -> Iterator[Record]:
    """Each row as a flat record. The keys of a list are its column numbers."""
    for number, row in enumerate(rows, 1):
        if isinstance(row, list):
            row = dict(zip(numbered(len(row)), row, strict=True))
        if not isinstance(row, dict):
            raise ValueError(
                f'{path}, row {number}, is not a record such as {{"width": 1.5, "kind": "oak"}}.'
            )
        yield flat_record(row) if dict in map(type, row.values()) else row


def _survey(records: Iterable[Record], path: Path) -> tuple[dict[str, set[type]], dict[str, int]]:
    """The types of each key's values, in column order, and the length of each embedding."""
    keys: list[str] = []
    types: dict[str, set[type]] = defaultdict(set)
    lengths: dict[str, int] = {}
    for record in records:
        if not record.keys() <= types.keys():
            # A new key goes before the next known one, so that the label stays last.
            at = len(keys)
            for key in reversed(record):
                if key in types:
                    at = keys.index(key)
                else:
                    keys.insert(at, key)
            limits.check(path, len(keys), limits.COLUMNS, "columns")
        for key, value in record.items():
            is_vector = type(value) is list and value and set(map(type, value)) <= _NUMBERS
            types[key].add(np.ndarray if is_vector else type(value))
            if is_vector:
                lengths.setdefault(key, len(value))
    vectors = {key: n for key, n in lengths.items() if types[key] <= {np.ndarray, type(None)}}
    return {key: types[key] for key in keys}, vectors


def _cells(values: list[Any], is_numeric: bool) -> Cells:
    return np.array(values, np.float64) if is_numeric else text_cells(list(map(as_cell, values)))


def read_rows(path: Path, request: Request) -> Iterator[Rows]:
    """Read JSON or JSON Lines. Any record may lack a key, so a first pass finds the columns."""
    notices: list[Notice] = []
    rows, name = _source(path, request, notices), str(path)
    types, lengths = _survey(_records(rows(), path), path)
    if not types:
        raise NoRowsError(path)
    fields = Fields(name, types, lengths)

    def blocks(wanted: Wanted) -> Iterator[Block]:
        records, done = _records(rows(), path), 0
        while some := list(islice(records, 1 + MAX_LOOSE_CELLS // len(fields.names))):
            found = {}
            for key in fields.needed(wanted):
                values = [record.get(key) for record in some]
                if key in lengths:
                    fields.check_lengths(key, np.array([len(v or ()) for v in values]), done)
                is_numeric = key in lengths or (float in types[key] and types[key] <= _NUMBERS)
                with reading(f"column {key!r} of {path}", OverflowError):
                    found[key] = _cells(values, is_numeric)
            yield fields.block(found, wanted, done, len(some))
            done += len(some)

    head = list(islice(rows(), _SAMPLE_ROWS))
    texts = (v for record in _records(head, path) for v in record.values() if isinstance(v, str))
    names = unique_names(fields.names, name, notices)
    table = Table(name, names, blocks, notices, isinstance(head[0], dict))
    table = replace(table, are_quoted=lambda lines, _column: np.ones(len(lines), bool))
    return table_rows(with_sample_mark(table, texts, ",", request), request)
