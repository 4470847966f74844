"""Distances that SciPy or the user's own function computes."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tonari._utils.arrays import Array
from tonari.search.metrics.metric import Metric
from tonari.search.metrics.parameters import column_weights

SCIPY_BOOLEAN = ("dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
SCIPY_NUMERIC = ("braycurtis", "canberra")


def from_scipy(name: str, columns: int, *, w: Any = None) -> Metric:
    """Make a metric that `scipy.spatial.distance.cdist` computes."""
    from scipy.spatial.distance import cdist

    dtype = bool if name in SCIPY_BOOLEAN else np.float64
    options = {} if w is None else {"w": column_weights(w, columns)}

    def pairwise(queries: Array, rows: Array) -> Array:
        return np.asarray(cdist(queries.astype(dtype), rows.astype(dtype), name, **options))

    return Metric(name, pairwise=pairwise, cost=10.0)


def from_callable(function: Callable[..., float], options: Mapping[str, Any]) -> Metric:
    """Make a metric from a function of two rows, which also gets `options` as keywords."""

    def pairwise(queries: Any, rows: Any) -> Array:
        if isinstance(rows, np.ndarray):
            from scipy.spatial.distance import cdist

            bound = functools.partial(function, **options)
            return np.asarray(cdist(queries, rows.astype(np.float64), bound))
        each_row = list(rows)
        return np.array([[function(q, row, **options) for row in each_row] for q in queries], float)

    return Metric("a callable", pairwise=pairwise, is_python=True)


def from_object(metric: Any) -> Metric:
    """Make a metric from an object with `pairwise(queries, rows)`, such as a `DistanceMetric`."""

    def pairwise(queries: Any, rows: Any) -> Array:
        return np.ascontiguousarray(metric.pairwise(queries, rows), np.float64)

    return Metric(type(metric).__name__, pairwise=pairwise, is_python=True)


def from_pyfunc(_columns: int, *, func: Callable[..., float], **options: Any) -> Metric:
    """Make the metric "pyfunc", whose function comes in `metric_params`."""
    return from_callable(func, options)
