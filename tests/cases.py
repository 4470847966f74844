"""Every way to search, as cases for the conformance suite, and the hard data that they all meet."""

import importlib.util
import os
from dataclasses import dataclass, field

import numpy as np
import pytest
import reference

import tonari
from tonari._utils.workers import Workers
from tonari.search.algorithms.blas import Blas
from tonari.search.algorithms.float_scan import FloatScan
from tonari.search.cpu.distinct import DistinctSearch

ALL = ("naive", "brute", "projection", "kd_tree", "ball_tree", "sweep", "auto")
WITHOUT_TILE = ("naive", "brute", "kd_tree", "ball_tree", "sweep", "auto")
WITHOUT_TRIANGLE = ("naive", "brute", "projection", "kd_tree", "sweep", "auto")
WITHOUT_POINTS = ("naive", "brute", "ball_tree", "auto")


def _weights(columns):
    return np.resize([2.0, 0.0, 0.3, 11.0, 1e-3], columns)


def _inverse_covariance(columns):
    mixing = np.random.default_rng(columns).standard_normal((columns, 2 * columns + 2))
    return mixing @ mixing.T / columns


# Label: (metric, its parameters for a number of columns, the algorithms that serve it)
METRICS = {
    "euclidean": ("euclidean", None, ALL),
    "cosine": ("cosine", None, ALL),
    "inner_product": ("inner_product", None, ("naive", "brute", "auto")),
    "sqeuclidean": ("sqeuclidean", None, ALL),
    "manhattan": ("manhattan", None, ALL),
    "chebyshev": ("chebyshev", None, WITHOUT_TILE),
    "correlation": ("correlation", None, ALL),
    "p0.5": ("minkowski", lambda _: {"p": 0.5}, WITHOUT_TRIANGLE),
    "p1.5": ("minkowski", lambda _: {"p": 1.5}, ALL),
    "p5_weighted": ("minkowski", lambda d: {"p": 5, "w": _weights(d)}, ALL),
    "p1_weighted": ("minkowski", lambda d: {"p": 1, "w": _weights(d)}, ALL),
    "p2_weighted": ("minkowski", lambda d: {"p": 2, "w": _weights(d)}, ALL),
    "pinf_weighted": ("minkowski", lambda d: {"p": np.inf, "w": _weights(d)}, WITHOUT_TILE),
    "seuclidean": ("seuclidean", lambda d: {"V": _weights(d) + 1e-4}, ALL),
    "mahalanobis": ("mahalanobis", lambda d: {"VI": _inverse_covariance(d)}, ALL),
    "haversine": ("haversine", None, ALL),
    "hamming": ("hamming", None, WITHOUT_POINTS),
    "jaccard": ("jaccard", None, WITHOUT_POINTS),
    "nan_euclidean": ("nan_euclidean", None, ("naive", "brute", "auto")),
}
# These use `pow` or trigonometry, whose last bits differ between NumPy and the C library.
PLATFORM_DEPENDENT = ("p0.5", "p1.5", "p5_weighted", "haversine")


