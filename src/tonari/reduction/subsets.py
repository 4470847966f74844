"""Searches from some training rows to others, with all rows known by their original numbers."""

import copy
import sys
from typing import Any

import numpy as np
import scipy.sparse

from tonari._utils.arrays import Array, Table
from tonari.search.searcher import Searcher

NO_ROW = -1  # stands for a neighbor that sparse distances do not store; its distance is NaN


class TrainingRows:
    """A checked copy of the rows, and the options that every search over them gets."""

    def __init__(self, X: Any, **options: Any) -> None:
        self._options = {**options, "metric_params": copy.deepcopy(options["metric_params"])}
        self.searcher = self.new_searcher(X)
        self.values, self.metric = self.searcher.rows, self.searcher.metric
        self.count: int = self.values.shape[0]
        self.is_sparse: bool = scipy.sparse.issparse(self.values)
        self.is_graph = self.is_sparse and self.metric.is_precomputed

    def new_searcher(self, table: Table) -> Searcher:
        """Make a searcher of another table, with the same options."""
        return Searcher(table, **self._options)

    def take(self, rows: Array) -> Table:
        """The values of some distinct rows."""
        is_all = len(rows) == self.count and bool((rows[1:] > rows[:-1]).all())
        return self.values if is_all else self.values[rows]

    def among(self, members: Array) -> "Subset":
        """Make the `Subset` that searches among the rows `members`."""
        return Subset(self, members)


class Subset:
    """Finds neighbours among some distinct training rows."""

    def __init__(self, training: TrainingRows, members: Array) -> None:
        self._training = training
        self.members = np.sort(members)  # so that ties go by original row number
        if training.is_graph:
            return
        is_all = len(members) == training.count
        self._searcher = (
            training.searcher if is_all else training.new_searcher(self._queries(self.members))
        )

    def _queries(self, rows: Array) -> Table:
        if self._training.metric.is_precomputed and len(self.members) < self._training.count:
            return self._training.values[np.ix_(rows, self.members)]
        return self._training.take(rows)

    def nearest(self, rows: Array, k: int) -> tuple[Array, Array]:
        """Find distances and row numbers, both (rows, k). A member finds itself like any other."""
        if self._training.is_graph:
            return self._nearest_stored(rows, k)
        result = self._searcher.nearest(self._queries(rows), k)
        return result.distances, self.members.take(result.indices)

    def nearest_others(
        self, rows: Array, k: int, *, is_present: Array | None = None, spare: int = 0
    ) -> tuple[Array, Array]:
        """`nearest` without each row itself, and without members that are no longer present.

        It looks at `spare` more members to make up for those. NO_ROW fills what is still lacking.
        """
        distances, found = self.nearest(rows, min(k + 1 + spare, len(self.members)))
        is_out = found == rows[:, None]
        if is_present is not None:
            is_out |= ~is_present[found]
        distances[is_out], found[is_out] = np.nan, NO_ROW
        first = np.argsort(is_out, axis=1, kind="stable")[:, :k]
        return np.take_along_axis(distances, first, 1), np.take_along_axis(found, first, 1)

    def _nearest_stored(self, rows: Array, k: int) -> tuple[Array, Array]:
        """Search a sparse graph. A row may store fewer than k distances, so each is padded."""
        padding = scipy.sparse.csr_matrix(np.full((len(rows), k), sys.float_info.max))
        padded = scipy.sparse.hstack([self._training.values[rows][:, self.members], padding])
        searcher = self._training.new_searcher(scipy.sparse.csr_matrix((padded.shape[1],) * 2))
        distances, positions, _ = searcher.nearest(searcher.checked_queries(padded), k)
        found = np.append(self.members, np.full(k, NO_ROW)).take(positions)
        return np.where(found == NO_ROW, np.nan, distances), found
