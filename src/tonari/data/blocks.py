"""What the reader of a table format hands over: named columns, and their cells in blocks."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tonari._utils.arrays import Array
from tonari.data.cells import Cells

MAX_LOOSE_CELLS = 1 << 18  # that a reader holds as Python objects at one time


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
    notices: list[str] = field(default_factory=list)  # grows as blocks are read
    has_header: bool = True
    decimal: str | None = "."  # None if the first rows leave it open
    row_word: str = "row"  # for messages: "line" in a text file
    # What the file itself declares, by column index:
    categories: Mapping[int, Sequence[str]] = field(default_factory=dict)  # with any values listed
    label: int | None = None
    ignored: frozenset[int] = frozenset()
