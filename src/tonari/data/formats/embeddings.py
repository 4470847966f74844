"""Tables whose fields may hold a vector in each row, which becomes one column a number."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from tonari._utils.arrays import Array
from tonari.data import limits
from tonari.data.blocks import Block, Wanted
from tonari.data.names import tidy


class Fields:
    """The columns that a table's fields spread into. `lengths` has that of each embedding."""

    def __init__(self, table: str, fields: Iterable[str], lengths: Mapping[str, int]) -> None:
        self.table, self.lengths = table, {key: size for key, size in lengths.items() if size}
        limits.check(table, sum(lengths.values()), limits.COLUMNS, "columns")
        # For each column: its field and, within an embedding, its index.
        self.sources = [(key, at) for key in fields for at in range(lengths.get(key, 0)) or [None]]
        self.names = [tidy(key) + ("" if at is None else f"[{at}]") for key, at in self.sources]

    def needed(self, wanted: Wanted) -> list[str]:
        return list(dict.fromkeys(self.sources[at][0] for at in wanted.columns))

    def check_lengths(self, field: str, lengths: Array, done: int) -> None:
        """Refuse vectors that differ in length. `done` rows came before these."""
        is_wrong = lengths != self.lengths[field]
        if is_wrong.any():
            row = int(is_wrong.argmax())
            raise ValueError(
                f"Column {field!r} of {self.table}, row {done + row + 1}, has {lengths[row]} "
                f"numbers, but the first row has {self.lengths[field]}. Give every row a list of "
                "the same length."
            )

    def block(self, found: Mapping[str, Any], wanted: Wanted, done: int, count: int) -> Block:
        """Make a block of the cells of each needed field, which for an embedding are 2-D."""
        cells = {}
        for at in wanted.columns:
            field, within = self.sources[at]
            cells[at] = found[field] if within is None else found[field][:, within]
        return Block(cells, done + 1 + np.arange(count))
