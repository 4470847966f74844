"""One sheet of an Excel workbook. A formula counts as the value that Excel last showed."""

import contextlib
import warnings
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

from tonari.data import limits
from tonari.data.files import open_archive, reading
from tonari.data.formats.grid import Line, grid_table, take_sample
from tonari.data.inference.columns import as_text
from tonari.data.names import Finder, listed
from tonari.data.rows import Request
from tonari.data.tables import Table

Sheets: TypeAlias = dict[str, Callable[[], Iterable[Iterable[Any]]]]  # each gives its rows

_OLD_SIGNATURE = b"\xd0\xcf\x11\xe0"


@contextlib.contextmanager
def _new_workbook(path: Path) -> Iterator[Sheets]:
    import openpyxl

    with open_archive(path, limits.WORKBOOK_BYTES), path.open("rb") as file:
        with warnings.catch_warnings(action="ignore"):  # they are about styles
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        for sheet in sheets:
            sheet.reset_dimensions()  # programs often state them wrongly
        yield {sheet.title: lambda sheet=sheet: sheet.values for sheet in sheets}  # type: ignore[misc]


@contextlib.contextmanager
def _old_workbook(path: Path) -> Iterator[Sheets]:
    import xlrd

    def value(cell: Any) -> Any:
        if cell.ctype == xlrd.XL_CELL_DATE:
            return xlrd.xldate_as_datetime(cell.value, book.datemode)
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell.value]
        return bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value

    def rows_of(sheet: Any) -> Callable[[], Iterable[Iterable[Any]]]:
        return lambda: (map(value, row) for row in sheet.get_rows())

    with xlrd.open_workbook(path) as book:
        yield {sheet.name: rows_of(sheet) for sheet in book.sheets() if not sheet.visibility}


@contextlib.contextmanager
def _workbook(path: Path) -> Iterator[Sheets]:
    with path.open("rb") as file:
        is_old = file.read(len(_OLD_SIGNATURE)) == _OLD_SIGNATURE
    with contextlib.ExitStack() as stack:
        with reading(path, Exception):  # both libraries raise all kinds on a damaged file
            sheets = stack.enter_context((_old_workbook if is_old else _new_workbook)(path))
        yield sheets


def _texts(path: Path, rows: Iterable[Iterable[Any]]) -> Iterator[list[str]]:
    cells = 0
    with reading(path, Exception):
        for row in rows:
            texts = [as_text(value) for value in row]
            cells += len(texts) + 1
            limits.check("its sheet", cells, limits.SHEET_CELLS, "cells or more")
            while texts and not texts[-1]:
                texts.pop()
            yield texts


def _chosen_sheet(path: Path, wanted: str | None, notices: list[str]) -> str:
    with _workbook(path) as sheets:
        names = list(sheets)
        if wanted is not None:
            at = Finder(names).place(wanted)
            if at is None:
                raise ValueError(f"--sheet {wanted!r} is not in {path}. It has: {listed(names)}.")
            return names[at]
        # A cover sheet has text in one column at most.
        for name in names:
            rows = (row for row in _texts(path, sheets[name]()) if row)
            if sum(len(row) - row.count("") > 1 for row in islice(rows, 50)) > 1:
                break
        else:
            name = names[0]
    if len(names) > 1:
        notices.append(f"Read the sheet {name!r} of {path}, of {listed(names)}; see --sheet.")
    return name


def open_table(path: Path, request: Request) -> Table:
    notices: list[str] = []
    sheet, skipped = _chosen_sheet(path, request.options.sheet, notices), request.options.skip_rows

    def lines(width: int) -> Iterator[Line]:
        with _workbook(path) as sheets:
            for number, row in islice(enumerate(_texts(path, sheets[sheet]()), 1), skipped, None):
                yield number, row + [""] * (width - len(row)) if row else row

    width = max(len(row) for _, row in take_sample(lines(0), str(path)))
    sample, decimal = take_sample(lines(width), str(path)), request.options.decimal or "."
    return grid_table(str(path), lambda: lines(width), sample, request, decimal, "row", notices)
