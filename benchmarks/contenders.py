"""Tonari and its peers behind one interface, each used as its own docs advise."""

import functools
import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from benchmarks.workloads import ONE_BY_ONE, Workload
from tonari._utils.arrays import Array


class Voter:
    """Makes a classifier of a library that only searches, with a quick vote in NumPy."""

    def __init__(self, build: Callable[[Array], Callable[[Array, int], Any]], k: int) -> None:
        self._build, self._k = build, k

    def fit(self, X: Array, y: Array) -> "Voter":
        self._X, self._y, self._classes = X, y, int(y.max()) + 1
        self._search = self._build(X)
        return self

    def kneighbors(self, _own_rows: None) -> Any:
        return self._search(self._X, self._k + 1)

    def predict(self, Q: Array) -> Array:
        labels = self._y[self._search(Q, self._k)[1].reshape(len(Q), -1)]
        cells = labels + self._classes * np.arange(len(Q))[:, None]
        votes = np.bincount(cells.ravel(), minlength=len(Q) * self._classes)
        return votes.reshape(len(Q), -1).argmax(axis=1)


def _estimator(module: str, workload: Workload, **options: Any) -> Any:
    kind = importlib.import_module(module).KNeighborsClassifier
    return kind(workload.k, metric=workload.metric, n_jobs=-1, **options)


def _faiss(workload: Workload, layout: str = "Flat") -> Voter:
    import faiss

    faiss.cvar.distance_compute_blas_threshold = 20
    metric = {
        "euclidean": faiss.METRIC_L2,
        "cosine": faiss.METRIC_INNER_PRODUCT,
        "inner_product": faiss.METRIC_INNER_PRODUCT,
        "manhattan": faiss.METRIC_L1,
    }[workload.metric]

    def prepared(rows: Array) -> Array:
        if workload.metric != "cosine":
            return np.ascontiguousarray(rows, np.float32)
        unit = np.array(rows, np.float32)
        faiss.normalize_L2(unit)
        return unit

    def build(X: Array) -> Callable[[Array, int], Any]:
        X = prepared(X)
        index = faiss.index_factory(X.shape[1], layout.format(columns=X.shape[1]), metric)
        index.train(X)
        index.add(X)
        return lambda Q, k: index.search(prepared(Q), k)

    return Voter(build, workload.k)


def _pykdtree(workload: Workload) -> Voter:
    from pykdtree.kdtree import KDTree

    return Voter(lambda X: KDTree(X).query, workload.k)


def _is_dense(_workload: Workload, X: Any) -> bool:
    return not scipy.sparse.issparse(X)


def _is_a_distance(workload: Workload, _X: Any) -> bool:
    return workload.metric != "inner_product"


def _suits_a_tree(workload: Workload, X: Any) -> bool:
    return workload.metric == "euclidean" and (X.shape[1] <= 16 or workload.has_structure)


@dataclass(frozen=True)
class Contender:
    package: str
    make: Callable[[Workload], Any]
    applies: Callable[[Workload, Any], bool] = lambda _workload, _X: True


CONTENDERS = {
    "Tonari": Contender("tonari", functools.partial(_estimator, "tonari")),
    "scikit-learn": Contender(
        "sklearn", functools.partial(_estimator, "sklearn.neighbors"), _is_a_distance
    ),
    "intelex brute": Contender(
        "sklearnex",
        functools.partial(_estimator, "sklearnex.neighbors", algorithm="brute"),
        lambda workload, X: _is_dense(workload, X) and _is_a_distance(workload, X),
    ),
    "intelex kd-tree": Contender(
        "sklearnex",
        functools.partial(_estimator, "sklearnex.neighbors", algorithm="kd_tree"),
        _suits_a_tree,
    ),
    "FAISS flat": Contender("faiss", _faiss, _is_dense),
    "FAISS Panorama": Contender(
        "faiss",
        functools.partial(_faiss, layout="PCA{columns},FlatL2Panorama8_512"),
        lambda workload, _X: workload.mode == ONE_BY_ONE and workload.metric == "euclidean",
    ),
    "pykdtree": Contender("pykdtree", _pykdtree, _suits_a_tree),
}
