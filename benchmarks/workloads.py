"""The work that the search benchmarks time. Rows are float32 and k is 10 unless stated."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from benchmarks import data, ugly_tables

Problem = tuple[Any, Any, Any]  # X, y, queries

BATCH, ONE_BY_ONE, OWN_ROWS = "batch", "one by one", "own rows"


@dataclass(frozen=True)
class Workload:
    title: str
    load: Callable[[], Problem]
    k: int = 10
    metric: str = "euclidean"
    has_structure: bool = False  # kd-trees have a chance, despite many columns
    mode: str = BATCH  # fit and predict; or the time per call after fitting; or `kneighbors(None)`


def gaussian(rows: int, columns: int, queries: int, dtype: str = "float32") -> Problem:
    rng = np.random.default_rng(0)
    X, Q = (rng.standard_normal((count, columns), dtype) for count in (rows, queries))
    return X, rng.integers(10, size=rows), Q


def correlated(rows: int, columns: int, queries: int, decay: float) -> Problem:
    """Gaussian rows whose variance along the i-th principal axis is 1 / i to the power `decay`."""
    X, y, Q = gaussian(rows, columns, queries)
    axes = np.linalg.qr(np.random.default_rng(1).standard_normal((columns, columns)))[0]
    mixing = (axes / np.arange(1, columns + 1)[:, None] ** (decay / 2)).astype(np.float32)
    return X @ mixing, y, Q @ mixing


def fashion(queries: int = 10_000, dtype: str = "float32") -> Problem:
    X, y, Q, _ = data.fashion_mnist()
    return X.astype(dtype), y, Q[:queries].astype(dtype)


def fashion_fractions() -> Problem:
    X, y, Q = fashion()
    return X / 255, y, Q / 255


def clinc(queries: int = 5500) -> Problem:
    X, y, Q, _ = data.clinc150()
    return (
        X.astype(np.float32),
        np.unique(y, return_inverse=True)[1],
        Q[:queries].astype(np.float32),
    )


def clinc_of_any_length() -> Problem:
    (X, y, Q), rng = clinc(), np.random.default_rng(0)
    X, Q = (rows * rng.lognormal(0, 0.25, (len(rows), 1)).astype(np.float32) for rows in (X, Q))
    return X, y, Q


def shuffled_split(X: Any, y: Any, queries: int) -> data.Split:
    order = np.random.default_rng(0).permutation(len(X))
    X, y = np.ascontiguousarray(X[order], np.float32), y[order]
    return X[queries:], y[queries:], X[:queries], y[:queries]


def standardised_covertype() -> data.Split:
    X, y = data.covertype()
    return shuffled_split((X - X.mean(axis=0)) / X.std(axis=0), y, 20_000)


def zipf(
    rows: int = 50_000, columns: int = 50_000, values: int = 100, queries: int = 5000
) -> Problem:
    """Like TF-IDF text: each row has exactly `values` columns, drawn with odds 1 / rank."""
    rng, count = np.random.default_rng(0), rows + queries
    odds = 1 / np.arange(1, columns + 1)
    draws = rng.choice(columns, (count, 3 * values), p=odds / odds.sum())
    used = [row[np.sort(np.unique(row, return_index=True)[1])[:values]] for row in draws]
    indices, starts = np.sort(used, axis=1).ravel(), np.arange(count + 1) * values
    weights = rng.uniform(0.5, 1.5, len(indices)) * np.log(2 + indices)
    X = scipy.sparse.csr_matrix((weights.astype(np.float32), indices, starts), (count, columns))
    return X[:rows], rng.integers(10, size=rows), X[rows:]


def ugly(change: ugly_tables.Change) -> Problem:
    X, y, Q = gaussian(100_000, 64, 2000)
    X, Q = change(X, Q, np.random.default_rng(1))
    return np.ascontiguousarray(X), y, np.ascontiguousarray(Q)


def suite_table(name: str) -> Problem:
    """Standardised, with a quarter of the rows as queries."""
    table = pd.read_csv(data.public(f"suite/{name}.csv.gz"))
    y, X = pd.factorize(table.pop("y"))[0], table.to_numpy(float)
    return shuffled_split((X - X.mean(axis=0)) / X.std(axis=0), y, len(X) // 4)[:3]


def pendigits() -> Problem:
    X, y, Q, _ = data.pendigits()
    return X.astype(np.float32), y, Q.astype(np.float32)


def _gaussian(rows: int, columns: int, queries: int, dtype: str = "float32") -> Workload:
    title = f"Gaussian {rows:,} × {columns}, {queries:,} queries"
    suffix = "" if dtype == "float32" else f", {dtype}"
    return Workload(title + suffix, functools.partial(gaussian, rows, columns, queries, dtype))


def _with_k(workload: Workload, k: int) -> Workload:
    return replace(workload, title=f"{workload.title}, k = {k:,}", k=k)


WORKLOADS = {
    "fashion": Workload("Fashion-MNIST, 10,000 queries", fashion),
    "fractions": Workload("Fashion-MNIST divided by 255, 10,000 queries", fashion_fractions),
    "gaussian384": _gaussian(100_000, 384, 5000),
    "correlated": Workload(
        "Correlated 100,000 × 200, variances 1 / i, 5,000 queries",
        functools.partial(correlated, 100_000, 200, 5000, decay=1),
    ),
    "low-rank": Workload(
        "Low-rank 100,000 × 768, variances 1 / i², 10,000 queries",
        functools.partial(correlated, 100_000, 768, 10_000, decay=2),
    ),
    "gaussian32": _gaussian(200_000, 32, 10_000),
    "gaussian8": _gaussian(500_000, 8, 50_000),
    "gaussian3": _gaussian(1_000_000, 3, 1_000_000),
    "covertype": Workload(
        "Covertype, standardised, 20,000 queries",
        lambda: standardised_covertype()[:3],
        has_structure=True,
    ),
    "skin": Workload("Skin, 50,000 queries", lambda: shuffled_split(*data.skin(), 50_000)[:3]),
    "clinc": Workload("CLINC150, cosine, 5,500 queries", clinc, metric="cosine"),
    "clinc-product": Workload(
        "CLINC150 at random lengths, inner product", clinc_of_any_length, metric="inner_product"
    ),
    "manhattan": Workload(
        "Fashion-MNIST, Manhattan, 1,000 queries", lambda: fashion(1000), metric="manhattan"
    ),
    "sparse": Workload("Sparse Zipf 50,000 × 50,000, cosine, 5,000 queries", zipf, metric="cosine"),
    "fashion-one": Workload(
        "Fashion-MNIST, one query a call", lambda: fashion(100), mode=ONE_BY_ONE
    ),
    "clinc-one": Workload(
        "CLINC150, cosine, one query a call", lambda: clinc(200), metric="cosine", mode=ONE_BY_ONE
    ),
    **{
        f"{name}-k{k}": _with_k(workload, k)
        for name, workload in {
            "gaussian32": _gaussian(200_000, 32, 10_000),
            "gaussian3": _gaussian(1_000_000, 3, 50_000),
            "fashion": Workload("Fashion-MNIST, 2,000 queries", lambda: fashion(2000)),
        }.items()
        for k in (1, 100, 1000)
    },
    "float64": _gaussian(100_000, 384, 5000, "float64"),
    "uint8": Workload("Fashion-MNIST, uint8, 10,000 queries", lambda: fashion(dtype="uint8")),
    "own-rows": Workload(
        "CLINC150, cosine, `query(None, k)`", clinc, metric="cosine", mode=OWN_ROWS
    ),
    "small": _gaussian(1000, 10, 1000),
    "pendigits": Workload("pendigits, 7,494 × 16, 3,498 queries", pendigits),
    **{
        name: Workload(
            f"{name}, {shape}, a quarter as queries",
            functools.partial(suite_table, name),
            has_structure=True,
        )
        for name, shape in {
            "magic": "19,020 × 10",
            "page-blocks": "5,472 × 10",
            "ring": "7,400 × 20",
            "satimage": "6,435 × 36",
        }.items()
    },
    **{
        f"ugly-{name}": Workload(title, functools.partial(ugly, change))
        for name, (title, change) in ugly_tables.CHANGES.items()
    },
}
