"""Each metric in plain NumPy, in the contract's order of operations, with no Tonari code.

A metric takes queries of shape (queries, 1, columns), and rows of shape (rows, columns).
"""

import functools
import pickle

import numpy as np

BLOCK_VALUES = 1 << 15


def lane_sum(terms):
    """Sum over the last axis: column j into lane j mod 8, then the lanes in their fixed order."""
    lanes = np.zeros((*terms.shape[:-1], 8), terms.dtype)
    for first in range(0, terms.shape[-1], 8):
        some = terms[..., first : first + 8]
        lanes[..., : some.shape[-1]] += some
    a, b, c, d, e, f, g, h = np.moveaxis(lanes, -1, 0)
    return ((a + e) + (c + g)) + ((b + f) + (d + h))


def cosine(q, X, for_zero_rows=1.0):
    ab, aa, bb = lane_sum(q * X), lane_sum(q * q), lane_sum(X * X)
    found = np.clip(1 - ab / np.sqrt(aa * bb), 0, 2)
    return np.where((aa == 0) | (bb == 0), for_zero_rows, found)


def correlation(q, X):
    def centred(rows):
        return rows - (lane_sum(rows) / rows.shape[-1])[..., None]

    return cosine(centred(q), centred(X), np.nan)


def minkowski(q, X, p, w=None):
    gaps = np.abs(q - X)
    if p == 2 and w is None:
        squares = lane_sum(gaps * gaps)
        found, underflows = np.sqrt(squares), squares < 2.0**-1022
        found[underflows] = np.sqrt(lane_sum((gaps[underflows] * 2.0**600) ** 2)) / 2.0**600
        return found
    w = np.asarray(1.0 if w is None else w)
    if p == 1:
        return lane_sum(gaps * w)
    if p == 2:
        return np.sqrt(lane_sum(gaps * gaps * w))
    if p == np.inf:
        return (gaps * (w > 0)).max(axis=-1)
    return lane_sum(gaps**p * w) ** (1 / p)


def mahalanobis(q, X, VI):
    gaps = q - X
    return np.sqrt(lane_sum(lane_sum(VI * gaps[..., None, :]) * gaps))


def jaccard(q, X):
    either = ((q != 0) | (X != 0)).sum(axis=-1)
    return np.where(either, ((q != 0) != (X != 0)).sum(axis=-1) / either, 0.0)


def haversine(q, X):
    north, east = np.moveaxis(np.sin(0.5 * (q - X)), -1, 0)
    square = north * north + np.cos(q[..., 0]) * np.cos(X[:, 0]) * east * east
    return 2 * np.arcsin(np.sqrt(np.clip(square, 0, 1)))


def nan_euclidean(q, X):
    gaps = q - X
    present = ~np.isnan(gaps)
    return np.sqrt(lane_sum(np.where(present, gaps * gaps, 0)) / present.sum(axis=-1) * X.shape[1])


METRICS = {
    "euclidean": lambda q, X: minkowski(q, X, 2),
    "sqeuclidean": lambda q, X: lane_sum((q - X) * (q - X)),
    "manhattan": lambda q, X: minkowski(q, X, 1),
    "chebyshev": lambda q, X: minkowski(q, X, np.inf),
    "minkowski": minkowski,
    "seuclidean": lambda q, X, V: minkowski(q, X, 2, 1 / V),
    "cosine": cosine,
    "inner_product": lambda q, X: -lane_sum(q * X),
    "correlation": correlation,
    "mahalanobis": mahalanobis,
    "hamming": lambda q, X: (q != X).sum(axis=-1) / X.shape[1],
    "jaccard": jaccard,
    "haversine": haversine,
    "nan_euclidean": nan_euclidean,
}


def distance_matrix(X, Q, metric="euclidean", params=None, dtype=np.float64):
    X, Q = np.asarray(X).astype(dtype), np.asarray(Q).astype(dtype)
    matrix, step = np.empty((len(Q), len(X)), dtype), max(1, BLOCK_VALUES // X.size)
    with np.errstate(all="ignore"):
        for at in range(0, len(Q), step):
            matrix[at : at + step] = METRICS[metric](Q[at : at + step, None], X, **(params or {}))
    return matrix


def nearest_in(matrix, k, leave_own_row_out=False):
    order = np.argsort(matrix, axis=1, kind="stable")
    if leave_own_row_out:
        order = order[order != np.arange(len(order))[:, None]].reshape(len(order), -1)
    return np.take_along_axis(matrix, order[:, :k], axis=1), order[:, :k]


@functools.lru_cache(maxsize=200)
def _nearest(problem):
    X, Q, k, metric, params = pickle.loads(problem)
    found = nearest_in(distance_matrix(X, X if Q is None else Q, metric, params), k, Q is None)
    return pickle.dumps(found)


def nearest(X, Q, k, metric="euclidean", params=None):
    """(distances, indices), as `Index(X).query(Q, k)` must give them.

    Recent answers are kept, since one algorithm after another meets the same problems.
    """
    return pickle.loads(_nearest(pickle.dumps((X, Q, k, metric, params))))


def assert_same(found, expected):
    for part in (1, 0):
        if not np.array_equal(found[part], expected[part]):  # many times quicker than the assertion
            np.testing.assert_array_equal(found[part], expected[part])
