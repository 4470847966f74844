"""Takes an estimator's X in all the forms that scikit-learn does, and as a tensor."""

from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from tonari._utils.arrays import Table
from tonari._utils.torch_input import is_tensor
from tonari.estimators.search_options import new_searcher
from tonari.search import searcher

CHECKED_NEIGHBORS = 16


def as_table(estimator: Any, X: Any, *, reset: bool) -> Table:
    """Check X's columns against the estimator's or, with `reset`, record them.

    Values are checked later, by the searcher, which can name the row and column.
    """
    if reset and (hasattr(X, "n_samples_fit_") or hasattr(X, "query_radius")):
        return _table_inside(estimator, X)
    if is_tensor(X):
        X = searcher.as_table(X, "X", estimator.device)
    is_ready = (
        is_tensor(X)
        or isinstance(X, np.ma.MaskedArray)
        or (type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind in "biuf")
    )
    # With no names on either side, the checks below would take longer than a small search.
    if is_ready and X.ndim == 2 and not hasattr(estimator, "feature_names_in_"):
        if reset:
            estimator.n_features_in_ = X.shape[1]
        if X.shape[1] == estimator.n_features_in_:
            return searcher.as_table(X, "X", estimator.device)
    for name, dtype in X.dtypes.items() if hasattr(X, "iloc") and X.ndim == 2 else ():
        if dtype.kind in "mM":
            raise ValueError(f"Column {name!r} of X holds times; convert them to numbers.")
    table = validate_data(
        estimator,
        X,
        reset=reset,
        skip_check_array=is_ready,
        accept_sparse=True,
        ensure_all_finite=False,
    )
    return searcher.as_table(table, "X", estimator.device)


def _table_inside(estimator: Any, holder: Any) -> Table:
    """The rows of one of Tonari's fitted estimators, or of one of scikit-learn's trees."""
    if hasattr(holder, "training_rows"):
        names = getattr(holder, "feature_names_in_", None)
        table = as_table(estimator, holder.training_rows(), reset=True)
        if names is not None:
            estimator.feature_names_in_ = names.copy()
        return table
    if not hasattr(holder, "query_radius"):
        raise ValueError(
            f"X is a fitted {type(holder).__name__} that keeps its rows private. Pass the rows, or "
            "Tonari's estimator of that name."
        )
    rows = as_table(estimator, np.asarray(holder.data), reset=True)
    # A tree does not show its metric, so a few of its distances are compared with the estimator's.
    theirs, near = holder.query(rows[:1], min(CHECKED_NEIGHBORS, len(rows)))
    search = new_searcher(rows[near[0]], estimator.metric, estimator.p, estimator.metric_params)
    if not np.allclose(search.nearest(rows[:1], near.size).distances, theirs, atol=0):
        raise ValueError(
            f"X is a {type(holder).__name__} whose distances are not those of "
            f"metric={estimator.metric!r}. Give the estimator the tree's metric."
        )
    return rows
