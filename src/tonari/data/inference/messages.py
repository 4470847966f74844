"""Notices and errors about one column, which show the first cell that they are about."""

from tonari._utils.arrays import Array
from tonari._utils.notices import Notice, quoted
from tonari.data.blocks import Table
from tonari.data.cells import Cells, as_text
from tonari.data.names import tidy


class Messages:
    """Holds a column's notices until `publish`, since a batch may be read again without a row."""

    def __init__(self, name: str, table: Table) -> None:
        self._table, self.column = table, f"Column {name!r} of {table.name}"
        self._said: set[str] = set()
        self._held: dict[str, Notice] = {}

    def start(self, cells: Cells, lines: Array) -> None:
        """Turn to a batch, and forget what was not published."""
        self._cells, self._lines, self._held = cells, lines, {}

    def finish(self) -> None:
        """Let go of the batch's cells."""
        self._cells = None

    def example(self, is_meant: Array) -> str:
        """The start of a message that shows the first of some rows."""
        row = int(is_meant.argmax())
        cell = quoted(tidy(as_text(self._cells[row])))
        return f"{self.column}, {self._table.row_word} {self._lines[row]}, has {cell}"

    def say(self, code: str, is_meant: Array | None, remark: str) -> None:
        """Give a notice on some rows, or on the whole column, unless an earlier batch did."""
        if remark not in self._said and remark not in self._held:
            subject = self.column if is_meant is None else self.example(is_meant)
            self._held[remark] = Notice(code, subject + remark)

    def publish(self) -> None:
        self._table.notices.extend(self._held.values())
        self._said.update(self._held)
        self._held = {}
