"""The local outlier factor of Breunig, Kriegel, Ng and Sander."""

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from tonari._utils import checks
from tonari._utils.arrays import Array
from tonari.estimators.base import NeighborsBase
from tonari.estimators.inputs import as_table
from tonari.search.engine import SearchResult

# These three are scikit-learn's, so that the scores are too, and we warn wherever it does.
AUTO_OFFSET = -1.5
MIN_REACH = 1e-10  # added to each mean reach, which is 0 among duplicates
MAX_SOUND_FACTOR = 1e7


def _needs_novelty(method: str, wanted: bool) -> Any:
    """Make a method exist only under one value of `novelty`, as pipelines expect."""

    def check(estimator: "LocalOutlierFactor") -> bool:
        if bool(estimator.novelty) != wanted:
            raise AttributeError(
                f"{method} is not available when novelty={estimator.novelty}. With novelty=False, "
                "fit_predict judges the training rows; with True, the other methods judge new rows."
            )
        return True

    return available_if(check)


class LocalOutlierFactor(OutlierMixin, NeighborsBase):  # type: ignore[misc]
    """Finds outliers: rows that lie in a sparser region than their neighbors do.

    It stands in for scikit-learn's class of the same name. A row's factor is its neighbors' mean
    density over its own: about 1 inside a cluster, and larger outside.

    Parameters
    ----------
    n_neighbors : int
        With fewer rows than this, all the others are used.
    algorithm, leaf_size, metric, p, metric_params, n_jobs, eps, device
        As for `NearestNeighbors`.
    contamination : float or "auto"
        The fraction of the training rows to call outliers, up to 0.5. With "auto", they are those
        whose factor is above 1.5.
    novelty : bool
        False gives `fit_predict`, for the training rows. True gives `predict`,
        `decision_function` and `score_samples`, for new ones.

    Attributes
    ----------
    negative_outlier_factor_ : float64 array of shape (rows,)
        Minus each training row's factor.
    offset_ : float
        Scores below it mean outliers.
    n_neighbors_ : int
        The number in use.
    algorithm_, effective_metric_, effective_metric_params_, n_features_in_, n_samples_fit_

    Examples
    --------
    >>> from tonari import LocalOutlierFactor
    >>> LocalOutlierFactor(2).fit_predict([[0], [1], [2], [3], [50]]).tolist()
    [1, 1, 1, 1, -1]
    """

    def __init__(
        self,
        n_neighbors: int = 20,
        *,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str | Callable[..., float] = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        contamination: float | str = "auto",
        novelty: bool = False,
        n_jobs: int | None = None,
        eps: float = 0.0,
        device: str = "cpu",
    ) -> None:
        self.n_neighbors, self.eps = n_neighbors, eps
        self.contamination, self.novelty = contamination, novelty
        self._set_search(algorithm, leaf_size, metric, p, metric_params, n_jobs, device)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Keep a copy of X, (rows, columns), and score each row among the others. y is ignored."""
        k, share = checks.check_count("n_neighbors", self.n_neighbors), self._checked_share()
        checks.check_flag("novelty", self.novelty)
        checks.check_true_distance(self.metric, "The outlier factor")
        with self._unchanged_on_failure():
            self._fit_rows(as_table(self, X, reset=True))
            if k > self.n_samples_fit_:
                warnings.warn(
                    f"n_neighbors is {k}, but X has only {self.n_samples_fit_} rows, so "
                    "n_neighbors will be set to (n_samples - 1).",
                    stacklevel=2,
                )
            self.n_neighbors_ = max(1, min(k, self.n_samples_fit_ - 1))
            distances, indices = self.kneighbors(None, self.n_neighbors_)
            self._kth_distances = distances[:, -1].copy()
            self._densities = self._densities_of(distances, indices)
            scores = self.negative_outlier_factor_ = self._scores(self._densities, indices)
            self.offset_ = AUTO_OFFSET if share is None else np.percentile(scores, 100 * share)
        # Such a row's density is all but infinite. New rows may come near it, if no old one does.
        is_piled = self._kth_distances <= 0
        misleads = is_piled.any() if self.novelty else is_piled[indices[~is_piled]].any()
        if misleads or scores.min() < -MAX_SOUND_FACTOR:
            warnings.warn(
                "Duplicate values are leading to incorrect results: some row has n_neighbors "
                "duplicates or more, beside which any other is an outlier. Drop the duplicates, "
                "or use more neighbors.",
                stacklevel=2,
            )
        return self

    def _checked_share(self) -> float | None:
        share = self.contamination
        if isinstance(share, str) and share == "auto":
            return None
        if not (isinstance(share, float | np.floating) and 0 < share <= 0.5):
            raise ValueError(f"contamination is {share!r}; use 'auto', or above 0 and up to 0.5.")
        return float(share)

    def _densities_of(self, distances: Array, indices: Array) -> Array:
        """1 / the mean reach. A row's reach to a neighbor is at least that one's k-th distance."""
        if np.isnan(distances[:, -1]).any():
            raise ValueError(
                f"A row of X has a defined distance to fewer than {self.n_neighbors_} training "
                "rows, so it has no density. Drop rows that are nearly all missing values."
            )
        reaches = np.maximum(distances, self._kth_distances[indices])
        return np.asarray(1 / (reaches.mean(axis=1) + MIN_REACH))

    def _scores(self, densities: Array, indices: Array) -> Array:
        return np.asarray(-self._densities[indices].mean(axis=1) / densities)

    def _verdicts(self, scores: Array) -> Array:
        return np.where(scores < self.offset_, -1, 1)

    @_needs_novelty("fit_predict", False)  # type: ignore[untyped-decorator]
    def fit_predict(self, X: Any, y: Any = None) -> Array:
        """Fit, and return -1 for each row of X that is an outlier and 1 for the rest."""
        return self._verdicts(self.fit(X).negative_outlier_factor_)

    @_needs_novelty("predict", True)  # type: ignore[untyped-decorator]
    def predict(self, X: Any = None) -> Array:
        """-1 for each row of X that is an outlier, and 1 for the rest. None: the training rows."""
        return self._verdicts(self.score_samples(X))

    @_needs_novelty("decision_function", True)  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Array:
        """`score_samples` less `offset_`, so that outliers are negative."""
        return np.asarray(self.score_samples(X) - self.offset_)

    @_needs_novelty("score_samples", True)  # type: ignore[untyped-decorator]
    def score_samples(self, X: Any) -> Array:
        """Minus the outlier factor of each row of X, (queries, columns)."""
        if X is None:
            check_is_fitted(self)
            return self.negative_outlier_factor_.copy()
        searcher, queries = self._queries(X)
        scores = np.empty(searcher.count(queries))

        def keep(positions: Array, found: SearchResult) -> None:
            densities = self._densities_of(found.distances, found.indices)
            scores[positions] = self._scores(densities, found.indices)

        searcher.each_block(queries, self.n_neighbors_, self.eps, keep)
        return scores
