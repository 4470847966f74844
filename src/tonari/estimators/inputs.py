"""Takes an estimator's X in all the forms that scikit-learn does, and as a tensor."""

from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from tonari._utils.arrays import Table
from tonari._utils.tensors import is_tensor
from tonari.search import searcher


def as_table(estimator: Any, X: Any, *, reset: bool) -> Table:
    """Check X's columns against the estimator's or, with `reset`, record them.

    Values are checked later, by the searcher, which can name the row and column.
    """
    if is_tensor(X):
        X = searcher.as_table(X, "X", estimator.device)
    is_ready = (
        is_tensor(X)
        or isinstance(X, np.ma.MaskedArray)
        or (type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind in "biuf")
    )
    is_unnamed_query = not (reset or hasattr(estimator, "feature_names_in_"))
    if is_ready and is_unnamed_query and X.shape[1:] == (estimator.n_features_in_,):
        # The checks below would take longer than a small search.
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
