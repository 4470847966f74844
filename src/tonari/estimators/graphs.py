"""Neighbor graphs: as transformers for a pipeline, and as functions."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin

from tonari._utils import checks
from tonari._utils.arrays import Array
from tonari.estimators.base import GRAPH_MODES, NeighborsBase, SearchingEstimator
from tonari.estimators.inputs import as_table
from tonari.estimators.nearest_neighbors import NearestNeighbors
from tonari.estimators.radius_base import RadiusNeighborsBase


class GraphTransformer(OneToOneFeatureMixin, TransformerMixin, SearchingEstimator):  # type: ignore[misc]
    """A transformer whose output has a column for each training row."""

    mode: str

    def fit(self, X: Any, y: Any = None) -> Self:
        """Keep a copy of X, (rows, columns). y is ignored."""
        checks.check_choice("mode", self.mode, GRAPH_MODES)
        with self._unchanged_on_failure():
            self._fit_rows(as_table(self, X, reset=True))
        return self

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """A name for each column of the output: the class's own, and the training row's number."""
        super().get_feature_names_out(input_features)  # for its checks
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{row}" for row in range(self.n_samples_fit_)], object)


class KNeighborsTransformer(GraphTransformer, NeighborsBase):
    """Turns rows into the sparse graph of their k nearest training rows.

    It stands in for scikit-learn's class of the same name, and feeds any estimator that takes
    `metric="precomputed"`.

    Parameters
    ----------
    mode : {"distance", "connectivity"}
        Whether the graph holds distances, or ones.
    n_neighbors : int
        Under "distance" the graph has one more, since a training row is its own nearest.
    algorithm, leaf_size, metric, p, metric_params, n_jobs, eps, device
        As for `NearestNeighbors`.

    Attributes
    ----------
    algorithm_, effective_metric_, effective_metric_params_, n_features_in_, n_samples_fit_

    Examples
    --------
    >>> from tonari import KNeighborsTransformer
    >>> KNeighborsTransformer(n_neighbors=1).fit_transform([[0], [1], [5]]).toarray().tolist()
    [[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 4.0, 0.0]]
    """

    def __init__(
        self,
        *,
        mode: str = "distance",
        n_neighbors: int = 5,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str | Callable[..., float] = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        eps: float = 0.0,
        device: str = "cpu",
    ) -> None:
        self.mode, self.n_neighbors, self.eps = mode, n_neighbors, eps
        self._set_search(algorithm, leaf_size, metric, p, metric_params, n_jobs, device)

    def transform(self, X: Any) -> Any:
        """The CSR graph of X, (queries, training rows), with each row in order of distance."""
        k = checks.check_count("n_neighbors", self.n_neighbors) + (self.mode == "distance")
        return self.kneighbors_graph(X, k, self.mode)


class RadiusNeighborsTransformer(GraphTransformer, RadiusNeighborsBase):
    """Turns rows into the sparse graph of the training rows within a radius.

    It stands in for scikit-learn's class of the same name, and feeds any estimator that takes
    `metric="precomputed"`.

    Parameters
    ----------
    mode : {"distance", "connectivity"}
        Whether the graph holds distances, or ones.
    radius, algorithm, leaf_size, metric, p, metric_params, n_jobs, device
        As for `NearestNeighbors`.

    Attributes
    ----------
    algorithm_, effective_metric_, effective_metric_params_, n_features_in_, n_samples_fit_

    Examples
    --------
    >>> from sklearn.cluster import DBSCAN
    >>> from tonari import RadiusNeighborsTransformer
    >>> graph = RadiusNeighborsTransformer(radius=2).fit_transform([[0], [1], [8], [9], [50]])
    >>> DBSCAN(eps=2, min_samples=2, metric="precomputed").fit_predict(graph).tolist()
    [0, 0, 1, 1, -1]
    """

    def __init__(
        self,
        *,
        mode: str = "distance",
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str | Callable[..., float] = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.mode, self.radius = mode, radius
        self._set_search(algorithm, leaf_size, metric, p, metric_params, n_jobs, device)

    def transform(self, X: Any) -> Any:
        """The CSR graph of X, (queries, training rows), with each row in order of distance."""
        return self.radius_neighbors_graph(X, mode=self.mode)


def _search_and_queries(
    X: Any, mode: str, include_self: Any, options: dict[str, Any]
) -> tuple[NearestNeighbors, Any]:
    """A search over the rows of X, and those rows as queries: None if they are to be left out."""
    if isinstance(include_self, str) and include_self == "auto":
        include_self = mode == "connectivity"
    checks.check_flag("include_self", include_self)
    if isinstance(X, SearchingEstimator):
        for name in ("metric", "p", "metric_params"):
            own = getattr(X, name)
            if own is not options[name] and repr(own) != repr(options[name]):
                raise ValueError(
                    f"{name} is {options[name]!r}, but X was fitted with {own!r}; pass the same."
                )
    search = NearestNeighbors(**options).fit(X)
    if hasattr(search, "feature_names_in_"):
        del search.feature_names_in_  # the queries below have none
    return search, search.training_rows() if include_self else None


def kneighbors_graph(
    X: Any,
    n_neighbors: int,
    *,
    mode: str = "connectivity",
    metric: str | Callable[..., float] = "minkowski",
    p: float = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
    device: str = "cpu",
) -> Any:
    """The graph that joins each row of X to its k nearest rows.

    Parameters
    ----------
    X : array, DataFrame or sparse matrix of shape (rows, columns), or a fitted Tonari estimator
    n_neighbors : int
    mode : {"connectivity", "distance"}
        Whether the graph holds ones, or distances.
    metric, p, metric_params, n_jobs, device
        As for `NearestNeighbors`.
    include_self : bool or "auto"
        Whether a row may be its own neighbor. "auto" means that it may under "connectivity".

    Returns
    -------
    CSR matrix of shape (rows, rows)

    Examples
    --------
    >>> from tonari import kneighbors_graph
    >>> kneighbors_graph([[0], [1], [5]], 1).indices.tolist()
    [1, 0, 1]
    """
    options = {"metric": metric, "p": p, "metric_params": metric_params}
    options |= {"n_neighbors": n_neighbors, "n_jobs": n_jobs, "device": device}
    search, queries = _search_and_queries(X, mode, include_self, options)
    return search.kneighbors_graph(queries, mode=mode)


def radius_neighbors_graph(
    X: Any,
    radius: float,
    *,
    mode: str = "connectivity",
    metric: str | Callable[..., float] = "minkowski",
    p: float = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
    device: str = "cpu",
) -> Any:
    """The graph that joins each row of X to all its rows within a radius.

    Parameters
    ----------
    radius : float
    X, mode, metric, p, metric_params, include_self, n_jobs, device
        As for `kneighbors_graph`.

    Returns
    -------
    CSR matrix of shape (rows, rows)

    Examples
    --------
    >>> from tonari import radius_neighbors_graph
    >>> radius_neighbors_graph([[0], [1], [5]], 2).toarray().tolist()
    [[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, 0.0]]
    """
    options = {"metric": metric, "p": p, "metric_params": metric_params}
    options |= {"radius": radius, "n_jobs": n_jobs, "device": device}
    search, queries = _search_and_queries(X, mode, include_self, options)
    return search.radius_neighbors_graph(queries, mode=mode)
