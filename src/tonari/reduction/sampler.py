"""The base class of the samplers: imbalanced-learn's interface, and the checks of X and y."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse
from sklearn.utils.validation import validate_data

from tonari._utils.arrays import Array
from tonari._utils.torch_input import on_host
from tonari.estimators.lifecycle import Estimator
from tonari.reduction.subsets import TrainingRows
from tonari.voting import labels

MAX_LISTED = 5  # items named in a warning
_ARROW_TABLES = pa.Table, pa.RecordBatch


class Sampler(Estimator):
    """Chooses rows to keep. It has no `transform`, so pipelines apply it only while fitting."""

    metric: Any
    p: float
    metric_params: dict[str, Any] | None
    algorithm: str
    n_jobs: int | None
    device: str
    sample_indices_: Array

    def fit(self, X: Any, y: Any) -> Self:
        """Choose the rows to keep, and set `sample_indices_` and the other attributes.

        Parameters
        ----------
        X : array, data frame, PyTorch tensor or SciPy sparse matrix of shape (rows, columns)
        y : array-like of shape (rows,)
            The labels.

        Returns
        -------
        self
        """
        self._fit(X, y)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Choose the rows to keep, and return them.

        Parameters
        ----------
        X : array, data frame, PyTorch tensor or SciPy sparse matrix of shape (rows, columns)
        y : array-like of shape (rows,)
            The labels.

        Returns
        -------
        X, y : of shapes (kept, columns) and (kept,)
            The kept rows, in their original order and of the type given; a DataFrame or Series
            keeps its index. Precomputed distances lose the dropped rows' columns too.
        """
        self._fit(X, y)
        kept = self.sample_indices_
        X = _take_rows(X, kept)
        if self.metric == "precomputed":
            X = _take_columns(X, kept)
        return X, _take_rows(y, kept)

    def _check_options(self) -> None:
        raise NotImplementedError

    def _choose(self, training: TrainingRows, classes: Array, names: Array) -> str | None:
        """Set the fitted attributes, and return a warning if one is due. `names[classes]` is y."""
        raise NotImplementedError

    def _fit(self, X: Any, y: Any) -> None:
        self._check_options()
        with self._unchanged_on_failure():
            training = self._training_rows(X)
            names, classes = _encode(y, training.count)
            warning = self._choose(training, classes, names)
        if warning:
            warnings.warn(warning, UserWarning, stacklevel=3)

    def _training_rows(self, X: Any) -> TrainingRows:
        """Check the shape and names of X. The searcher checks its values, by row and column."""
        table = validate_data(
            self,
            on_host(X),
            skip_check_array=isinstance(X, np.ma.MaskedArray),
            accept_sparse=True,
            ensure_all_finite=False,
        )
        options = "metric", "p", "metric_params", "algorithm", "n_jobs", "device"
        return TrainingRows(table, **{name: getattr(self, name) for name in options})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "sampler"
        tags.target_tags.required = tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.allow_nan = self.metric == "nan_euclidean"
        return tags


def _encode(y: Any, rows: int) -> tuple[Array, Array]:
    if y is None:
        raise ValueError("A sampler requires y to be passed, but the target y is None.")
    column = labels.as_label_array(y, rows)
    if column.ndim != 1:
        raise ValueError(
            f"y has shape {column.shape}, but a sampler needs one label a row. Pass one column "
            "or, if y is one-hot, y.argmax(axis=1)."
        )
    return labels.encode(column)


def _take_rows(data: Any, rows: Array) -> Any:
    """Select rows by position, into the same kind of container where that can be done."""
    if scipy.sparse.issparse(data):
        return (data if data.format == "csc" else data.tocsr())[rows]
    if isinstance(data, list | tuple):
        return [data[row] for row in rows]
    if isinstance(data, (pd.DataFrame, pd.Series, *_ARROW_TABLES, pa.Array, pa.ChunkedArray)):
        return data.take(rows)
    is_like_array = hasattr(data, "shape") and hasattr(data, "__getitem__")
    return (data if is_like_array else np.asarray(data))[rows]


def _take_columns(table: Any, columns: Array) -> Any:
    if isinstance(table, pd.DataFrame):
        return table.take(columns, axis=1)
    if isinstance(table, _ARROW_TABLES):
        return table.select(columns.tolist())
    return (np.asarray(table) if isinstance(table, list) else table)[:, columns]


def listed(items: Array) -> str:
    """Join the first few items, for a message."""
    return ", ".join(map(repr, items[:MAX_LISTED].tolist())) + ", …" * (len(items) > MAX_LISTED)
