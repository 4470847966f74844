"""Tries a kd-tree on a sample of the rows, so that the planner can tell how well one prunes."""

import numpy as np

from tonari._numba.jit import inline, kernel
from tonari._numba.vectors import Vector, load, maximum, minimum, splat, store, where
from tonari._utils.arrays import Array, sample_of
from tonari._utils.workers import Workers
from tonari.search.costs import TRIAL_QUERIES, TYPICAL_K, TreeTrial
from tonari.search.metrics.norms import add_gaps
from tonari.search.metrics.space import MIN_LENGTH, Space, upper_quantile
from tonari.search.trees.kd_build import LEAF_SIZE
from tonari.search.trees.partition import Partition, partition

MAX_SAMPLE = 4096


@inline
def _sizes_to_box(queries: Array, points: Array, members: Array) -> Vector:
    sizes = splat(np.float32(0), TRIAL_QUERIES)
    for j in range(len(queries)):
        low = high = points[members[0], j]
        for member in members:
            low, high = min(low, points[member, j]), max(high, points[member, j])
        values = load(queries[j], 0, TRIAL_QUERIES)
        gaps = maximum(splat(low, TRIAL_QUERIES) - values, values - high)
        sizes = add_gaps(2.0, sizes, maximum(gaps, 0.0))
    return sizes


@kernel
def _search(
    queries: Array, points: Array, leaves: Partition, nearest: Array, scanned: Array
) -> None:
    """Find the `nearest` squared distances, and count the points in leaves that are as near.

    Each query has a lane, and so a column of `queries` and of `nearest`.
    """
    for point in points:
        sizes = splat(np.float32(0), TRIAL_QUERIES)
        for j in range(len(point)):
            sizes = add_gaps(2.0, sizes, load(queries[j], 0, TRIAL_QUERIES) - point[j])
        for rank in range(TYPICAL_K):
            held = load(nearest[rank], 0, TRIAL_QUERIES)
            store(nearest[rank], 0, minimum(held, sizes))
            sizes = maximum(held, sizes)
    counts, limits = splat(np.float32(0), TRIAL_QUERIES), load(nearest[-1], 0, TRIAL_QUERIES)
    for leaf in range(len(leaves.starts) - 1):
        members = leaves.order[leaves.starts[leaf] : leaves.starts[leaf + 1]]
        is_near = _sizes_to_box(queries, points, members) <= limits
        counts = where(is_near, counts + len(members), counts)
    store(scanned, 0, counts)


def _intrinsic_dimension(nearest: Array) -> float:
    """Estimate it by maximum likelihood, from each query's least squared distances, in order."""
    logs = np.log(np.maximum(nearest, MIN_LENGTH**2))
    spread = upper_quantile((logs[-1] - logs[:-1]).sum(axis=0), 0.5) / (len(logs) - 1)
    return 2 / spread if spread else 0.0


def try_tree(rows: Array, space: Space) -> TreeTrial:
    size = min(MAX_SAMPLE, len(rows) // 8)
    sample = space.embed(rows, sample_of(len(rows), size + TRIAL_QUERIES))
    points, queries = sample[:size], sample[size:].T.copy()
    nearest = np.full((TYPICAL_K, TRIAL_QUERIES), np.inf, np.float32)
    scanned = np.empty(TRIAL_QUERIES, np.float32)
    _search(queries, points, partition(points, LEAF_SIZE, Workers(1)), nearest, scanned)
    fraction = max(float(scanned.sum()) / TRIAL_QUERIES, 1) / size
    return TreeTrial(size, fraction, min(_intrinsic_dimension(nearest), space.columns))
