"""The k-nearest-neighbour regressor."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.metrics import r2_score

from tonari._utils.arrays import Array
from tonari.estimators.base import NeighborsBase
from tonari.estimators.supervised import RegressorBase
from tonari.voting import tally
from tonari.voting.neighbors import Neighbors
from tonari.voting.reference_set import ReferenceRows
from tonari.voting.rule import Rule, Weighting


class KNeighborsRegressor(RegressorBase, NeighborsBase):
    """Predicts a number for each query, as the weighted mean of its k nearest training rows.

    It stands in for scikit-learn's class of the same name.

    Parameters
    ----------
    n_neighbors, weights, algorithm, leaf_size, p, metric, metric_params, n_jobs
    tied_neighbors, temperature, eps, device
        As for `KNeighborsClassifier`.

    Attributes
    ----------
    algorithm_, effective_metric_, effective_metric_params_, n_features_in_, n_samples_fit_

    Examples
    --------
    >>> from tonari import KNeighborsRegressor
    >>> KNeighborsRegressor(2).fit([[0], [1], [8], [9]], [10, 20, 70, 90]).predict([[0.4], [9]])
    array([15., 80.])
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Weighting = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float = 2,
        metric: str | Callable[..., float] = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        tied_neighbors: str = "first",
        temperature: float = 0.07,
        eps: float = 0.0,
        device: str = "cpu",
    ) -> None:
        self.n_neighbors, self.weights, self.temperature = n_neighbors, weights, temperature
        self.metric, self.p, self.metric_params = metric, p, metric_params
        self.algorithm, self.leaf_size, self.eps = algorithm, leaf_size, eps
        self.n_jobs, self.device, self.tied_neighbors = n_jobs, device, tied_neighbors

    def predict(self, X: Any) -> Array:
        """The mean for each row of X, (queries, columns). X=None leaves each training row out."""
        (searcher, queries), rule = self._queries(X), Rule.of(self)
        k = searcher.checked_k(queries, self.n_neighbors, "n_neighbors")
        averager = self._fitted_averager()
        tied_rows = self._tied_rows_for(searcher, averager.moments) if rule.shares_ties else None
        means = np.empty((searcher.count(queries), averager.targets.shape[1]))

        def keep(neighbors: Neighbors) -> None:
            means[neighbors.queries] = averager.average(rule, neighbors).means

        ReferenceRows(searcher, eps=self.eps, tied_rows=tied_rows).each_block(
            queries, k, rule, keep
        )
        if (is_silent := np.isnan(means).any(axis=1)).any():
            raise tally.no_votes(int(is_silent.argmax()))
        return self._like_y(means)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², the share of y's variance that the predictions explain. X=None leaves one out."""
        return float(r2_score(y, self.predict(X), sample_weight=sample_weight))
