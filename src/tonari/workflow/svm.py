"""scikit-learn's support vector machines on the same features and split, for comparison."""

import time
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize
from sklearn.svm import SVC, LinearSVC

from tonari._utils.arrays import Array, Table
from tonari.model.deciding import weights_by_index
from tonari.workflow.training import Training

MAX_RBF_ROWS = 10_000  # its training time grows faster than the square


def _conditioned(X: Table, Q: Table, metric: str) -> tuple[Table, Table]:
    """Centre the rows and scale all columns alike: the same geometry, at a size that suits C=1."""
    X, Q = (table.astype(np.float64) for table in (X, Q))
    if metric == "cosine":
        X, Q = normalize(X, copy=False), normalize(Q, copy=False)
    if scipy.sparse.issparse(X):
        squares = X.data @ X.data
    else:
        centre = X.mean(axis=0)
        X -= centre
        Q -= centre
        squares = np.einsum("ij,ij->", X, X)
    factor = np.sqrt(squares / X.shape[0] / min(X.shape[1], 10)) or 1.0
    X /= factor
    Q /= factor
    return X, Q


def _rbf_rows(class_indices: Array, seed: int) -> Array:
    """A random sample, with at least one row of each class."""
    order = np.random.default_rng(seed).permutation(len(class_indices))
    is_first = np.zeros(len(order), bool)
    is_first[np.unique(class_indices[order], return_index=True)[1]] = True
    return np.sort(order[np.argsort(~is_first, kind="stable")[:MAX_RBF_ROWS]])


def compare(training: Training, queries: Table, truth: Array) -> Iterator[dict[str, Any]]:
    options, class_indices = training.tuned.options, training.class_indices
    X, Q = _conditioned(training.tuned.features, queries, options.metric)
    weights, few = (
        weights_by_index(options, training.classes),
        _rbf_rows(class_indices, options.seed),
    )
    machines = {
        "linear SVM": (LinearSVC(class_weight=weights, random_state=0), X, class_indices),
        "RBF SVM": (SVC(class_weight=weights), X[few], class_indices[few]),
    }
    for name, (machine, rows, labels) in machines.items():
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            machine.fit(rows, labels)
        start = time.perf_counter()
        predicted = machine.predict(Q)
        yield {
            "model": name,
            "n_train": len(labels),
            "accuracy": float(np.mean(predicted == truth)),
            "seconds_per_prediction": (time.perf_counter() - start) / len(truth),
        }
