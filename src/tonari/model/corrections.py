"""Corrections: training rows that decide alone near themselves, and elsewhere vote like any row.

A radius is found from the rows as they are now, so it follows every change, filter and distance.
"""

import numpy as np
import scipy

from tonari._utils.arrays import Array, Table
from tonari.search.searcher import Searcher
from tonari.voting.neighbors import Neighbors

# Of the way to the nearest row with another label. Up to a half, no two labels' radii overlap.
REACH = 0.5
NEAR_ROWS, DEEPER = 16, 8
NEAR_CORRECTIONS = 8  # a query is tried against so many
ROUNDING = 1e-6


def _gaps(searcher: Searcher, y: Array, own: Table, labels: Array, same: Array, k: int) -> Array:
    """From each correction to the nearest row with another label, or else to its k-th nearest.

    Rows within the `same` distance are its duplicates, which it is meant to outvote.
    """
    distances, indices, _ = searcher.nearest(own, k := min(k, len(searcher)))
    is_apart = distances > same[:, None]
    is_rival = is_apart & (y[indices] != labels[:, None])
    gaps = np.fmin(np.where(is_rival, distances, np.inf).min(axis=1), np.fmax.reduce(distances, 1))
    if k < len(searcher) and len(short := np.flatnonzero(~is_apart.any(axis=1))):
        gaps[short] = _gaps(searcher, y, own[short], labels[short], same[short], DEEPER * k)
    return np.asarray(gaps)


class Corrections:
    """The corrections among the rows of a `searcher`, whose labels are `y`.

    `rows` are their numbers in the model, the newest first, so that of two equal ones it wins.
    `noise` is how far a row's features may move from one encoding to the next.
    """

    def __init__(
        self, searcher: Searcher, y: Array, *, rows: Array, own: Table, labels: Array, noise: float
    ) -> None:
        self._rows, self._searcher = rows, searcher.over(own)
        own = searcher.checked_queries(own)
        to_itself = self._searcher.nearest(own, 1).distances[:, 0]
        same = to_itself + noise
        self._radii = np.fmax(same, REACH * _gaps(searcher, y, own, labels, same, NEAR_ROWS))
        self._radii[to_itself > ROUNDING] = np.nan  # under cosine, a row of zeros is near nothing

    def applied(self, queries: Table, found: Neighbors) -> Neighbors:
        """The neighbors, with a correction in all k places of each query that it covers."""
        k = min(NEAR_CORRECTIONS, len(self._rows))
        distances, indices, _ = self._searcher.nearest(queries, k)
        is_within = distances <= self._radii[indices]
        if not (is_corrected := np.asarray(is_within.any(axis=1))).any():
            return found
        nearest = np.flatnonzero(is_corrected), is_within.argmax(axis=1)[is_corrected]
        found.distances[is_corrected] = distances[nearest][:, None]
        found.indices[is_corrected] = self._rows[indices[nearest]][:, None]
        if (tied := found.tied) is not None:
            tied = scipy.sparse.csr_array(tied.multiply(~is_corrected[:, None]))
            tied.eliminate_zeros()
        return found._replace(tied=tied, is_corrected=is_corrected)
