"""Fills in missing values from the nearest rows that have them."""

import functools
import numbers
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from tonari._utils import checks
from tonari._utils.arrays import Array
from tonari._utils.torch_input import on_host
from tonari._utils.workers import spans
from tonari.estimators.donors import find_donors
from tonari.estimators.lifecycle import Estimator
from tonari.search.searcher import Searcher
from tonari.voting.averager import Averager
from tonari.voting.neighbors import Neighbors
from tonari.voting.rule import DEFAULT_TEMPERATURE, Rule, Weighting

MAX_BATCH_NEIGHBORS = 1 << 21


def _call_with_missing(metric: Callable[..., float], marker: Any, a: Array, b: Array) -> float:
    """Call a user's metric on two rows from `KNNImputer._searched`."""
    rows = (np.where(row[len(row) // 2 :], marker, row[: len(row) // 2]) for row in (a, b))
    return metric(*rows, missing_values=marker)


class KNNImputer(OneToOneFeatureMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    """Fills in each missing value with the mean of the k nearest training rows that have it.

    It stands in for scikit-learn's class of the same name. Where no such row has a vote, as when
    none shares a column with the query, the column's mean is used.

    Parameters
    ----------
    missing_values : float, None or pandas.NA
        What marks a missing value.
    n_neighbors, weights, temperature
        As for `KNeighborsClassifier`.
    metric : "nan_euclidean" or callable
        A callable gets two rows, and the keyword `missing_values`.
    copy : bool
        Accepted and ignored: X is never changed.
    add_indicator : bool
        Append a missing indicator for each column that had a missing value in `fit`.
    keep_empty_features : bool
        A column that had no value in `fit` is dropped or, with this, kept and set to 0.
    n_jobs : int, optional
        Threads. None means every core that the process may use.

    Attributes
    ----------
    indicator_ : scikit-learn's MissingIndicator, or None without `add_indicator`
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> from numpy import nan
    >>> from tonari import KNNImputer
    >>> KNNImputer(n_neighbors=2).fit_transform([[1, 10], [2, nan], [3, 20], [9, 90]])[1]
    array([ 2., 15.])
    """

    def __init__(
        self,
        *,
        missing_values: Any = np.nan,
        n_neighbors: int = 5,
        weights: Weighting = "uniform",
        metric: str | Callable[..., float] = "nan_euclidean",
        copy: bool = True,
        add_indicator: bool = False,
        keep_empty_features: bool = False,
        temperature: float = DEFAULT_TEMPERATURE,
        n_jobs: int | None = None,
    ) -> None:
        self.missing_values, self.metric, self.copy = missing_values, metric, copy
        self.n_neighbors, self.weights, self.temperature = n_neighbors, weights, temperature
        self.add_indicator, self.keep_empty_features = add_indicator, keep_empty_features
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Keep a copy of X, (rows, columns). y is ignored."""
        checks.check_count("n_neighbors", self.n_neighbors)
        for name in ("add_indicator", "keep_empty_features"):
            checks.check_flag(name, getattr(self, name))
        if not callable(self.metric):
            checks.check_choice("metric", self.metric, ["nan_euclidean"])
        Rule.of(self)
        with self._unchanged_on_failure():
            self._fit_X = self._with_nan(X, reset=True)
            self._searchers: dict[Any, Searcher] = {}
            missing_counts = np.isnan(self._fit_X).sum(axis=0)
            self._has_missing = missing_counts > 0
            self._has_values = missing_counts < len(self._fit_X)
            self._search_among(None)  # it refuses values whose distances could overflow
        return self

    def transform(self, X: Any) -> Array:
        """A copy of X, (queries, columns), with its missing values filled in."""
        check_is_fitted(self)
        values = self._with_nan(X, reset=False)
        is_missing, k = np.isnan(values), checks.check_count("n_neighbors", self.n_neighbors)
        incomplete = np.flatnonzero((is_missing & self._has_values).any(axis=1))
        for span in spans(len(incomplete), max(1, MAX_BATCH_NEIGHBORS // k)):
            values[incomplete[span]] = self._filled(values[incomplete[span]], incomplete[span], k)
        values[:, ~self._has_values] = 0
        kept = values if self.keep_empty_features else values[:, self._has_values]
        return np.hstack([kept, is_missing[:, self._has_missing]]) if self.add_indicator else kept

    def _filled(self, values: Array, row_numbers: Array, k: int) -> Array:
        rule, filled, rows = Rule.of(self), values.copy(), self._fit_X
        is_present, is_wanted = ~np.isnan(rows), np.isnan(values) & self._has_values
        queries = self._searched(values)
        for column, asking, donors in find_donors(
            self._search_among, is_present, queries, is_wanted, k
        ):
            known, means = rows[:, column].astype(np.float64), np.full(len(asking), np.nan)
            averager = Averager(np.nan_to_num(known)[:, None])
            for some, distances, indices in donors.by_size():
                if indices.size:
                    neighbors = Neighbors(row_numbers[asking[some]], distances, indices)
                    means[some] = averager.average(rule, neighbors).means[:, 0]
            filled[asking, column] = np.where(np.isnan(means), np.nanmean(known), means)
        return filled

    def _marker(self) -> float:
        """`missing_values` as a number. None and pandas' NA are NaN once X is floats."""
        marker = self.missing_values
        if isinstance(marker, str):
            raise ValueError(f"missing_values is {marker!r}; use a number, NaN, None or pandas.NA.")
        return float(marker) if isinstance(marker, numbers.Real) else np.nan

    def _with_nan(self, X: Any, *, reset: bool) -> Array:
        """A checked copy of X as floats, with NaN for each missing value."""
        marker = self._marker()
        values: Array = validate_data(
            self,
            on_host(X),
            reset=reset,
            dtype=(np.float64, np.float32, np.float16),
            order="C",
            copy=True,
            ensure_all_finite="allow-nan" if np.isnan(marker) else True,
        )
        values[values == marker] = np.nan
        return values

    def _searched(self, values: Array) -> Array:
        """Rows as the searchers take them. For a callable, missing indicators stand in for NaN."""
        if callable(self.metric):
            return np.hstack([np.nan_to_num(values), np.isnan(values)])
        return values

    def _search_among(self, rows: Array | None) -> Searcher:
        metric = self.metric
        if callable(metric):
            metric = functools.partial(_call_with_missing, metric, self._marker())
        if rows is not None:
            return Searcher(self._searched(self._fit_X[rows]), metric, n_jobs=self.n_jobs)
        searcher: Searcher | None = vars(self).get("_searchers", {}).get(self.metric)
        if searcher is None:
            searcher = Searcher(self._searched(self._fit_X), metric, n_jobs=self.n_jobs)
            self._searchers = {self.metric: searcher}
        searcher.n_jobs = self.n_jobs
        return searcher

    @property
    def indicator_(self) -> Any:
        """What gives the missing indicators. It is made on request, to keep pickles plain."""
        from sklearn.impute import MissingIndicator

        example = np.where(self._has_missing, np.nan, 0)[None]
        indicator = MissingIndicator(error_on_new=False).fit(example)
        return indicator.set_params(missing_values=self._marker()) if self.add_indicator else None

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the columns that are kept, and then those of the missing indicators."""
        names = super().get_feature_names_out(input_features)
        kept = names if self.keep_empty_features else names[self._has_values]
        indicated = names[self._has_missing] if self.add_indicator else []
        return np.array([*kept, *(f"missingindicator_{name}" for name in indicated)], object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fit_X")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        marker = self.missing_values
        tags.input_tags.allow_nan = not isinstance(marker, numbers.Real) or marker != marker
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
