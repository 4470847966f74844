"""The one distance of the commonest metrics, in NumPy and to the same bits as their kernels.

Each takes the float64 queries and rows of some pairs, `in_lanes`, and gives each pair's distance.
"""

import numpy as np

from tonari._numba.vectors import DISTANCE_LANES as LANES
from tonari._utils.arrays import Array, Table
from tonari.search.metrics.lanes import UPSCALE
from tonari.search.metrics.metric import MIN_NORMAL


def in_lanes(rows: Array) -> Array:
    """Rows as (steps, rows, LANES), padded with zeros, so that each step of a sum is contiguous."""
    count, columns = rows.shape
    padded = np.zeros((count, -(-columns // LANES), LANES), rows.dtype)
    padded.reshape(count, -1)[:, :columns] = rows
    return np.ascontiguousarray(padded.swapaxes(0, 1))


def sparse_pairs_in_lanes(queries: Table, rows: Table) -> tuple[Array, Array]:
    """As `in_lanes`, for CSR pairs. Columns that neither uses add nothing, and are left out."""
    count, columns = rows.shape
    keys = [
        (LANES * np.arange(count).repeat(np.diff(each.indptr)) + each.indices % LANES) * columns
        + each.indices
        for each in (queries, rows)
    ]
    used, places = np.unique(np.concatenate(keys), return_inverse=True)
    lanes = used // columns
    steps = np.arange(len(used)) - lanes.searchsorted(lanes)
    both = np.zeros((2, steps.max(initial=0) + 1, count * LANES))
    sides = np.repeat([0, 1], [queries.nnz, rows.nnz])
    both[sides, steps[places], lanes[places]] = np.concatenate([queries.data, rows.data])
    return both[0].reshape(-1, count, LANES), both[1].reshape(-1, count, LANES)


def _lane_sums(terms: Array) -> Array:
    """Sum each pair's terms in the order of `lanes`."""
    # NumPy sums in pairs only along the axis that is contiguous. Along this one it goes in order.
    totals = np.ascontiguousarray(terms.sum(axis=0).T)
    while (half := len(totals) // 2) >= 1:
        totals = totals[:half] + totals[half:]
    return np.asarray(totals[0])


def euclidean(queries: Array, rows: Array) -> Array:
    gaps = queries - rows
    totals = _lane_sums(np.square(gaps, out=gaps))
    distances = np.sqrt(totals)
    if len(tiny := np.flatnonzero(totals < MIN_NORMAL)):
        gaps = (queries[:, tiny] - rows[:, tiny]) * UPSCALE
        distances[tiny] = np.sqrt(_lane_sums(np.square(gaps))) / UPSCALE
    return np.asarray(distances)


def manhattan(queries: Array, rows: Array) -> Array:
    return _lane_sums(np.abs(queries - rows))


def cosine(queries: Array, rows: Array) -> Array:
    ab, aa, bb = (_lane_sums(a * b) for a, b in ((queries, rows), (queries, queries), (rows, rows)))
    lengths = np.sqrt(aa * bb)
    return np.asarray((1 - ab / np.where(lengths > 0, lengths, np.inf)).clip(0, 2))
