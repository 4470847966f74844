"""The decimal mark by which numerals such as 1,234 are read, which could have either.

A model reads such a cell as its training did. Only a file can overrule that, since a file is saved
in one way throughout. Rows that are merely passed together never change each other's values.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from tonari.data.blocks import Table
from tonari.data.cells import Distinct
from tonari.data.inference.messages import Messages
from tonari.data.inference.numerals import Numeral, parse_shape, shapes
from tonari.data.rows import Layout, Request


def sample_mark(
    cells: Iterable[str], separator: str, like: Layout | None
) -> tuple[str | None, int]:
    """The mark of a file's first cells, or None if it is open, and how many of them prove it."""
    cells = list(cells)
    needs_proof = like is not None and "," in (like.decimal, *like.decimals.values())
    if not needs_proof and separator != ";" and "," not in "".join(cells):
        return ".", 0
    marked = {cell for cell in cells if "," in cell or "." in cell}
    shaped = Counter(shapes(pa.array(marked, pa.large_string())).to_pylist())
    numerals = {shape: found for shape in shaped if (found := parse_shape(shape))}
    points, commas = (
        sum(shaped[shape] for shape, numeral in numerals.items() if numeral.mark == mark)
        for mark in ".,"
    )
    if commas > points:
        return ",", commas
    if points or separator == ",":
        return ".", points
    return None if separator == ";" or any("," in cell for cell in numerals) else ".", 0


def with_sample_mark(table: Table, cells: Iterable[str], separator: str, request: Request) -> Table:
    """The table with the mark that the user named, or else that of its first cells."""
    if given := request.options.decimal:
        return replace(table, decimal=given)
    mark, proofs = sample_mark(cells, separator, request.like)
    return replace(table, decimal=mark, decimal_proofs=proofs)


class DecimalMark:
    """One column's mark. `value` is None while it is open."""

    def __init__(self, name: str, table: Table, request: Request, messages: Messages) -> None:
        self._table, self._messages, self._like = table, messages, request.like
        self._given = request.options.decimal
        self._trained = self._like and self._like.decimals.get(name, self._like.decimal)
        self.value = self._given or self._trained or table.decimal
        self._is_of_training = bool(self._trained and not self._given)
        # A column that differed from the rest of its file in training may do so again.
        is_like_training = self._like and table.decimal == self._like.decimal
        self._file_proofs = 0 if is_like_training else table.decimal_proofs

    def start(self, rows: int) -> None:
        """Take the file's own mark over that of training, if enough of its cells prove it."""
        if self._is_of_training and self._table.shows_habit(self._file_proofs, rows):
            self.value, self._is_of_training = self._table.decimal, False

    def settle(self, shaped: Distinct, found: list[Numeral | None]) -> str:
        """The mark for a batch, given the numeral that each of its shapes is."""
        if self._given:
            return self._given
        proofs: Counter[str | None] = Counter()
        for numeral, count in zip(found, np.bincount(shaped.indices).tolist(), strict=True):
            if numeral and numeral.mark:
                proofs[numeral.mark] += count
        if self._is_of_training and self._file_proofs:
            proofs[self._table.decimal] = max(proofs[self._table.decimal], self._file_proofs)
        mark = self.value
        if proofs.keys() - {mark}:
            is_habit = not self._like or self._table.shows_habit(
                proofs.total(), len(shaped.indices)
            )
            mark = next(iter(proofs)) if len(proofs) == 1 and is_habit else None
            if mark or not self._like:
                self.value, self._is_of_training = mark, False
        if any(are_unsure := [bool(each and each.is_ambiguous) for each in found]):
            self._remark(shaped, are_unsure, mark, is_proven=mark in proofs)
        return mark or "."

    def _remark(
        self, shaped: Distinct, are_unsure: list[bool], mark: str | None, *, is_proven: bool
    ) -> None:
        is_unsure, messages = shaped.spread(are_unsure, bool), self._messages
        if mark is None:
            advice = "Name the decimal mark: --decimal point or --decimal comma."
            if self._like and self._table.is_in_memory:
                advice = "Give it as a number, or write every cell with one decimal mark."
            raise ValueError(
                f"{messages.example(is_unsure)}, whose mark could set off decimals or thousands. "
                + advice
            )
        if is_proven:
            return
        if self._is_of_training and mark != self._table.decimal:
            remark = f". As in training, {mark!r} marks decimals."
            messages.say("decimal-mark-of-training", is_unsure, remark)
        elif (
            is_grouped := is_unsure & shaped.spread([mark not in t for t in shaped.texts], bool)
        ).any():
            messages.say(
                "assumed-thousands", is_grouped, ", which is read as thousands; see --decimal."
            )
