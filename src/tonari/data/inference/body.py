"""Which rows below the header are data, and which are blank, notes, totals or a header again."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tonari._utils.arrays import Array
from tonari._utils.notices import counted
from tonari.data.blocks import Block
from tonari.data.cells import Texts
from tonari.data.inference.heading import RULE_CHARACTERS, is_rule
from tonari.data.inference.numerals import parse_numeral
from tonari.data.names import tidy

Line: TypeAlias = tuple[int, list[str]]  # a row's number in the file, and its cells

_TOTALS = frozenset(
    spell(word) + colon
    for word in ("total", "totals", "grand total", "sum", "summe", "gesamt")
    for spell in (str.lower, str.upper, str.title, str.capitalize)
    for colon in ("", ":")
)
_MAX_FOOTERS = 20


class Unfinished(list[str]):
    """The cells of a last line that has no line end."""


def _comparable(row: list[str]) -> list[str]:
    cells = [tidy(cell).lower() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


@dataclass
class Body:
    """The rows of data. Those that are something else are left out, with a notice."""

    name: str
    row_word: str
    notices: list[str]
    start: int  # the number of the last line above the data
    first: int  # the index of a row's first cell that belongs to the table
    end: int  # and that after its last
    headers: list[list[str]]  # the rows of names and of units, which joined files repeat
    names: frozenset[str]  # in lower case, if the header is beyond doubt
    _said: set[str] = field(default_factory=set)

    def _skip(self, number: int, what: str) -> None:
        if what not in self._said:
            self._said.add(what)
            self.notices.append(
                f"Skipped {self.row_word} {number} of {self.name}, and any others like it: {what}."
            )

    def _fits(self, number: int, row: list[str]) -> bool:
        """Whether a row is as wide as the table. One that is not is skipped, or is an error."""
        if len(row) >= self.end and not "".join(row[self.end :]).strip():
            return True
        where = f"{self.name}, {self.row_word} {number}, has {counted(len(row), 'cell')}"
        is_cut = isinstance(row, Unfinished) and len(row) < self.end
        is_note = len(row) == 1 and not parse_numeral(row[0]) and (" " in row[0] or not is_cut)
        if is_note or row[0].lstrip().startswith("#"):
            self._skip(number, f"a note, not a row of {self.end} cells")
        elif is_cut:
            self.notices.append(f"{where} of {self.end}, and is skipped: the file looks cut short.")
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
        lead = pc.utf8_lower(pc.utf8_trim_whitespace(columns[self.first]))
        is_odd = np.array(pc.is_in(lead, leads))
        for column in columns[self.end :]:
            is_odd |= np.asarray(pc.binary_length(pc.utf8_trim_whitespace(column))) > 0
        bare = np.arange(len(lead))  # rows with nothing but a rule or a note in them
        for column in columns[self.first + (self.end - self.first > 2) : self.end]:
            if not len(bare):
                break
            cells = column if len(bare) == len(column) else column.take(bare)
            rest = pc.utf8_trim(pc.utf8_trim_whitespace(cells), RULE_CHARACTERS)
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

    def data(self, parts: Iterable[Line | Block]) -> Iterator[Line | Block]:
        """Leave out the lines that are not data. Blocks hold rows that `is_plain` passed."""
        held: list[Line] = []  # rows that are a footer if nothing follows them
        totals, follows_blank = 0, False
        for part in parts:
            if not isinstance(part, Block):
                number, row = part
                text = "".join(row).strip()
                if not text:
                    if len(row) > 1 or self.end == 1:
                        self._skip(number, "it is empty")
                    follows_blank = True
                    continue
                if is_rule(text):
                    self._skip(number, "a line across the table")
                    continue
                has_room = len(held) < _MAX_FOOTERS
                if follows_blank and len(row) < self.end and " " in row[0].strip() and has_room:
                    held.append(part)
                    continue
                if len(row) != self.end and not self._fits(number, row):
                    continue
                if self._is_header(number, row):
                    self._skip(number, "the header again")
                    continue
                lead = row[self.first].strip()
                totals += lead in _TOTALS
                is_note = lead == text and self.end - self.first > 2 and " " in lead
                if has_room and (is_note or (lead in _TOTALS and totals == 1)):
                    held.append(part)
                    continue
            yield from (line for line in held if self._fits(*line))
            held, follows_blank = [], False
            yield part
        for number, row in held:
            is_total = "".join(row[self.first : self.first + 1]).strip() in _TOTALS
            self._skip(number, "a total" if is_total else "a note below the table")
