"""Text tables: cells split by commas, semicolons, tabs, bars or runs of spaces."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from tonari.data import limits
from tonari.data.files import text_lines
from tonari.data.formats.grid import Line, grid_table, take_sample
from tonari.data.inference.heading import usual_width
from tonari.data.inference.numerals import decimal_mark, parse_numeral
from tonari.data.names import fold
from tonari.data.rows import Request
from tonari.data.tables import Table

# Of those that fit equally well, the earlier wins: commas also mark decimals.
_SEPARATORS = "\t;| ,"
_ONE_COLUMN = "\x1f"
_SNIFFED_LINES = 200
_SNIFFED_CHARACTERS = 50_000


def _reader(lines: Iterable[str], separator: str) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    # The module's own limit is below that of a long text in a cell.
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _fit(lines: list[str], separator: str) -> float:
    """The share of rows that are equally wide, times that of cells with no other separator."""
    rows = [row for row in _reader(lines, separator) if any(row) and not row[0].startswith("#")]
    width = usual_width(rows)
    if width < 2:
        return 0
    even = [row for row in rows if len(row) == width]
    leftover = re.compile(f"[{_SEPARATORS.replace(separator, '').replace(' ', '')}]")
    cells = [cell for row in even for cell in row]
    mixed = sum(1 for cell in cells if leftover.search(cell) and not parse_numeral(cell.strip()))
    return len(even) / len(rows) * (1 - 0.9 * mixed / len(cells))


def _find_separator(lines: Iterable[str], request: Request) -> str:
    head: list[str] = []
    size = 0
    for line in islice(filter(str.strip, lines), _SNIFFED_LINES):
        head.append(line)
        size += len(line)
        if size > _SNIFFED_CHARACTERS and len(head) > 7:
            break
    like = request.like
    if head and like and [fold(head[0].strip().strip('"'))] == [fold(name) for name in like.kinds]:
        return _ONE_COLUMN
    fits = {
        separator: _fit(head, separator)
        for separator in _SEPARATORS
        if any(separator in line or (separator == " " and "\t" in line) for line in head)
    }
    best = max(fits, key=fits.__getitem__, default=",")
    return best if fits.get(best) else _ONE_COLUMN


def split_lines(lines: Iterable[str], separator: str, name: object, skipped: int) -> Iterator[Line]:
    # The empty last line gives an empty row, unless a quote is still open and swallows it.
    reader = _reader(chain(lines, ["\n"]), separator)
    done, row, previous = 0, [], None
    try:
        for row in reader:
            number, done = done + 1, reader.line_num
            if previous:
                yield previous
            if done > number and _has_swallowed_rows(row, separator):
                break
            previous = skipped + number, row
        else:
            if not row:
                return
    except csv.Error:
        number = done + 1
    raise ValueError(f"{name}, line {skipped + number}, opens a quote that it does not close.")


def _has_swallowed_rows(row: list[str], separator: str) -> bool:
    """Whether a cell of several lines looks like rows that ran together after a stray quote."""
    inner = [line for cell in row for line in cell.split("\n")[1:-1] if line]
    return (
        separator != " "
        and len(row) > 2
        and bool(inner)
        and all(line.count(separator) == len(row) - 1 for line in inner)
    )


def open_table(path: Path, request: Request) -> Table:
    options = request.options
    skipped = options.skip_rows or 0

    def text() -> Iterator[str]:
        lines = text_lines(path, options.encoding, is_streamed=request.is_streamed)
        return islice(lines, skipped, None)

    separator = options.separator or ("\t" if options.format == "tsv" else None)
    separator = separator or _find_separator(text(), request)

    def lines() -> Iterator[Line]:
        return split_lines(text(), separator, path, skipped)

    sample = take_sample(lines(), str(path))
    decimal = options.decimal or decimal_mark(
        (cell for _, row in sample for cell in row), separator
    )
    return grid_table(str(path), lines, sample, request, decimal, "line", [])
