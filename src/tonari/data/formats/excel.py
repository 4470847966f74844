"""One sheet of an Excel workbook. A formula counts as the value that Excel last showed."""

import contextlib
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import IO, Any, TypeAlias

from tonari.data import limits
from tonari.data.blocks import Table
from tonari.data.cells import NUMBER_SUFFIX, as_cell
from tonari.data.files import open_archive, reading
from tonari.data.formats.grid import grid_table, take_sample
from tonari.data.inference.body import Line
from tonari.data.inference.numerals import decimal_mark, parse_numeral
from tonari.data.names import Finder, abridged
from tonari.data.rows import Request, Rows
from tonari.data.tables import table_rows

Sheets: TypeAlias = dict[str, Callable[[], Iterable[Iterable[Any]]]]  # each gives its rows

_OLD_SIGNATURE = b"\xd0\xcf\x11\xe0"
_STRICT = b"http://purl.oclc.org/ooxml/"
_STRICT_NAMESPACE = re.compile(re.escape(_STRICT) + rb"(\w+)/")


def _as_transitional(archive: zipfile.ZipFile) -> IO[bytes]:
    """Copy a Strict Open XML workbook with the usual namespaces, which openpyxl needs."""
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target:
        for name in archive.namelist():
            usual = rb"http://schemas.openxmlformats.org/\1/2006/"
            target.writestr(name, _STRICT_NAMESPACE.sub(usual, archive.read(name)))
    return copy


@contextlib.contextmanager
def _new_workbook(path: Path) -> Iterator[Sheets]:
    """Open the visible sheets of an .xlsx file."""
    import openpyxl

    with open_archive(path, limits.WORKBOOK_BYTES) as archive, path.open("rb") as file:
        with reading(path, Exception), warnings.catch_warnings(action="ignore"):  # about styles
            is_strict = False
            if "xl/workbook.xml" in archive.namelist():
                is_strict = _STRICT in archive.read("xl/workbook.xml")
            content = _as_transitional(archive) if is_strict else file
            book = openpyxl.load_workbook(content, read_only=True, data_only=True)
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        for sheet in sheets:
            sheet.reset_dimensions()  # programs often state them wrongly
        yield {sheet.title: lambda sheet=sheet: sheet.values for sheet in sheets}  # type: ignore[misc]


@contextlib.contextmanager
def _old_workbook(path: Path) -> Iterator[Sheets]:
    """Open the visible sheets of an .xls file."""
    import xlrd

    def value(cell: Any) -> Any:
        if cell.ctype == xlrd.XL_CELL_DATE:
            return xlrd.xldate_as_datetime(cell.value, book.datemode)
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell.value]
        return bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value

    def rows_of(sheet: Any) -> Callable[[], Iterable[Iterable[Any]]]:
        return lambda: (map(value, row) for row in sheet.get_rows())

    with reading(path, Exception):
        book = xlrd.open_workbook(path)
    with book:
        yield {sheet.name: rows_of(sheet) for sheet in book.sheets() if not sheet.visibility}


def _workbook(path: Path) -> contextlib.AbstractContextManager[Sheets]:
    """Open a workbook's visible sheets. Both libraries raise all kinds on a damaged file."""
    with path.open("rb") as file:
        start = file.read(len(_OLD_SIGNATURE))
    if not start:
        raise ValueError(f"{path} has no rows of data.")
    if start != _OLD_SIGNATURE and not zipfile.is_zipfile(path):
        raise ValueError(
            f"{path} is damaged, or is not a workbook. Open it, and save it again as .xlsx or, if "
            "it is a text table, read it with --format csv."
        )
    return _old_workbook(path) if start == _OLD_SIGNATURE else _new_workbook(path)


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


def _chosen_sheet(path: Path, sheets: Sheets, wanted: str | None, notices: list[str]) -> str:
    """The sheet that the user named, or else the first that holds a table."""
    names = list(sheets)
    if wanted is not None:
        at = Finder(names).index(wanted)
        if at is None:
            raise ValueError(f"--sheet {wanted!r} is not in {path}. It has: {abridged(names)}.")
        return names[at]
    if not names:
        raise ValueError(f"{path} has no visible sheet of cells.")

    def holds_table(name: str) -> bool:
        """A cover sheet has text in one column at most."""
        rows = (row for row in _texts(path, sheets[name]()) if row)
        return sum(len(row) - row.count("") > 1 for row in islice(rows, 50)) > 1

    name = next(filter(holds_table, names), names[0])
    if len(names) > 1:
        notices.append(f"Read the sheet {name!r} of {path}, of {abridged(names)}; see --sheet.")
    return name


def _decimal_mark(typed: list[str], path: Path, notices: list[str]) -> str | None:
    """The mark that cells of text prove, or else the point, with a notice if that matters."""
    if mark := decimal_mark(typed, ";"):
        return mark
    dotted = (cell for cell in typed if "." in cell)
    if cell := next((c for c in dotted if (n := parse_numeral(c)) and n.is_ambiguous), None):
        notices.append(
            f"{path} has text such as {cell!r}, whose point is read as decimal; see --decimal."
        )
    return "."


def read_rows(path: Path, request: Request) -> Iterator[Rows]:
    """Read one sheet. Its cells of text, and not its numbers, settle the decimal mark."""
    options = request.options
    notices: list[str] = []
    typed: list[str] = []
    with _workbook(path) as sheets:
        sheet = sheets[_chosen_sheet(path, sheets, options.sheet, notices)]

        def lines(start: int | None) -> Iterator[Line]:
            return islice(enumerate(_texts(path, sheet()), 1), start, None)

        def noting_text(line: Line) -> Line:
            typed.extend(cell for cell in line[1] if not cell.endswith(NUMBER_SUFFIX))
            return line

        def padded(some: Iterable[Line]) -> Iterator[Line]:
            return ((number, row and row + [""] * (width - len(row))) for number, row in some)

        sample = take_sample(map(noting_text, lines(options.skip_rows)), str(path))
        width = max(len(row) for _, row in sample)
        blank = Table(str(path), notices=notices, decimal=options.decimal)
        if not options.decimal:
            blank = replace(blank, decimal=_decimal_mark(typed, path, notices))
        table = grid_table(
            blank, list(padded(sample)), lambda body: padded(lines(body.start)), request
        )
        yield from table_rows(table, request)
