"""What the reader of a table format hands over: named columns, and their cells in blocks."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tonari._utils.arrays import Array
from tonari._utils.notices import Notice
from tonari.data.cells import Cells

MAX_LOOSE_CELLS = 1 << 18  # that a reader holds as Python objects at one time
MIN_HABIT_CELLS = 3


class Block(NamedTuple):
    """Consecutive rows of a table."""

    cells: dict[int, Cells]  # by column index
    lines: Array  # the line or row number at which the user will find each row


class Wanted(NamedTuple):
    """The part of a table that is asked for."""

    columns: Sequence[int]
    rows: int  # a good size for a block; a larger one is cut up later
    as_numbers: frozenset[int]  # columns whose floats may all come as float64


@dataclass(frozen=True)
class Table:
    """A table whose header has been read, and whose rows are read on demand."""

    name: str
    columns: Sequence[str] = ()
    blocks: Callable[[Wanted], Iterator[Block]] = field(default=lambda _wanted: iter(()))
    notices: list[Notice] = field(default_factory=list)  # grows as blocks are read
    has_header: bool = True
    decimal: str | None = "."  # None if the first rows leave it open
    decimal_proofs: int = 0  # how many of their cells can have no other mark
    is_in_memory: bool = False  # such rows may have been gathered from anywhere
    is_laid_out: bool = False  # by hand, as text tables and sheets may be, with totals and the like
    # From some rows' lines and a column's index to whether each of those cells is in quotes.
    are_quoted: Callable[[Array, int], Array] | None = None
    row_word: str = "row"  # for messages: "line" in a text file
    # What the file itself declares, by column index:
    categories: Mapping[int, Sequence[str]] = field(default_factory=dict)  # with any values listed
    percentages: frozenset[int] = frozenset()  # fractions, which a sheet shows as percentages
    label: int | None = None
    ignored: frozenset[int] = frozenset()

    def shows_habit(self, cells: int, rows: int = MIN_HABIT_CELLS) -> bool:
        """Whether so many cells, among so many rows, show how the whole of a file was saved."""
        return not self.is_in_memory and cells >= min(rows, MIN_HABIT_CELLS)

    def say(self, code: str, text: str) -> None:
        """Give a notice."""
        self.notices.append(Notice(code, text))
