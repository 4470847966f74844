"""Rows of cells as people lay them out, in text or a spreadsheet, made into a table."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import TypeAlias

import numpy as np

from tonari.data import limits
from tonari.data.inference.heading import find_heading, is_rule, usual_width
from tonari.data.inference.numerals import parse_numeral
from tonari.data.names import listed, numbered, tidy, unique_names
from tonari.data.rows import Request
from tonari.data.tables import Block, Table, Wanted

Line: TypeAlias = tuple[int, list[str]]  # its number in the file, and its cells

_SAMPLE_ROWS = 1000
_SAMPLE_CELLS = 200_000
_LEAST_SAMPLE_ROWS = 8
_TOTALS = frozenset(
    spell(word) + colon
    for word in ("total", "totals", "grand total", "sum", "summe", "gesamt")
    for spell in (str.lower, str.upper, str.title, str.capitalize)
    for colon in ("", ":")
)
_MAX_FOOTERS = 20
_INDEX_NAME = re.compile(r"|Unnamed: 0")


def take_sample(lines: Iterable[Line], name: str) -> list[Line]:
    sample: list[Line] = []
    cells = 0
    for number, row in lines:
        limits.check(name, len(row), limits.COLUMNS, "columns")
        row = [tidy(cell) for cell in row]
        if any(row) or (sample and any(sample[-1][1])):
            sample.append((number, row))
            cells += len(row)
        if len(sample) >= (_LEAST_SAMPLE_ROWS if cells > _SAMPLE_CELLS else _SAMPLE_ROWS):
            break
    if not sample:
        raise ValueError(f"{name} has no rows of data.")
    return sample


@dataclass
class Body:
    """The rows of data. Those that are something else are left out, with a notice."""

    name: str
    place: str
    notices: list[str]
    start: int  # the number of the last line above the data
    first: int  # the first cell of a row that belongs to the table
    end: int  # and the one after the last
    header: list[str] | None
    _told: set[str] = field(default_factory=set)

    def _skip(self, number: int, what: str) -> None:
        if what not in self._told:
            self._told.add(what)
            self.notices.append(
                f"Skipped {self.place} {number} of {self.name}, and any others like it: {what}."
            )

    def _fits(self, number: int, row: list[str]) -> bool:
        """A row that is not as wide as the table is a note, which is skipped, or else an error."""
        if len(row) >= self.end and not "".join(row[self.end :]).strip():
            return True
        is_words = not any(parse_numeral(cell.strip()) for cell in row[:1])
        if row[0].lstrip().startswith("#") or (len(row) == 1 and is_words):
            self._skip(number, f"a note, not a row of {self.end} cells")
            return False
        advice = "Put a cell that holds the separator in double quotes, or see --separator."
        raise ValueError(
            f"{self.name}, {self.place} {number}, has {len(row)} cells, but the table has "
            f"{self.end} columns. It needs as many cells in every row."
            + f" {advice}"
            * (self.place == "line")
        )

    def rows(self, lines: Iterable[Line]) -> Iterator[Line]:
        held: list[Line] = []  # rows that are a footer if nothing follows them
        totals, is_set_off = 0, False  # by a blank row, from the last row of data
        header, first, end = self.header, self.first, self.end
        for line in lines:
            number, row = line
            if number <= self.start:
                continue
            text = "".join(row)
            if not text.strip():
                if len(row) > 1 or end == 1:
                    self._skip(number, "it is empty")
                is_set_off = True
                continue
            if text[-1] in "-=_:+|" and is_rule(text):
                self._skip(number, "a line across the table")
                continue
            if is_set_off and len(row) < end and " " in row[0].strip() and len(held) < _MAX_FOOTERS:
                held.append(line)
                continue
            if len(row) != end and not self._fits(number, row):
                continue
            if row == header:
                self._skip(number, "the header again")
                continue
            lead = row[first]
            is_total = lead in _TOTALS
            totals += is_total
            is_note = len(lead) == len(text) and end - first > 2 and " " in lead.strip()
            if ((is_total and totals == 1) or is_note) and len(held) < _MAX_FOOTERS:
                held.append(line)
                continue
            if held:
                yield from (each for each in held if self._fits(*each))
                held.clear()
            is_set_off = False
            yield line
        for number, row in held:
            self._skip(
                number,
                "a total"
                if _TOTALS.intersection(row[first : first + 1])
                else "a note below the table",
            )

    def blocks(self, lines: Iterable[Line], wanted: Wanted) -> Iterator[Block]:
        rows, end = self.rows(lines), self.end
        # One row ahead, so that the last block comes after the notices about the end of the file.
        ahead = list(islice(rows, 1))
        while ahead:
            # Flat, since a list kept for each row sets off Python's collector again and again.
            numbers, flat = [], []
            for number, row in chain(ahead, islice(rows, wanted.rows - 1)):
                numbers.append(number)
                flat += row if len(row) == end else row[:end]
            ahead = list(islice(rows, 1))
            cells = np.fromiter(flat, object, len(flat)).reshape(-1, end)
            yield Block({at: cells[:, self.first + at] for at in wanted.columns}, np.array(numbers))


def _span(header: list[str] | None, rows: list[list[str]], request: Request) -> tuple[int, int]:
    """The columns that are left when empty ones with no name are cut from both sides."""
    width = usual_width(rows) if rows else len(header or ())
    rows = [row for row in rows if len(row) == width]
    if header:
        named = max(at for at, name in enumerate(header) if name) + 1
        width = max(width, named)
        rows = [*rows, header]
    elif like := request.like:
        # Its last feature may just be missing from every row.
        count = len(like.columns) or (like.width or 0) + 1
        if width == count or (width == count - 1 and not request.is_labelled):
            return 0, width
    used = [at for at in range(width) if any(at < len(row) and row[at] for row in rows)]
    return (used[0], used[-1] + 1) if used else (0, width)


def grid_table(
    name: str,
    lines: Callable[[], Iterable[Line]],
    sample: list[Line],
    request: Request,
    decimal: str | None,
    place: str,
    notices: list[str],
) -> Table:
    cells = [row for _, row in sample]
    heading = find_heading(cells, request)
    below = [row for row in cells[heading.start :] if any(row)]
    top = heading.start if heading.header is None else heading.header
    for what, skipped in (("a title", sample[:top]), ("units", sample[top + 1 : heading.start])):
        if numbers := [number for number, row in skipped if any(row) and not is_rule("".join(row))]:
            notices.append(
                f"Skipped {place}{'s' * (len(numbers) > 1)} {listed(numbers)} of {name}, as "
                f"{what}; see --skip-rows and --header."
            )

    typed = None if heading.header is None else cells[heading.header]
    header = typed and list(typed)
    if header:
        header[0] = header[0].removeprefix("# ")  # as numpy.savetxt writes it
        width = usual_width(below)
        if header[0] == "#" and len(header) == width + 1:
            del header[0]
        ends_empty = all(not row[-1] for row in below)
        if len(header) == width - 1 and not ends_empty:
            header.insert(0, "")  # R does not name its row names
        if heading.is_doubtful:
            notices.append(
                f"Took {place} {sample[top][0]} of {name} as column names; see --no-header."
            )
    elif request.options.header is None:
        notices.append(f"Found no header in {name}, so its columns are numbered; see --header.")

    first, end = _span(header, below, request)
    columns = numbered(end - first)
    if header:
        columns = (header + [""] * end)[first:end]
        is_asked = {request.label, *request.keep, *request.drop} & {"1", columns[0]}
        if _INDEX_NAME.fullmatch(columns[0]) and len(columns) > 2 and not is_asked:
            index = [row[first] for row in below if len(row) > first]
            is_unique = len(set(index)) == len(index) and not any("." in cell for cell in index)
            if is_unique and not (
                request.like and "1" in request.like.kinds and request.like.has_header
            ):
                notices.append(f"Left out the first column of {name}, a row index with no name.")
                first, columns = first + 1, columns[1:]
        columns = unique_names(columns, name, notices)

    start = sample[heading.start - 1][0] if heading.start else 0
    body = Body(name, place, notices, start, first, end, typed)
    return Table(
        name,
        columns,
        lambda wanted: body.blocks(lines(), wanted),
        notices,
        has_header=header is not None,
        decimal=decimal,
        place=place,
    )
