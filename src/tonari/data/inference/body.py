"""Which rows below the header are data, and which are blank, notes, totals or a header again."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tonari._utils.arrays import Array
from tonari._utils.notices import Notice, counted
from tonari.data.blocks import Block
from tonari.data.cells import Texts, as_texts, characters_of
from tonari.data.inference.heading import RULE_CHARACTERS, is_rule, is_word
from tonari.data.inference.numerals import parse_numeral
from tonari.data.names import tidy

Line: TypeAlias = tuple[int, list[str]]  # a row's number in the file, and its cells

_TOTALS = frozenset(
    spell(word) + colon
    for word in ("total", "totals", "grand total", "sum", "summe", "gesamt")
    for spell in (str.lower, str.upper, str.title, str.capitalize)
    for colon in ("", ":")
)
_IS_ALPHANUMERIC = np.array([bytes([code]).isalnum() for code in range(256)])
_MAX_FOOTERS = 20
TOTAL_FACTOR = 1.5  # a row that passes all others by so much may be their total


class Unfinished(list[str]):
    """The cells of a last line that has no line end."""


def _comparable(row: list[str]) -> list[str]:
    cells = [tidy(cell).lower() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _start_with_word(texts: Texts) -> Array:
    """Whether each cell starts with an ASCII letter or digit, which is quick to see."""
    characters, offsets = characters_of(as_texts(texts))
    firsts = np.frombuffer(characters + b" ", np.uint8)[offsets[:-1]]
    return np.asarray(_IS_ALPHANUMERIC[firsts] & (np.diff(offsets) > 0))


def _size(cell: str) -> float:
    numeral = parse_numeral(cell)
    return abs(numeral.value(".")) if numeral else 0


@dataclass
class Body:
    """The rows of data. Those that are something else are left out, with a notice."""

    name: str
    row_word: str
    notices: list[Notice]
    start: int  # the number of the last line above the data
    first: int  # the index of a row's first cell that belongs to the table
    end: int  # and that after its last
    headers: list[list[str]]  # the rows of names and of units, which joined files repeat
    names: frozenset[str]  # in lower case, if the header is beyond doubt
    sample: list[list[str]]  # the first rows below it
    keeps_empty_rows: bool
    _said: set[str] = field(default_factory=set)

    def _skip(self, code: str, number: int, what: str) -> None:
        if what not in self._said:
            self._said.add(what)
            where = f"{self.row_word} {number} of {self.name}"
            self.notices.append(Notice(code, f"Skipped {where}, and any others like it: {what}."))

    def _fits(self, number: int, row: list[str]) -> bool:
        """Whether a row is as wide as the table. One that is not is skipped, or is an error."""
        if len(row) >= self.end and not "".join(row[self.end :]).strip():
            return True
        where = f"{self.name}, {self.row_word} {number}, has {counted(len(row), 'cell')}"
        is_cut = isinstance(row, Unfinished) and len(row) < self.end
        is_note = len(row) == 1 and not parse_numeral(row[0]) and (" " in row[0] or not is_cut)
        if is_note or row[0].lstrip().startswith("#"):
            self._skip("skipped-notes", number, f"a note, not a row of {self.end} cells")
        elif is_cut:
            text = f"{where} of {self.end}, and is skipped: the file looks cut short."
            self.notices.append(Notice("cut-short", text))
        else:
            advice = "It needs as many cells in every row."
            if self.row_word == "line":
                advice += " Quote any cell that holds the separator, or see --separator."
            raise ValueError(f"{where}, but the table has {self.end} columns. {advice}")
        return False

    def is_plain(self, columns: Sequence[Texts]) -> Array:
        """Whether each row of these columns is data beyond doubt."""
        leads = {header[self.first] for header in self.headers if len(header) > self.first}
        leads = pc.utf8_lower(pa.array({*leads, *self.names, *_TOTALS}))
        lower = pc.ascii_lower if pc.string_is_ascii(leads).false_count == 0 else pc.utf8_lower
        lead = lower(pc.utf8_trim_whitespace(columns[self.first]))
        is_odd = np.array(pc.is_in(lead, leads))
        for column in columns[self.end :]:
            is_odd |= np.asarray(pc.binary_length(pc.utf8_trim_whitespace(column))) > 0
        bare = np.arange(len(lead))  # rows with nothing but a rule or a note in them
        for column in columns[self.first + (self.end - self.first > 2) : self.end]:
            if not len(bare):
                break
            bare = bare[~_start_with_word(column)[bare]]
            rest = pc.utf8_trim(pc.utf8_trim_whitespace(column.take(bare)), RULE_CHARACTERS)
            bare = bare[np.asarray(pc.binary_length(rest)) == 0]
        is_odd[bare] = True
        return ~is_odd

    def _is_header(self, number: int, row: list[str]) -> bool:
        """Whether a row repeats the header, in any padding or letter case."""
        lead = tidy(row[0]).lower()
        if lead not in self.names and all(lead != header[0].lower() for header in self.headers):
            return False
        cells = _comparable(row)
        if cells in map(_comparable, self.headers):
            return True
        if len(cells) > 1 and sorted(cells) == sorted(self.names):
            raise ValueError(
                f"{self.name}, {self.row_word} {number}, is the header again, with its columns in "
                "another order. Give the joined tables one order."
            )
        return False

    def _is_ordinary(self, row: list[str]) -> bool:
        """Whether a row that is called Total, as a firm is, has cells like those of the others."""
        cells, others = row[self.first : self.end], [r for r in self.sample if len(r) >= self.end]
        others = [r[self.first : self.end] for r in others if r[self.first] not in _TOTALS]
        if not others or not all(map(str.strip, cells)) or not is_word(others[0][0]):
            return False
        is_larger = [
            _size(cell) > TOTAL_FACTOR * max(_size(other[at]) for other in others)
            for at, cell in enumerate(cells)
            if parse_numeral(cell)
        ]
        return bool(is_larger) and not any(is_larger)

    def _is_empty_row(self, row: list[str]) -> bool:
        """Whether a line with no text is a row of empty cells, and not just a blank line."""
        return self.keeps_empty_rows and (len(row) >= self.end or self.end == 1)

    def _released(self, held: list[Line]) -> Iterator[Line]:
        """Rows that turn out to be data."""
        for number, row in held:
            if not "".join(row).strip():
                yield number, [""] * self.end
            elif self._fits(number, row):
                yield number, row

    def _last(self, held: list[Line]) -> Iterator[Line]:
        """Skip the footer, and the empty rows that set it off or that a spreadsheet left over."""
        footer = [(number, row) for number, row in held if "".join(row).strip()]
        for number, row in footer:
            if "".join(row[self.first : self.first + 1]).strip() in _TOTALS:
                self._skip("skipped-totals", number, "a total")
            else:
                self._skip("skipped-notes", number, "a note below the table")
        while held and not held[-1][1]:  # blank lines end many files
            held.pop()
        if len(held) == 1 and not footer:
            yield from self._released(held)
        elif held and not footer:
            self._skip("skipped-empty-rows", held[0][0], "one of the empty rows that end the file")

    def data(self, parts: Iterable[Line | Block]) -> Iterator[Line | Block]:
        """Leave out the lines that are not data. Blocks hold rows that `is_plain` passed."""
        held: list[Line] = []  # rows that are a footer if nothing follows them
        totals, footers, follows_blank = 0, 0, False
        for part in parts:
            if not isinstance(part, Block):
                number, row = part
                text = "".join(row).strip()
                if not text:
                    if self._is_empty_row(row):
                        held.append(part)
                    elif len(row) > 1 or self.end == 1:
                        self._skip("skipped-empty-rows", number, "it is empty")
                    follows_blank = True
                    continue
                if is_rule(text):
                    self._skip("skipped-rules", number, "a line across the table")
                    continue
                has_room = footers < _MAX_FOOTERS
                if follows_blank and len(row) < self.end and " " in row[0].strip() and has_room:
                    held.append(part)
                    footers += 1
                    continue
                if len(row) != self.end and not self._fits(number, row):
                    continue
                if self._is_header(number, row):
                    self._skip("skipped-repeated-header", number, "the header again")
                    continue
                lead = row[self.first].strip()
                totals += lead in _TOTALS
                is_note = lead == text and self.end - self.first > 2 and " " in lead
                is_total = lead in _TOTALS and totals == 1 and not self._is_ordinary(row)
                if has_room and (is_note or is_total):
                    held.append(part)
                    footers += 1
                    continue
            if held:
                yield from self._released(held)
            held, footers, follows_blank = [], 0, False
            yield part
        yield from self._last(held)
