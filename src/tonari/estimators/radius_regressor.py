"""The regressor that averages all the rows within a radius."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from tonari._utils.arrays import Array
from tonari.estimators.radius_base import RadiusNeighborsBase
from tonari.estimators.supervised import RegressorBase
from tonari.voting.neighbors import Neighbors
from tonari.voting.rule import DEFAULT_TEMPERATURE, Rule, Weighting


class RadiusNeighborsRegressor(RegressorBase, RadiusNeighborsBase):
    """Predicts a number for each query, as the weighted mean of the training rows within a radius.

    It stands in for scikit-learn's class of the same name.

    Parameters
    ----------
    radius, weights, temperature
        As for `RadiusNeighborsClassifier`.
    algorithm, leaf_size, p, metric, metric_params, n_jobs, device
        As for `NearestNeighbors`.

    Attributes
    ----------
    algorithm_, effective_metric_, effective_metric_params_, n_features_in_, n_samples_fit_

    Examples
    --------
    >>> from tonari import RadiusNeighborsRegressor
    >>> RadiusNeighborsRegressor(2).fit([[0], [1], [9]], [10, 20, 90]).predict([[0.4], [8]])
    array([15., 90.])
    """

    def __init__(
        self,
        radius: float = 1.0,
        *,
        weights: Weighting = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float = 2,
        metric: str | Callable[..., float] = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        temperature: float = DEFAULT_TEMPERATURE,
        device: str = "cpu",
    ) -> None:
        self.radius, self.weights, self.temperature = radius, weights, temperature
        self._set_search(algorithm, leaf_size, metric, p, metric_params, n_jobs, device)

    def predict(self, X: Any) -> Array:
        """The mean for each row of X, (queries, columns); NaN, with a warning, if it has no votes.

        X=None predicts each training row from the others.
        """
        (searcher, queries), rule = self._queries(X), Rule.of(self)
        averager = self._fitted_averager()
        means = np.full((searcher.count(queries), averager.targets.shape[1]), np.nan)

        def keep(neighbors: Neighbors) -> None:
            means[neighbors.queries] = averager.average(rule, neighbors).means

        self._each_group(searcher, queries, rule, keep)
        if count := int(np.isnan(means[:, 0]).sum()):
            warnings.warn(
                f"One or more samples have no neighbors with a vote within radius={self.radius}, "
                f"so {count:,} of the {len(means):,} predictions are NaN. Use a larger radius.",
                stacklevel=2,
            )
        return self._like_y(means)
