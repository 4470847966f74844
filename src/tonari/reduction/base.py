"""What the samplers share: imbalanced-learn's interface, and the checks of X and y."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import validate_data

from tonari._utils.arrays import Array
from tonari._utils.tensors import is_tensor, on_host
from tonari.estimators.lifecycle import Estimator
from tonari.reduction.subsets import TrainingRows
from tonari.voting import labels

SHOWN = 5  # items named in a warning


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
        """Choose the rows, and set `sample_indices_` and the other attributes."""
        self._fit(X, y)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Choose rows of X, (rows, columns), by their labels y, (rows,).

        Returns
        -------
        X, y
            The kept rows, in their original order and of the type given; a DataFrame or Series
            keeps its index. Precomputed distances lose the dropped rows' columns too.
        """
        self._fit(X, y)
        kept = self.sample_indices_
        X = _take(X, kept)
        if self.metric == "precomputed":
            X = _safe_indexing(np.asarray(X) if isinstance(X, list) else X, kept, axis=1)
        return X, _take(y, kept)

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
        """Values are checked by the searcher, which can name the row and column."""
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


def _take(data: Any, rows: Array) -> Any:
    if scipy.sparse.issparse(data):
        return (data if data.format == "csc" else data.tocsr())[rows]
    if is_tensor(data) or isinstance(data, pd.Index):
        return data[rows]
    if not hasattr(data, "__getitem__") or isinstance(data, range):
        data = np.asarray(data)
    return _safe_indexing(data, rows)


def listed(items: Array) -> str:
    """The first few items, for a message."""
    return ", ".join(map(repr, items[:SHOWN].tolist())) + ", …" * (len(items) > SHOWN)
