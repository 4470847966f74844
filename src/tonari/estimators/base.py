"""What the estimators share: training rows, a searcher over them, and `kneighbors`."""

import contextlib
import copy
import inspect
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse
import sklearn
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from tonari._utils import checks
from tonari._utils.arrays import Array, Table
from tonari._utils.tensors import is_tensor, on_host
from tonari.search.searcher import Searcher, as_table

GRAPH_MODES = ("connectivity", "distance")


class NeighborsBase(BaseEstimator):  # type: ignore[misc]
    """The metric is fixed by `fit`. Other options take effect at the next query."""

    n_neighbors: Any
    algorithm: str
    leaf_size: int
    metric: Any
    p: float
    metric_params: dict[str, Any] | None
    n_jobs: int | None
    eps: float
    device: str

    @contextlib.contextmanager
    def _unchanged_on_failure(self) -> Iterator[None]:
        """A `fit` that is refused leaves the last fitted model whole."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _as_table(self, X: Any, *, reset: bool) -> Table:
        """Values are checked later, by the searcher, which can name the row and column."""
        if is_tensor(X):
            X = as_table(X, "X", self.device)
        is_ready = (
            is_tensor(X)
            or isinstance(X, np.ma.MaskedArray)
            or (type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind in "biuf")
        )
        is_unnamed_query = not (reset or hasattr(self, "feature_names_in_"))
        if is_ready and is_unnamed_query and X.shape[1:] == (self.n_features_in_,):
            return as_table(X, "X", self.device)  # the checks below outlast a small search
        for name, dtype in X.dtypes.items() if hasattr(X, "iloc") and X.ndim == 2 else ():
            if dtype.kind in "mM":
                raise ValueError(f"Column {name!r} of X holds times; convert them to numbers.")
        table = validate_data(
            self,
            X,
            reset=reset,
            skip_check_array=is_ready,
            accept_sparse=True,
            ensure_all_finite=False,
        )
        return as_table(table, "X", self.device)

    def _fit_rows(self, table: Table) -> None:
        if self.n_neighbors is not None:
            checks.check_count("n_neighbors", self.n_neighbors)
        checks.check_not_negative("eps", self.eps)
        metric = self.metric, self.p, copy.deepcopy(self.metric_params)
        searcher = self._new_searcher(table, metric)
        searcher.engine()
        self._fit_metric, self._fit_X = metric, searcher.stored
        self._searchers = {(self.algorithm, self.device): searcher}
        self.n_samples_fit_ = table.shape[0]

        name, options = self.metric, copy.deepcopy(dict(metric[2] or {}))
        if name == "minkowski":
            name, options = searcher.metric.name, {"p": self.p, "w": None, **options}
            options = options if name == "minkowski" else {}
        self.effective_metric_, self.effective_metric_params_ = name, options

    def _new_searcher(self, table: Table, metric: tuple[Any, Any, Any]) -> Searcher:
        return Searcher(
            table, *metric, algorithm=self.algorithm, n_jobs=self.n_jobs, device=self.device
        )

    def _searcher(self) -> Searcher:
        """Rebuilt after unpickling, or when `set_params` has changed the algorithm or device."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        searcher = self._searchers.get((self.algorithm, self.device))
        if searcher is None:
            searcher = self._new_searcher(self._fit_X, self._fit_metric)
            self._fit_X = searcher.stored
            self._searchers = {(self.algorithm, self.device): searcher}
        searcher.n_jobs = self.n_jobs
        return searcher

    def _queries(self, X: Any) -> tuple[Searcher, Table | None]:
        searcher = self._searcher()
        table = None if X is None else self._as_table(X, reset=False)
        return searcher, searcher.checked_queries(table, "X")

    @property
    def algorithm_(self) -> str:
        """The search algorithm in use; never "auto"."""
        return self._searcher().engine().name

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
        lists = searcher.nearest(queries, searcher.checked_k(queries, k, "n_neighbors"), self.eps)
        return (lists.distances, lists.indices) if return_distance else lists.indices

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """`kneighbors` as a CSR matrix (queries, training rows) of ones, or of distances."""
        checks.check_choice("mode", mode, GRAPH_MODES)
        distances, indices = self.kneighbors(X, n_neighbors)
        starts = np.arange(0, indices.size + 1, indices.shape[1])
        return self._graph(distances.ravel(), indices.ravel(), starts, mode)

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

    def __getstate__(self) -> dict[str, Any]:
        kept = (item for item in vars(self).items() if item[0] != "_searchers")
        return {name: on_host(value) for name, value in kept}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An option that is newer than the pickle takes its default.
        options = inspect.signature(type(self)).parameters.values()
        self.__dict__.update(
            {o.name: o.default for o in options if o.default is not o.empty}, **state
        )
        if self.__sklearn_is_fitted__():
            self._searchers = {}
