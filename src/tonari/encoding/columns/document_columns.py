"""What encoders of text and of photos share: all of a row's documents become one unit vector."""

import abc
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tonari._utils.arrays import Array, Table, side_by_side
from tonari.encoding.columns.column_encoder import ColumnEncoder
from tonari.encoding.schema import Values


def one_vector(by_column: Sequence[Table]) -> Table:
    """Join the unit vectors of several columns, which count alike."""
    return by_column[0] if len(by_column) == 1 else side_by_side(by_column) / len(by_column) ** 0.5


@dataclass(frozen=True, eq=False, kw_only=True)
class DocumentColumns(ColumnEncoder):
    """Vectors are costly, so `accept` puts them in the values, and encoding only weighs them."""

    weight: float = 1.0  # beside a table's other features

    @property
    @abc.abstractmethod
    def widths(self) -> list[int]:
        """How many features each column has."""

    @functools.cached_property
    def owners(self) -> Array:
        return np.repeat(self.schema.documents_start + np.arange(len(self.widths)), self.widths)

    def without_rows(self, dropped: Values) -> Self:
        """The same features, but with no term that only the rows which a reduction dropped had."""
        return self

    def as_given(self, values: Values) -> Table:
        return values.vectors

    def encode(self, values: Values) -> Table:
        return (self.weight * self.as_given(values)).astype(np.float64, copy=False)

    def shown(self, values: Values, row: int) -> dict[str, Any]:
        names = (column.name for column in self.schema.documents)
        return dict(zip(names, np.asarray(values.documents)[row], strict=True))
