"""Counts equal rows, and how many would be equal by chance, as where columns have few values."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse

from tonari._utils.arrays import Array, Table
from tonari.encoding.schema import Values

MANY_DUPLICATES = 0.1  # a fraction of the rows, beyond those that chance gives
MANY_VALUES, COARSE_DECIMALS = 20, 2
MIN_DISTINCT_ROWS = 20  # so few are a table to look up, and no sample


class DuplicateRate(NamedTuple):
    """Fractions of rows that equal another: as they are, and with each column shuffled."""

    observed: float
    by_chance: float

    @property
    def are_suspect(self) -> bool:
        return self.observed - self.by_chance > MANY_DUPLICATES


def _equal_rows(columns: Iterable[Array], count: int) -> tuple[Array, Array]:
    """Return the rows that equal another, and for each a number that it shares with its equals."""
    rows, codes = np.arange(count), np.zeros(count, np.int64)
    for column in columns:
        values = pd.factorize(column[rows], use_na_sentinel=False)[0]
        codes = pd.factorize(codes * count + values)[0]
        has_equal = np.bincount(codes)[codes] > 1
        rows, codes = rows[has_equal], codes[has_equal]
        if not len(rows):
            break
    return rows, codes


def _has_equal_across(columns: Iterable[Array], sides: Array) -> Array:
    rows, codes = _equal_rows(columns, len(sides))
    found = np.zeros(len(sides), bool)
    found[rows] = pd.Series(sides[rows]).groupby(codes).transform("nunique") > 1
    return found


def _columns(table: Table) -> Sequence[Array]:
    """A table's columns. A sparse table gives one, with each whole row as bytes."""
    if not scipy.sparse.issparse(table):
        return list(table.T)
    table = table.tocsr().sorted_indices()
    table.eliminate_zeros()
    spans = map(slice, table.indptr[:-1], table.indptr[1:])
    rows = [table.indices[span].tobytes() + table.data[span].tobytes() for span in spans]
    return [np.array(rows, object)]


def _is_continuous(column: Array) -> bool:
    """Whether the values are too finely measured to be equal by chance."""
    if column.dtype.kind != "f":
        return False
    values = pd.unique(column[np.isfinite(column)])
    return len(values) >= MANY_VALUES and bool((values.round(COARSE_DECIMALS) != values).any())


def duplicates_across(
    tables: Sequence[Table], sides: Array, counted: Array | slice = slice(None)
) -> DuplicateRate:
    """Measure how many of the `counted` rows equal a row of another side, such as another fold.

    The `tables` hold different columns of the same rows, and `sides` has a value for each row.
    """
    columns = [column for table in tables for column in _columns(table)]
    observed = float(_has_equal_across(columns, sides)[counted].mean())
    # Chance is not worth measuring for few duplicates, and whole sparse rows cannot be shuffled.
    if observed <= MANY_DUPLICATES or any(map(scipy.sparse.issparse, tables)):
        return DuplicateRate(observed, 0.0)
    if any(map(_is_continuous, columns)):  # copies would shuffle into duplicates again
        return DuplicateRate(observed, 0.0)
    shuffled = map(np.random.default_rng(0).permutation, columns)
    return DuplicateRate(observed, float(_has_equal_across(shuffled, sides)[counted].mean()))


def duplicated(values: Values, sides: Array, tested: Array | slice = slice(None)) -> DuplicateRate:
    """How many `tested` rows equal a row of another side. No two documents are equal by chance."""
    if values.documents is None:
        return duplicates_across(values[:2], sides, tested)
    return duplicates_across(values[:3], sides, tested)._replace(by_chance=0.0)


def duplicate_groups(values: Values) -> Array | None:
    """A group index for each set of equal rows, if many more rows repeat than chance explains."""
    groups = np.arange(values.size)
    if not duplicated(values, groups).are_suspect:
        return None
    tables = (table for table in values[:3] if table is not None)
    rows, codes = _equal_rows((each for table in tables for each in _columns(table)), values.size)
    groups[rows] = values.size + codes
    groups = pd.factorize(groups)[0]
    return groups if groups.max() >= MIN_DISTINCT_ROWS else None
