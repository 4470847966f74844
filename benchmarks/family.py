"""Times the regressor, graphs, outlier factor, imputer and radius search beside their peers.

    python -m benchmarks.family [WORK ...] [--scale FRACTION]

Every contender has one thread, and runs once after a small warm-up. Times are CPU seconds, from the
build to the answer. Each answer is checked against scikit-learn's.
"""

import argparse
import functools
import importlib.util
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import cKDTree
from sklearn import impute, neighbors
from threadpoolctl import threadpool_limits

import tonari
from benchmarks.timing import print_header, print_row
from tonari._utils.arrays import Array

WARM_UP_SCALE = 0.1  # large enough for the planner to choose as it will


class Work(NamedTuple):
    """Tonari's job and its peers', with scikit-learn's first. Those two return the same array."""

    title: str
    ours: Callable[[], Array]
    peers: dict[str, Callable[[], Any]]


def _gaussian(rows: float, columns: int, seed: int = 0) -> Array:
    return np.random.default_rng(seed).standard_normal((int(rows), columns))


def _beside_sklearn(title: str, job: Callable[..., Array], name: str) -> Work:
    theirs = getattr(neighbors, name, None) or getattr(impute, name)
    ours = functools.partial(getattr(tonari, name), n_jobs=1)
    return Work(title, lambda: job(ours), {"scikit-learn": lambda: job(theirs)})


def regressor(scale: float) -> Work:
    X, Q = _gaussian(100_000 * scale, 32), _gaussian(20_000 * scale, 32, 1)
    title = f"`KNeighborsRegressor`, {len(X):,} × 32, {len(Q):,} queries"
    return _beside_sklearn(
        title, lambda kind: kind().fit(X, X[:, 0]).predict(Q), "KNeighborsRegressor"
    )


def transformer(scale: float) -> Work:
    X = _gaussian(100_000 * scale, 32)
    title = f"`KNeighborsTransformer.fit_transform`, {len(X):,} × 32"
    return _beside_sklearn(
        title, lambda kind: kind().fit_transform(X).indices, "KNeighborsTransformer"
    )


def outlier_factor(scale: float) -> Work:
    X = _gaussian(100_000 * scale, 32)
    title = f"`LocalOutlierFactor.fit`, {len(X):,} × 32"
    return _beside_sklearn(
        title, lambda kind: kind().fit(X).negative_outlier_factor_, "LocalOutlierFactor"
    )


def imputer(scale: float) -> Work:
    X = _gaussian(30_000 * scale, 20)
    X[np.random.default_rng(1).random(X.shape) < 0.1] = np.nan
    title = f"`KNNImputer.fit_transform`, {len(X):,} × 20, 10% missing"
    return _beside_sklearn(title, lambda kind: kind().fit_transform(X), "KNNImputer")


def _faiss_range_search(X: Array, Q: Array, radius: float) -> Any:
    import faiss

    faiss.omp_set_num_threads(1)
    faiss.cvar.distance_compute_blas_threshold = 20
    index = faiss.IndexFlatL2(X.shape[1])
    index.add(X.astype(np.float32))
    return index.range_search(Q.astype(np.float32), radius**2)


def radius_search(rows: int, columns: int, queries: int, typical: int, scale: float) -> Work:
    """All rows within the radius at which the median query has `typical` neighbors."""
    X, Q = _gaussian(rows * scale, columns), _gaussian(queries * scale, columns, 1)
    radius = float(np.median(tonari.Index(X).query(Q[:200], typical)[0][:, -1]))

    def sizes(kind: Any) -> Array:
        search = kind(radius=radius, n_jobs=1).fit(X)
        return np.diff(search.radius_neighbors_graph(Q, mode="distance").indptr)

    peers: dict[str, Callable[[], Any]] = {
        "scikit-learn": lambda: sizes(neighbors.NearestNeighbors)
    }
    if columns <= 8:
        peers["SciPy `query_ball_point`"] = lambda: cKDTree(X).query_ball_point(Q, radius)
        peers["SciPy `sparse_distance_matrix`"] = lambda: cKDTree(Q).sparse_distance_matrix(
            cKDTree(X), radius, output_type="ndarray"
        )
    elif importlib.util.find_spec("faiss"):
        peers["FAISS `range_search`"] = lambda: _faiss_range_search(X, Q, radius)
    title = f"Radius, {len(X):,} × {columns}, {len(Q):,} queries, about {typical} rows each"
    return Work(title, lambda: sizes(tonari.NearestNeighbors), peers)


WORKS: dict[str, Callable[[float], Work]] = {
    "regressor": regressor,
    "transformer": transformer,
    "outlier_factor": outlier_factor,
    "imputer": imputer,
    "radius3": functools.partial(radius_search, 200_000, 3, 100_000, 30),
    "radius3_wide": functools.partial(radius_search, 200_000, 3, 20_000, 500),
    "radius8": functools.partial(radius_search, 100_000, 8, 10_000, 30),
    "radius32": functools.partial(radius_search, 100_000, 32, 10_000, 30),
    "radius256": functools.partial(radius_search, 50_000, 256, 5_000, 30),
}


def _timed(job: Callable[[], Any]) -> tuple[float, Any]:
    start = time.process_time()
    answer = job()
    return time.process_time() - start, answer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("works", nargs="*", metavar="WORK", help=", ".join(WORKS))
    parser.add_argument("--scale", type=float, default=1.0, help="of the rows and the queries")
    arguments = parser.parse_args()
    print_header("Work", "Tonari", "Fastest peer", "Ratio", "Other peers")
    for name in arguments.works or WORKS:
        WORKS[name](WARM_UP_SCALE).ours()
        work = WORKS[name](arguments.scale)
        with threadpool_limits(1):
            seconds, answer = _timed(work.ours)
            peers = {peer: _timed(job) for peer, job in work.peers.items()}
        np.testing.assert_allclose(answer, peers["scikit-learn"][1], rtol=1e-9, atol=1e-12)
        ranked = sorted((taken, peer) for peer, (taken, _) in peers.items())
        fastest, *others = (f"{peer} {taken:.3g} s" for taken, peer in ranked)
        ratio = f"**{ranked[0][0] / seconds:.1f}×**"
        print_row(work.title, f"{seconds:.3g} s", fastest, ratio, "; ".join(others))


if __name__ == "__main__":
    main()
