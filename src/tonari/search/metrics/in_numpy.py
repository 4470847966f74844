"""The one distance of the commonest metrics, in NumPy and to the same bits as their kernels.

Each takes two float64 arrays of shape (pairs, columns), and gives each pair's distance.
"""

import numpy as np

from tonari._numba.vectors import DISTANCE_LANES as LANES
from tonari._utils.arrays import Array
from tonari.search.metrics.lanes import UPSCALE
from tonari.search.metrics.metric import MIN_NORMAL


def _lane_sums(terms: Array) -> Array:
    """Sum each row in the order of `lanes`."""
    totals = np.zeros((len(terms), LANES))
    for first in range(0, terms.shape[1], LANES):
        some = terms[:, first : first + LANES]
        totals[:, : some.shape[1]] += some
    while (half := totals.shape[1] // 2) >= 1:
        totals = totals[:, :half] + totals[:, half:]
    return totals[:, 0]


def euclidean(queries: Array, rows: Array) -> Array:
    gaps = queries - rows
    totals = _lane_sums(np.square(gaps))
    distances, is_tiny = np.sqrt(totals), totals < MIN_NORMAL
    distances[is_tiny] = np.sqrt(_lane_sums(np.square(gaps[is_tiny] * UPSCALE))) / UPSCALE
    return np.asarray(distances)


def manhattan(queries: Array, rows: Array) -> Array:
    return _lane_sums(np.abs(queries - rows))


def cosine(queries: Array, rows: Array) -> Array:
    ab, aa, bb = (_lane_sums(a * b) for a, b in ((queries, rows), (queries, queries), (rows, rows)))
    lengths = np.sqrt(aa * bb)
    return np.asarray((1 - ab / np.where(lengths > 0, lengths, np.inf)).clip(0, 2))
