"""Neighbour search with scikit-learn's interface."""

from collections.abc import Callable
from typing import Any, Self

from sklearn import neighbors

from tonari.estimators.base import NeighborsBase
from tonari.estimators.inputs import as_table
from tonari.estimators.radius_base import RadiusNeighborsBase


class NearestNeighbors(NeighborsBase, RadiusNeighborsBase):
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
        self.n_neighbors, self.radius, self.eps = n_neighbors, radius, eps
        self._set_search(algorithm, leaf_size, metric, p, metric_params, n_jobs, device)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Keep a copy of X, (rows, columns). y is ignored."""
        with self._unchanged_on_failure():
            self._fit_rows(as_table(self, X, reset=True))
        return self


# imbalanced-learn tells what it was given by `isinstance`.
neighbors.NearestNeighbors.register(NearestNeighbors)
