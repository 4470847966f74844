"""Neighbour search with scikit-learn's interface."""

import itertools
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from tonari._utils import checks
from tonari._utils.arrays import Array
from tonari.estimators.base import GRAPH_MODES, NeighborsBase
from tonari.estimators.inputs import as_table


class NearestNeighbors(NeighborsBase):
    """Finds the k nearest training rows, or all within a radius.

    It stands in for scikit-learn's class of the same name.

    Parameters
    ----------
    n_neighbors : int
    radius : float
        Rows at exactly this distance are included.
    algorithm, metric, p, metric_params, n_jobs, device
        As for `tonari.Index`.
    leaf_size : int
        Accepted and ignored.
    eps : float
        As for `tonari.Index.query`. Radius searches are always exact.

    Examples
    --------
    >>> from tonari import NearestNeighbors
    >>> search = NearestNeighbors(n_neighbors=2).fit([[0.0], [1.0], [5.0]])
    >>> search.kneighbors([[4.0]])
    (array([[1., 3.]]), array([[2, 1]]))
    """

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str | Callable[..., float] = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        eps: float = 0.0,
        device: str = "cpu",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.eps = eps
        self.device = device

    def fit(self, X: Any, y: Any = None) -> Self:
        """Keep a copy of X, (rows, columns). y is ignored."""
        if self.radius is not None:
            checks.check_not_negative("radius", self.radius, allow_infinity=True)
        with self._unchanged_on_failure():
            self._fit_rows(as_table(self, X, reset=True))
        return self

    def _within(self, X: Any, radius: float | None) -> tuple[Array, Array, Array]:
        """Flat distances and indices, and where each query's begin."""
        searcher, queries = self._queries(X)
        pairs = searcher.within(queries, self.radius if radius is None else radius)
        starts = np.searchsorted(pairs.queries, np.arange(searcher.count(queries) + 1))
        return pairs.distances, pairs.indices, starts

    def radius_neighbors(
        self,
        X: Any = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """Find all training rows within `radius` of each query.

        X=None asks for each training row, with that row left out. Results are ordered by distance
        and then by row number, whatever `sort_results` says.

        Returns
        -------
        distances : object array of shape (queries,) holding float64 arrays, if `return_distance`
        indices : object array of shape (queries,) holding int64 arrays
        """
        distances, indices, starts = self._within(X, radius)

        def by_query(flat: Array) -> Array:
            each = (flat[start:stop] for start, stop in itertools.pairwise(starts.tolist()))
            return np.fromiter(each, object, len(starts) - 1)

        return (by_query(distances), by_query(indices)) if return_distance else by_query(indices)

    def radius_neighbors_graph(
        self,
        X: Any = None,
        radius: float | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """`radius_neighbors` as a CSR matrix (queries, training rows) of ones, or of distances."""
        checks.check_choice("mode", mode, GRAPH_MODES)
        return self._graph(*self._within(X, radius), mode)
