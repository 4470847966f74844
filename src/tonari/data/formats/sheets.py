"""The sheets of a workbook, as openpyxl and xlrd read them, with what their values leave out."""

import contextlib
import functools
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeAlias

from tonari.data import limits
from tonari.data.files import open_archive, reading
from tonari.data.inference.tiers import Span

_OLD_SIGNATURE = b"\xd0\xcf\x11\xe0"
_STRICT = b"http://purl.oclc.org/ooxml/"
_STRICT_NAMESPACE = re.compile(re.escape(_STRICT) + rb"(\w+)/")
_PIECE_BYTES = 1 << 22
_MERGED = re.compile(rb"""mergeCell ref=["']([A-Z]+[0-9]+:[A-Z]+[0-9]+)""")
_FORMULA = re.compile(
    rb"<(?:\w+:)?c ([^>]*)>\s*<(?:\w+:)?f\b[^>]*?(?:/>|>[^<]*</(?:\w+:)?f>)"
    rb"\s*(?:<(?:\w+:)?v\b[^>]*>([^<]*))?"
)
_PLACE = re.compile(rb"""\br=["']([A-Z]+[0-9]+)""")
_AWAITS_CALCULATION = re.compile(rb"""fullCalcOnLoad=["'](1|true)""")


class Markup(NamedTuple):
    merged: list[Span]
    unsaved: list[tuple[int, int]]  # the row number and column index of each formula with no value


class Sheet(NamedTuple):
    rows: Callable[[], Iterable[Iterable[Any]]]  # of values
    shown: Callable[[], Iterable[Iterable[tuple[Any, str]]]]  # slower: with each one's format
    markup: Callable[[], Markup]


Sheets: TypeAlias = dict[str, Sheet]


def _as_transitional(archive: zipfile.ZipFile) -> IO[bytes]:
    """Copy a Strict Open XML workbook with the usual namespaces, which openpyxl needs."""
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target:
        for name in archive.namelist():
            usual = rb"http://schemas.openxmlformats.org/\1/2006/"
            target.writestr(name, _STRICT_NAMESPACE.sub(usual, archive.read(name)))
    return copy


def _whole_rows(file: IO[bytes]) -> Iterator[bytes]:
    """A sheet's XML in pieces that each end with a row, but for the last."""
    rest = b""
    while piece := file.read(_PIECE_BYTES):
        rows, end, rest = (rest + piece).rpartition(b"row>")
        yield rows + end
    yield rest


def _markup(archive: zipfile.ZipFile, member: str, awaits_calculation: bool) -> Markup:
    """Search a sheet's XML, since openpyxl gives neither while it streams values."""
    from openpyxl.utils import coordinate_to_tuple, range_boundaries

    merged, unsaved, zeros, has_values = [], [], [], False
    with archive.open(member) as file:
        for piece in _whole_rows(file):
            for cells in _MERGED.findall(piece):
                left, top, right, bottom = range_boundaries(cells.decode())
                merged.append(Span(top, bottom, left - 1, right - 1))
            for attributes, value in _FORMULA.findall(piece) if b"f>" in piece else ():
                if value == b"0":
                    zeros.append(attributes)
                elif value.strip() or b'"str"' in attributes:  # an empty text is a value
                    has_values = True
                else:
                    unsaved.append(attributes)
    if awaits_calculation and not has_values:  # XlsxWriter saves 0 for every formula
        unsaved += zeros
    places = (coordinate_to_tuple(at[1].decode()) for at in map(_PLACE.search, unsaved) if at)
    return Markup(merged, [(row, column - 1) for row, column in places])


@contextlib.contextmanager
def _new_workbook(path: Path) -> Iterator[Sheets]:
    """Open the visible sheets of an .xlsx file."""
    from openpyxl.reader.excel import ExcelReader

    def sheet_of(own: Any) -> Sheet:
        own.reset_dimensions()  # programs often state them wrongly
        return Sheet(
            lambda: own.values,
            lambda: (((cell.value, cell.number_format) for cell in row) for row in own.rows),
            functools.partial(_markup, reader.archive, members[own.title], awaits_calculation),
        )

    with open_archive(path, limits.WORKBOOK_BYTES) as archive, path.open("rb") as file:
        with reading(path, Exception), warnings.catch_warnings(action="ignore"):  # about styles
            has_book = "xl/workbook.xml" in archive.namelist()
            book = archive.read("xl/workbook.xml") if has_book else b""
            content = _as_transitional(archive) if _STRICT in book else file
            reader = ExcelReader(content, read_only=True, data_only=True)
            reader.read()
            members = {own.name: link.target for own, link in reader.parser.find_sheets()}
        awaits_calculation = bool(_AWAITS_CALCULATION.search(book))
        yield {
            own.title: sheet_of(own) for own in reader.wb.worksheets if own.sheet_state == "visible"
        }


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

    def shown(cell: Any) -> tuple[Any, str]:
        form = book.format_map.get(book.xf_list[cell.xf_index].format_key)
        return value(cell), form.format_str if form else ""

    def sheet_of(own: Any) -> Sheet:
        merged = [Span(top + 1, end, left, right - 1) for top, end, left, right in own.merged_cells]
        return Sheet(
            lambda: (map(value, row) for row in own.get_rows()),
            lambda: (map(shown, row) for row in own.get_rows()),
            lambda: Markup(merged, []),  # here, no value looks like an empty text
        )

    with reading(path, Exception):
        book = xlrd.open_workbook(path, formatting_info=True)
    with book:
        yield {own.name: sheet_of(own) for own in book.sheets() if not own.visibility}


def open_workbook(path: Path) -> contextlib.AbstractContextManager[Sheets]:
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
