"""What the estimators share: training rows, a searcher over them, and `kneighbors`."""

import copy
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse
import sklearn
from sklearn.utils.validation import check_is_fitted

from tonari._utils import checks
from tonari._utils.arrays import Array, Table
from tonari.estimators.inputs import as_table
from tonari.estimators.lifecycle import Estimator
from tonari.estimators.search_options import new_searcher
from tonari.search.searcher import Searcher
from tonari.voting.tied_rows import TiedRows

GRAPH_MODES = ("connectivity", "distance")


class SearchingEstimator(Estimator):
    """An estimator that searches its training rows.

    The metric is fixed by `fit`. Other options take effect at the next query.
    """

    algorithm: str
    leaf_size: int
    metric: Any
    p: float
    metric_params: dict[str, Any] | None
    n_jobs: int | None
    device: str

    def _set_search(
        self,
        algorithm: str,
        leaf_size: int,
        metric: Any,
        p: float,
        metric_params: dict[str, Any] | None,
        n_jobs: int | None,
        device: str,
    ) -> None:
        self.metric, self.p, self.metric_params = metric, p, metric_params
        self.algorithm, self.leaf_size = algorithm, leaf_size
        self.n_jobs, self.device = n_jobs, device

    def _fit_rows(self, table: Table) -> None:
        metric = self.metric, self.p, copy.deepcopy(self.metric_params)
        searcher = self._new_searcher(table, metric)
        searcher.engine()
        self._fit_metric, self._fit_X = metric, searcher.stored
        self._searchers = {(self.algorithm, self.device): searcher}
        self.n_samples_fit_ = table.shape[0]

        name, options = self.metric, copy.deepcopy(dict(metric[2] or {}))
        if name == "minkowski":
            if self.p not in (None, options.get("p", self.p)):
                message = f"metric_params has p={options['p']}, so p={self.p} is ignored."
                warnings.warn(message, SyntaxWarning, stacklevel=2)  # the class is scikit-learn's
            name, options = searcher.metric.name, {"p": self.p, "w": None, **options}
            options = options if name == "minkowski" else {}
        self.effective_metric_, self.effective_metric_params_ = name, options

    def _new_searcher(self, table: Table, metric: tuple[Any, Any, Any]) -> Searcher:
        return new_searcher(
            table, *metric, algorithm=self.algorithm, n_jobs=self.n_jobs, device=self.device
        )

    def _searcher(self) -> Searcher:
        """The searcher, rebuilt after unpickling or a change of algorithm or device."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        searcher: Searcher | None = (
            vars(self).get("_searchers", {}).get((self.algorithm, self.device))
        )
        if searcher is None:
            searcher = self._new_searcher(self._fit_X, self._fit_metric)
            self._fit_X = searcher.stored
            self._searchers = {(self.algorithm, self.device): searcher}
        searcher.n_jobs = self.n_jobs
        return searcher

    def _tied_rows_for(self, searcher: Searcher, summarize: Callable[[], Table]) -> TiedRows:
        """What counts tied rows, kept for as long as the searcher is."""
        tied_rows: TiedRows | None = vars(self).get("_tied_rows")
        if tied_rows is None or tied_rows.searcher is not searcher:
            tied_rows = self._tied_rows = TiedRows(searcher, summarize)
        return tied_rows

    def _queries(self, X: Any) -> tuple[Searcher, Table | None]:
        searcher = self._searcher()
        table = None if X is None else as_table(self, X, reset=False)
        return searcher, searcher.checked_queries(table, "X")

    @property
    def algorithm_(self) -> str:
        """The search algorithm in use; never "auto"."""
        return self._searcher().algorithm

    def training_rows(self) -> Table:
        """For Tonari's own use: the stored rows, which must not be changed."""
        check_is_fitted(self)
        return self._fit_X

    def _graph(self, distances: Array, indices: Array, starts: Array, mode: str) -> Any:
        values = distances if mode == "distance" else np.ones(len(indices))
        wants_array = sklearn.get_config().get("sparse_interface") == "sparray"
        kind = scipy.sparse.csr_array if wants_array else scipy.sparse.csr_matrix
        return kind((values, indices, starts), shape=(len(starts) - 1, self.n_samples_fit_))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fit_X")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.allow_nan = self.metric == "nan_euclidean"
        return tags


class NeighborsBase(SearchingEstimator):
    """An estimator that finds the k nearest training rows."""

    n_neighbors: Any
    eps: float

    def _fit_rows(self, table: Table) -> None:
        if self.n_neighbors is not None:
            checks.check_count("n_neighbors", self.n_neighbors)
        checks.check_not_negative("eps", self.eps)
        super()._fit_rows(table)

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Find each query's nearest training rows, ordered by distance and then by row number.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (queries, columns), or None
            None asks for each training row, with that row left out.
        n_neighbors : int, optional
            The estimator's own, by default.
        return_distance : bool

        Returns
        -------
        distances : float64 array of shape (queries, n_neighbors), if `return_distance`
        indices : int64 array of shape (queries, n_neighbors)
        """
        searcher, queries = self._queries(X)
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        found = searcher.nearest(queries, searcher.checked_k(queries, k, "n_neighbors"), self.eps)
        return (found.distances, found.indices) if return_distance else found.indices

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """`kneighbors` as a CSR matrix (queries, training rows) of ones, or of distances."""
        checks.check_choice("mode", mode, GRAPH_MODES)
        distances, indices = self.kneighbors(X, n_neighbors)
        starts = np.arange(0, indices.size + 1, indices.shape[1])
        return self._graph(distances.ravel(), indices.ravel(), starts, mode)