@dataclass(frozen=True)
class Case:
    label: str
    algorithm: str
    options: dict = field(default_factory=dict)

    def __str__(self):
        return "-".join([self.label, self.algorithm, *map(str, self.options.values())])

    @property
    def metric(self):
        return METRICS[self.label][0]

    def params(self, X):
        make = METRICS[self.label][1]
        return make(X.shape[1]) if make else None

    def suited(self, rows):
        """The same data, as something that the metric takes."""
        if rows is None or self.label != "haversine":
            return rows
        return np.fmod(rows[:, [0, -1]].astype(np.float64), 3).astype(rows.dtype)

    def index(self, X, **options):
        options = {"algorithm": self.algorithm, **self.options, **options}
        if inner := INNER.get(options["algorithm"]):
            options["algorithm"] = "naive"
        index = tonari.Index(X, self.metric, metric_params=self.params(X), **options)
        if inner:
            engine = index._searcher.engine()
            engine._index._part = DistinctSearch(inner(engine._rows, Workers(1)))
        return index

    def expected(self, X, Q, k):
        found = reference.nearest(X, Q, k, self.metric, self.params(X))
        if self.label not in PLATFORM_DEPENDENT:
            return found
        scanned = self.index(X, algorithm="naive").query(Q, k)
        np.testing.assert_allclose(scanned[0], found[0], rtol=1e-7, atol=1e-300)
        return scanned

    def check(self, X, Q, *ks):
        """Assert that the search gives exactly the reference's neighbors, for each k that fits."""
        X, Q = self.suited(X), self.suited(Q)
        ks = sorted({min(k, len(X) - (Q is None)) for k in ks} - {0})
        if ks:
            index, (distances, indices) = self.index(X), self.expected(X, Q, ks[-1])
            for k in ks:
                reference.assert_same(index.query(Q, k), (distances[:, :k], indices[:, :k]))

    def check_filters(self, X, Q, rng):
        """Assert the same for filters that allow from no row to all of them."""
        index, order = self.index(X), rng.permutation(len(X))
        for count in (0, 1, 6, 7, len(X) // 2, len(X) - 20, len(X) - 1, len(X)):
            mask, k = order < count, min(max(count, 1), 7)
            with pytest.raises(ValueError, match=f"where allows only {count} of"):
                index.query(Q, count + 1, where=mask)
            if count:
                distances, indices = self.expected(X[mask], Q, k)
                expected = distances, np.flatnonzero(mask)[indices]
                reference.assert_same(index.query(Q, k, where=mask), expected)


def algorithm_of(searcher):
    return searcher.engine()._index.get().algorithm


def _can_run_gpu_kernels():
    if not all(map(importlib.util.find_spec, ("torch", "triton"))):
        return False
    return IS_INTERPRETED or importlib.import_module("torch").cuda.is_available()


IS_INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
HAS_CUDA = _can_run_gpu_kernels()
needs_cuda = pytest.mark.skipif(not HAS_CUDA, reason="needs a GPU, or TRITON_INTERPRET=1")
DEVICE = "cpu" if IS_INTERPRETED else "cuda"  # where PyTorch keeps what the kernels read
CUDA_CASES = [
    Case(label, "auto", {"device": "cuda"}) for label in ("euclidean", "cosine", "inner_product")
]

CASES = [Case(label, algorithm) for label, (*_, able) in METRICS.items() for algorithm in able]
# These have no public name: `auto` and `brute` hand work to them.
INNER = {"blas": Blas, "float_scan": FloatScan}
INNER_CASES = [Case(label, "blas") for label in ("euclidean", "cosine", "manhattan")]
INNER_CASES += [Case(label, "float_scan") for label in ("euclidean", "manhattan", "mahalanobis")]
INNER_CASES += [Case(label, "float_scan") for label in ("correlation", "haversine", "p5_weighted")]
CASES += INNER_CASES
CASES += CUDA_CASES if HAS_CUDA else []
MAIN_CASES = [case for case in CASES if case.label in ("euclidean", "cosine", "manhattan")]
TILE_CASES = [
    *MAIN_CASES,
    *(c for c in CASES if c.label == "inner_product" and c.algorithm != "naive"),
]


def _one_huge_row(rng, shape):
    rows = rng.standard_normal(shape)
    rows[[3, -1]] *= 1e12
    return rows


def _far_queries(rng, shape):
    rows = rng.standard_normal(shape)
    rows[-20:] *= np.logspace(0.3, 20, 20)[:, None]
    return rows


def _last_bits(rng, shape, dtype=np.float64):
    centres = rng.standard_normal((5, shape[1])).astype(dtype)[rng.integers(5, size=shape[0])]
    return (centres + np.spacing(centres) * rng.integers(-2, 3, shape)).astype(dtype)


def _constant_columns(rng, shape):
    rows = rng.standard_normal(shape)
    rows[:, ::2] = 7.25
    return rows


def _low_rank(rng, shape):
    mixed = rng.standard_normal((shape[0], 2)) @ rng.standard_normal((2, shape[1]))
    return mixed + 1e-3 * rng.standard_normal(shape)


def _zero_rows(rng, shape):
    return rng.standard_normal(shape) * (rng.random((shape[0], 1)) < 0.8)


def _thin_shell(rng, shape):
    """The last rows sit at the centre of the others, at distances that no screen tells apart."""
    rows = rng.standard_normal(shape)
    rows *= (1 + 1e-9 * rng.random((shape[0], 1))) / np.linalg.norm(rows, axis=1, keepdims=True)
    rows[-20:] *= 1e-10
    return rows + 1


def _tight_clusters(rng, shape):
    """Each cluster is about as wide as one screen's rounding, so its margin decides."""
    cluster = rng.integers(6, size=shape[0])
    widths = np.array([1e-7, 3e-7, 1e-4, 3e-4, 1e-3, 2e-2])[cluster, None]
    return rng.standard_normal((6, shape[1]))[cluster] + widths * rng.standard_normal(shape)


def _missing_code(rng, shape):
    rows = rng.standard_normal(shape)
    rows[rng.random(shape[0]) < 0.2, 0] = -9999
    return rows


def _levels(rng, shape):
    """One column has far levels. Some of the last rows lie between them, or just beside one."""
    rows = rng.standard_normal(shape)
    rows[:, -1] += 1e9 * rng.integers(3, size=shape[0])
    rows[-12:, -1] += np.geomspace(1, 5e8, 12)
    return rows


# Each makes rows of a shape; the last 20 serve as queries.
HARD_DATA = {
    "gaussian": lambda rng, shape: rng.standard_normal(shape),
    "tiny": lambda rng, shape: rng.standard_normal(shape) * 1e-30,
    "huge": lambda rng, shape: rng.standard_normal(shape) * 1e30,
    "huge_float32": lambda rng, shape: (rng.standard_normal(shape) * 1e30).astype(np.float32),
    "offset": lambda rng, shape: rng.standard_normal(shape) + 1e9,
    "column_scales": lambda rng, shape: rng.standard_normal(shape) * np.logspace(-9, 9, shape[1]),
    "row_scales": lambda rng, shape: (
        rng.standard_normal(shape) * 10 ** rng.uniform(-30, 30, (shape[0], 1))
    ),
    "few_values": lambda rng, shape: rng.integers(3, size=shape),
    "all_equal": lambda _rng, shape: np.full(shape, 0.1),
    "heavy_tails": lambda rng, shape: rng.standard_cauchy(shape),
    "one_huge_row": _one_huge_row,
    "far_queries": _far_queries,
    "last_bits": _last_bits,
    "last_bits_float32": lambda rng, shape: _last_bits(rng, shape, np.float32),
    "constant_columns": _constant_columns,
    "low_rank": _low_rank,
    "zero_rows": _zero_rows,
    "thin_shell": _thin_shell,
    "tight_clusters": _tight_clusters,
    "missing_code": _missing_code,
    "levels": _levels,
}
