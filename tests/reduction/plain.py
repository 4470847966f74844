"""Each method one row at a time on a matrix of distances, and the problems that the tests share."""

import numpy as np
import scipy.sparse

import tonari


def nearest(distances, among, k=1):
    """The k nearest of the rows `among`, by one row's distances and then by number."""
    among = np.sort(among)
    return among[np.argsort(distances[among], kind="stable")[:k]]


def wrong_rows(D, y, kept):
    return [row for row in range(len(y)) if y[nearest(D[row], kept)[0]] != y[row]]


def is_wanted(D, y, kept, row):
    """1-NN gets the row wrong, and it does not sit on an earlier kept row."""
    owner = nearest(D[row], kept)[0]
    return row not in kept and y[owner] != y[row] and not (D[row, owner] == 0 and owner < row)


def hart(D, y, order):
    kept, before = [order[0]], 0
    while len(kept) > before:
        before = len(kept)
        for row in order:
            if is_wanted(D, y, kept, row):
                kept.append(row)
    return sorted(kept)


def votes(D, y, row, among, k):
    return np.bincount(y[nearest(D[row], among[among != row], k)])


def winner(D, y, row, among, k):
    """Of the classes with the most votes, the one with the nearest row."""
    counts = votes(D, y, row, among, k)
    return next(c for c in y[nearest(D[row], among[among != row], k)] if counts[c] == counts.max())


def boundary(D, y, k=10):
    rows, k = np.arange(len(y)), min(k, len(y) - 1)
    errors = [1 - votes(D, y, row, rows, k).max() / k if k else 0 for row in rows]
    return hart(D, y, sorted(rows, key=lambda row: -errors[row]))


def fcnn(D, y):
    new, kept = [], []
    for label in np.unique(y):
        rows = np.flatnonzero(y == label)
        rows = rows[np.arange(min(32, len(rows))) * len(rows) // min(32, len(rows))]
        squares = np.sort(D[np.ix_(rows, rows)]) ** 2
        spreads = np.lexsort((np.nansum(squares, axis=1), np.isnan(squares).sum(axis=1)))
        new.append(rows[spreads[0] if len(rows) > 2 else 0])
    while new:
        kept, enemies = kept + new, {}
        for row in range(len(y)):
            if is_wanted(D, y, kept, row):
                enemies.setdefault(nearest(D[row], kept)[0], []).append(row)
        new = [nearest(D[:, owner], rows)[0] for owner, rows in enemies.items()]
    return sorted(kept)


CONDENSERS = {"hart": lambda D, y: hart(D, y, range(len(y))), "fcnn": fcnn, "boundary": boundary}


def edit(D, y, k, max_rounds):
    """(row, round, suggested label, share) of each dropped row, most suspect first."""
    left, dropped = np.arange(len(y)), []
    for number in range(1, (max_rounds or len(y)) + 1):
        if len(left) <= k:
            break
        counts = {row: votes(D, y, row, left, k) for row in left}
        winners = {row: winner(D, y, row, left, k) for row in left}
        wrong = [row for row in left if winners[row] != y[row]]
        if not wrong:
            break
        dropped += [(row, number, winners[row], counts[row].max() / k) for row in wrong]
        left = np.setdiff1d(left, wrong)
    return sorted(dropped, key=lambda entry: (entry[1], -entry[3], entry[0]))


def distance_matrix(X, **options):
    """By a full scan, which the search's own tests check."""
    count = X.shape[0]
    algorithm = "brute" if scipy.sparse.issparse(X) else "naive"
    distances, indices = tonari.Index(X, algorithm=algorithm, **options).query(X, count)
    D = np.empty((count, count))
    np.put_along_axis(D, indices, distances, axis=1)
    return D


def noisy_grid(rng, count, side, columns=3, classes=3):
    """Small whole numbers, so that distances tie and rows repeat; a tenth of labels are random."""
    X = rng.integers(side, size=(count, columns)).astype(float)
    y = (X[:, 0] * classes // side).astype(int)
    return X, np.where(rng.random(count) < 0.1, rng.integers(classes, size=count), y)


def _uphill(a, b):
    """Not symmetric."""
    return float(np.maximum(b - a, 0).sum() * 3 + np.maximum(a - b, 0).sum())


def _with_holes(rng, X):
    return np.where(rng.random(X.shape) < 0.3, np.nan, X)


def _sparse(_rng, X):
    return scipy.sparse.csr_array(X)


# Label: (options, what to do to a noisy grid first)
METRICS = {
    "euclidean": ({}, None),
    "sqeuclidean": ({"metric": "sqeuclidean"}, None),
    "manhattan": ({"p": 1}, None),
    "chebyshev": ({"metric": "chebyshev"}, None),
    "p0.5": ({"p": 0.5}, None),
    "weighted": ({"metric_params": {"w": [2.0, 0.0, 0.3]}}, None),
    "mahalanobis": ({"metric": "mahalanobis", "metric_params": {"VI": np.eye(3) + 0.3}}, None),
    "cosine": ({"metric": "cosine"}, None),
    "correlation": ({"metric": "correlation"}, None),
    "haversine": ({"metric": "haversine"}, lambda _rng, X: X[:, :2] / 4),
    "hamming": ({"metric": "hamming"}, None),
    "jaccard": ({"metric": "jaccard"}, None),
    "nan_euclidean": ({"metric": "nan_euclidean"}, _with_holes),
    "braycurtis": ({"metric": "braycurtis"}, None),
    "russellrao": ({"metric": "russellrao"}, None),
    "asymmetric": ({"metric": _uphill}, None),
    "negative": ({"metric": lambda a, b: -float(a @ b)}, lambda _rng, X: X - 2),
    "sparse": ({}, _sparse),
    "sparse_cosine": ({"metric": "cosine"}, _sparse),
    "precomputed": ({"metric": "precomputed"}, lambda rng, X: rng.integers(9, size=(len(X),) * 2)),
}


def problem(label, rng, count=60):
    """X, y and the options for one of METRICS."""
    options, prepare = METRICS[label]
    X, y = noisy_grid(rng, count, side=5)
    X[:2] = 0  # zero and constant rows are special to several metrics
    return (prepare(rng, X) if prepare else X), y, options
