"""Takes the metrics and algorithms that scikit-learn's estimators do, beyond those of `Index`."""

import functools
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.metrics import DistanceMetric

from tonari._utils.arrays import Table
from tonari.search import metrics
from tonari.search.searcher import Searcher

TREES = ("kd_tree", "ball_tree")
WITHOUT_PARAMETERS = ("euclidean", "manhattan", "chebyshev", "haversine", "hamming")


@functools.cache
def _names_by_type() -> dict[type, str]:
    return {
        type(DistanceMetric.get_metric(name, dtype)): name
        for name in WITHOUT_PARAMETERS
        for dtype in (np.float64, np.float32)
    }


def new_searcher(table: Table, metric: Any, p: Any, parameters: Any, **options: Any) -> Searcher:
    """Build a searcher. Where only scikit-learn's trees could serve, it uses brute force."""
    if isinstance(metric, DistanceMetric):
        # The others do not show their parameters, so they compute the distances themselves.
        metric = _names_by_type().get(type(metric), metric)
    if isinstance(algorithm := options.get("algorithm"), str) and algorithm in TREES:
        is_delegated = metrics.resolve(metric, p, parameters, table.shape[1]).pairwise is not None
        is_taken = algorithm == "ball_tree" or isinstance(metric, DistanceMetric)
        if scipy.sparse.issparse(table) or (is_delegated and is_taken):
            options["algorithm"] = "brute"
    return Searcher(table, metric, p, parameters, **options)
