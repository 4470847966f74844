"""One sheet of an Excel workbook. A formula counts as the value that Excel last showed."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow.compute as pc

from tonari._utils.notices import Notice
from tonari.data import limits
from tonari.data.blocks import Block, Table, Wanted
from tonari.data.cells import NUMBER_SUFFIX, as_cell
from tonari.data.files import reading
from tonari.data.formats.grid import grid_table, take_sample
from tonari.data.formats.sheets import Markup, Sheet, Sheets, open_workbook
from tonari.data.inference.body import Line
from tonari.data.inference.marks import with_sample_mark
from tonari.data.inference.numerals import parse_numeral
from tonari.data.names import Finder, abridged
from tonari.data.rows import Request, Rows
from tonari.data.tables import table_rows

_UNSAVED = "\0unsaved"  # in place of a formula with no value; no cell can hold it
_PERCENT_FORMAT = re.compile(r'(?:"[^"]*"|[\\_*].|[^"\\_*%])*%')  # not a sign in quotes


def _texts(path: Path, rows: Iterable[Iterable[Any]]) -> Iterator[list[str]]:
    """Each row's cells as text, without the empty ones at its end."""
    cells = 0
    with reading(path, Exception):
        for row in rows:
            texts = list(map(as_cell, row))
            cells += len(texts) + 1
            limits.check("its sheet", cells, limits.SHEET_CELLS, "cells or more")
            while texts and not texts[-1]:
                texts.pop()
            yield texts


def _with_markup(lines: Iterable[Line], markup: Markup) -> Iterator[Line]:
    """Give a cell that is merged downwards to each of its rows, and mark unsaved formulas."""
    unsaved, starting = defaultdict(list), defaultdict(list)
    for number, column in markup.unsaved:
        unsaved[number].append(column)
    for span in markup.merged:
        if span.bottom > span.top:
            starting[span.top].append(span)
    carried: dict[int, tuple[int, str]] = {}  # by column: the last row, and the cell
    for number, row in lines:
        cells = {at: cell for at, (bottom, cell) in carried.items() if row and number <= bottom}
        for at, cell in (cells | dict.fromkeys(unsaved.get(number, ()), _UNSAVED)).items():
            row += [""] * (at + 1 - len(row))
            row[at] = cell
        for span in starting.get(number, ()):
            if any(row[span.left : span.left + 1]):
                carried[span.left] = span.bottom, row[span.left]
        yield number, row


def _chosen_sheet(path: Path, sheets: Sheets, wanted: str | None, notices: list[Notice]) -> Sheet:
    """The sheet that the user named, or else the first that holds a table."""
    names = list(sheets)
    if wanted is not None:
        at = Finder(names).index(wanted)
        if at is None:
            raise ValueError(f"--sheet {wanted!r} is not in {path}. It has: {abridged(names)}.")
        return sheets[names[at]]
    if not names:
        raise ValueError(f"{path} has no visible sheet of cells.")
    if len(names) == 1:
        return sheets[names[0]]

    def holds_table(name: str) -> bool:
        """A cover sheet has text in one column at most."""
        rows = (row for row in _texts(path, sheets[name].rows()) if row)
        return sum(len(row) - row.count("") > 1 for row in islice(rows, 50)) > 1

    name = next(filter(holds_table, names), names[0])
    text = f"Read the sheet {name!r} of {path}, of {abridged(names)}; see --sheet."
    notices.append(Notice("default-sheet", text))
    return sheets[name]


def _with_decimal_mark(table: Table, typed: list[str], request: Request) -> Table:
    """The mark that cells of text prove, or else the point, with a notice if that matters."""
    table = with_sample_mark(table, typed, ";", request)
    if table.decimal:
        return table
    dotted = (cell for cell in typed if "." in cell)
    cell = next((c for c in dotted if (n := parse_numeral(c)) and n.is_ambiguous), None)
    if cell and not (request.like and request.like.decimal):
        remark = f"has text such as {cell!r}, whose point is read as decimal; see --decimal."
        table.say("assumed-decimal-mark", f"{table.name} {remark}")
    return replace(table, decimal=".")


def _refusing_unsaved(table: Table) -> Table:
    """Refuse a formula with no value once it turns out to be in the header or a column in use."""

    def refusal(where: str) -> ValueError:
        return ValueError(
            f"{where} has a formula with no saved value: the program that wrote the workbook did "
            "not calculate it. Open it in Excel or LibreOffice, recalculate, and save it again."
        )

    def blocks(wanted: Wanted) -> Iterator[Block]:
        for block in table.blocks(wanted):
            for at, cells in block.cells.items():
                if (row := pc.index(cells, _UNSAVED).as_py()) >= 0:
                    raise refusal(
                        f"Column {table.columns[at]!r} of {table.name}, row {block.lines[row]},"
                    )
            yield block

    if any(_UNSAVED in name for name in table.columns):
        raise refusal(f"The header of {table.name}")
    return replace(table, blocks=blocks)


def read_rows(path: Path, request: Request) -> Iterator[Rows]:
    """Read one sheet. Its cells of text, and not its numbers, settle the decimal mark."""
    options, blank = request.options, Table(str(path))
    typed: list[str] = []
    percent_votes: Counter[int] = Counter()
    with open_workbook(path) as sheets:
        sheet = _chosen_sheet(path, sheets, options.sheet, blank.notices)
        with reading(path, Exception):
            markup = sheet.markup()

        def noting_formats(row: Iterable[tuple[Any, str]]) -> Iterator[Any]:
            for at, (value, form) in enumerate(row):
                if type(value) in (int, float):
                    percent_votes[at] += 1 if "%" in form and _PERCENT_FORMAT.match(form) else -1
                yield value

        def lines(rows: Iterable[Iterable[Any]], start: int | None) -> Iterator[Line]:
            numbered = enumerate(_texts(path, rows), 1)
            return islice(_with_markup(numbered, markup) if any(markup) else numbered, start, None)

        def noting_text(line: Line) -> Line:
            typed.extend(cell for cell in line[1] if not cell.endswith(NUMBER_SUFFIX))
            return line

        def padded(some: Iterable[Line]) -> Iterator[Line]:
            """Give rows one width. Empty ones below the last cell are no part of the table."""
            done = None
            for number, row in some:
                done = number - 1 if done is None else done
                if row:
                    yield from ((gap, [""] * width) for gap in range(done + 1, number))
                    yield number, row + [""] * (width - len(row))
                    done = number

        top = lines(map(noting_formats, sheet.shown()), options.skip_rows)
        sample = take_sample(map(noting_text, top), str(path))
        width = max(len(row) for _, row in sample)
        table = grid_table(
            replace(
                _with_decimal_mark(blank, typed, request), percentages=frozenset(+percent_votes)
            ),
            [(number, row and row + [""] * (width - len(row))) for number, row in sample],
            lambda body: padded(lines(sheet.rows(), body.start)),
            request,
            markup.merged,
        )
        yield from table_rows(_refusing_unsaved(table) if markup.unsaved else table, request)
