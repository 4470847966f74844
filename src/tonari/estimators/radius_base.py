"""What the estimators that search within a radius share."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from tonari._utils import checks
from tonari._utils.arrays import Array, Table
from tonari.estimators.base import GRAPH_MODES, SearchingEstimator
from tonari.search.neighborhoods import Neighborhoods
from tonari.search.searcher import Searcher
from tonari.voting.neighbors import Neighbors
from tonari.voting.rule import Rule


class RadiusNeighborsBase(SearchingEstimator):
    """An estimator that finds all training rows within a radius."""

    radius: Any

    def _fit_rows(self, table: Table) -> None:
        if self.radius is not None:
            checks.check_not_negative("radius", self.radius, allow_infinity=True)
        super()._fit_rows(table)

    def _within(self, X: Any, radius: Any) -> Neighborhoods:
        searcher, queries = self._queries(X)
        return searcher.within(queries, self.radius if radius is None else radius)

    def _each_group(
        self,
        searcher: Searcher,
        queries: Table | None,
        rule: Rule,
        consume: Callable[[Neighbors], None],
    ) -> None:
        """Hand `consume` queries that have equally many neighbors, and at least one."""

        def split(positions: Array, found: Neighborhoods) -> None:
            for some, distances, indices in found.by_size():
                if indices.size:
                    consume(Neighbors(positions[some], distances, indices, queries is None))

        if callable(rule.weights):  # a user's function need not be thread-safe
            split(np.arange(searcher.count(queries)), searcher.within(queries, self.radius))
        else:
            searcher.each_within(queries, self.radius, split)

    def radius_neighbors(
        self,
        X: Any = None,
        radius: Any = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """Find all training rows within `radius` of each query.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (queries, columns), or None
            None asks for each training row, with that row left out.
        radius : float or array of shape (queries,), optional
            The estimator's own, by default.
        return_distance : bool
        sort_results : bool
            Ignored: results are always ordered by distance and then by row number.

        Returns
        -------
        distances : object array of shape (queries,) holding float64 arrays, if `return_distance`
        indices : object array of shape (queries,) holding int64 arrays

        Raises
        ------
        ValueError
            If the result would not fit in memory.
        """
        starts, distances, indices = self._within(X, radius)

        def by_query(flat: Array) -> Array:
            each = (flat[start:stop] for start, stop in itertools.pairwise(starts.tolist()))
            return np.fromiter(each, object, len(starts) - 1)

        return (by_query(distances), by_query(indices)) if return_distance else by_query(indices)

    def radius_neighbors_graph(
        self,
        X: Any = None,
        radius: Any = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """`radius_neighbors` as a CSR matrix (queries, training rows) of ones, or of distances."""
        checks.check_choice("mode", mode, GRAPH_MODES)
        starts, distances, indices = self._within(X, radius)
        return self._graph(distances, indices, starts, mode)
