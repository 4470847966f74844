"""Tables as untidy as real ones, on which a screen in few bits could stop ruling rows out.

Each takes Gaussian rows and queries, and returns them changed.
"""

from collections.abc import Callable

import numpy as np

from tonari._utils.arrays import Array

Change = Callable[[Array, Array, np.random.Generator], tuple[Array, Array]]


def _on_both(change: Callable[[Array, np.random.Generator], Array]) -> Change:
    def changed(X: Array, Q: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        rows = change(np.vstack([X, Q]), rng).astype(X.dtype)
        return rows[: len(X)], rows[len(X) :]

    return changed


def _with_first_column(rows: Array, column: Array) -> Array:
    return np.column_stack([column, rows[:, 1:]])


def _missing_code(rows: Array, rng: np.random.Generator) -> Array:
    return _with_first_column(rows, np.where(rng.random(len(rows)) < 0.1, -9999, rows[:, 0]))


def _levels(rows: Array, rng: np.random.Generator) -> Array:
    return _with_first_column(rows, 1e5 * rng.integers(3, size=len(rows)))


def _one_hot(rows: Array, rng: np.random.Generator) -> Array:
    blocks = [np.eye(8)[rng.zipf(1.5, len(rows)) % 8] for _ in range(rows.shape[1] // 8 - 1)]
    return np.hstack([rows[:, :8] * [1000, 30, 1, 1, 1, 1, 1, 1], *blocks])


def _far_clusters(rows: Array, rng: np.random.Generator) -> Array:
    places = 1e4 * rng.standard_normal((5, rows.shape[1]))
    return rows + places[rng.integers(len(places), size=len(rows))]


def _sorted_clusters(X: Array, Q: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    X, Q = _on_both(_far_clusters)(X, Q, rng)
    return X[X[:, 0].argsort()], Q


def _shifted_queries(X: Array, Q: Array, _rng: np.random.Generator) -> tuple[Array, Array]:
    return X, _with_first_column(Q, Q[:, 0] + 100)


def _drifting_from_a_plane(X: Array, Q: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    mixing = rng.standard_normal((4, X.shape[1])).astype(X.dtype)
    return X[:, :4] @ mixing + X / 20, 3 * Q


CHANGES: dict[str, tuple[str, Change]] = {
    "tidy": ("No change", lambda X, Q, _rng: (X, Q)),
    "missing-code": ("10% of one column is −9999", _on_both(_missing_code)),
    "levels": ("One column has three levels, 100,000 apart", _on_both(_levels)),
    "shifted": ("One column of the queries is shifted by 100", _shifted_queries),
    "scaled": ("The queries are multiplied by 30", lambda X, Q, _rng: (X, 30 * Q)),
    "first-query": ("Fit, and then one query", lambda X, Q, _rng: (X, Q[:1])),
    "missing-codes": (
        "2% of every column is −9999",
        _on_both(lambda rows, rng: np.where(rng.random(rows.shape) < 0.02, -9999, rows)),
    ),
    "heavy-tails": ("Cauchy values", _on_both(lambda rows, rng: rng.standard_cauchy(rows.shape))),
    "mixed-units": (
        "Log-normal columns, in units from 0.001 to 1,000",
        _on_both(lambda rows, _rng: np.exp(rows) * np.geomspace(1e-3, 1e3, rows.shape[1])),
    ),
    "one-hot": ("One-hot blocks beside unscaled numbers", _on_both(_one_hot)),
    "timestamps": (
        "One column is a day's timestamps, in seconds",
        _on_both(
            lambda rows, rng: _with_first_column(rows, 1.7e9 + 86_400 * rng.random(len(rows)))
        ),
    ),
    "clusters": ("Five clusters far apart, in sorted order", _sorted_clusters),
    "drift": ("Rows near a 4-D plane, and queries far from it", _drifting_from_a_plane),
}
