"""Refuses a table in which a column that the training rows have is empty throughout."""

import numpy as np

from tonari._utils.notices import counted, listed
from tonari.encoding.schema import Values
from tonari.model.contents import Contents

MANY_ROWS = 20  # fewer may all lack a value by chance
RARELY = 0.01  # a column counts as always there if less of the model's rows, and not many, lack it


class EmptyColumns:
    """Follows one table's batches. Filling in a whole column would give sure, wrong answers."""

    def __init__(self, contents: Contents) -> None:
        self._contents, self._rows, self._is_empty = contents, 0, np.ones(1, bool)

    def add(self, values: Values) -> None:
        if self._is_empty.any() and self._contents.encoder.schema.columns:
            is_missing = values.are_missing()
            self._rows += int((~is_missing.all(axis=1)).sum())  # blank rows are rejected anyway
            self._is_empty = self._is_empty & is_missing.all(axis=0)

    def check(self, last: Values | None = None) -> None:
        """Refuse the table, now that it has ended."""
        if last is not None:
            self.add(last)
        if self._rows < MANY_ROWS or not self._is_empty.any():
            return
        contents = self._contents
        lacking = contents.values.are_missing().sum(axis=0)
        is_needed = lacking < min(MANY_ROWS, RARELY * len(contents.rows))
        positions = np.flatnonzero(self._is_empty & is_needed).tolist()
        if names := list(map(contents.encoder.schema.name_of, positions)):
            raise ValueError(
                f"All {self._rows:,} rows are empty in {counted(len(names), 'column')} that the "
                f"training rows have: {listed(names)}. Fill in the values, or train a model "
                f"with --drop {listed(names[:1])}."
            )
