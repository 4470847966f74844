"""Chooses the algorithm for `auto`, from the rows alone and the same way every time."""

from collections.abc import Collection

import numpy as np

from tonari._utils.arrays import Array, sample_of
from tonari._utils.blas import one_blas_thread
from tonari._utils.workers import Workers
from tonari.search import costs
from tonari.search.algorithms.kd_tree import LEAF_SIZE
from tonari.search.costs import TRIAL_QUERIES, squared_distances
from tonari.search.metrics.space import upper_quantile
from tonari.search.rows import Rows
from tonari.search.trees.partition import partition

MAX_NAIVE_ROWS = 48  # so few that no screen repays the time to compile it
ALWAYS_TREE_COLUMNS = 5
NEVER_TREE_COLUMNS = 128
MIN_ROWS_TO_SAMPLE = 4096
MIN_PROJECTED_ROWS, MIN_PROJECTED_COLUMNS = 8192, 16
TREE_SAMPLE = 4096
# Projecting takes longer to build, so it must promise a clear gain.
PROJECTION_HANDICAP = 1.2


def _intrinsic_dimension(nearest: Array) -> float:
    """Estimate it by maximum likelihood, from each query's least squared distances, in order."""
    with np.errstate(divide="ignore", invalid="ignore"):
        each = 2 / np.log(nearest[:, -1:] / nearest[:, :-1].clip(min=0)).mean(axis=1)
    return upper_quantile(np.nan_to_num(each), 0.5)


def _try_tree(rows: Rows) -> costs.TreeTrial:
    """Try a kd-tree on a sample."""
    size = min(TREE_SAMPLE, rows.count // 8)
    sample = rows.space().embed(rows.values, sample_of(rows.count, size + TRIAL_QUERIES))
    points, queries = sample[:size], sample[size:]
    order, starts, _ = partition(points, LEAF_SIZE, Workers(1))
    in_order = points.take(order, axis=0)
    lows, highs = (side.reduceat(in_order, starts[:-1]) for side in (np.minimum, np.maximum))
    with one_blas_thread():
        squares = squared_distances(queries.astype(np.float64), points.astype(np.float64))
    nearest = np.sort(np.partition(squares, costs.TYPICAL_K)[:, : costs.TYPICAL_K])
    gaps = np.maximum(lows - queries[:, None], queries[:, None] - highs).clip(min=0)
    is_near = np.einsum("plc,plc->pl", gaps, gaps) <= nearest[:, -1:]
    scanned = max(float((is_near * np.diff(starts)).sum()), TRIAL_QUERIES)
    dimension = min(_intrinsic_dimension(nearest), rows.columns)
    return costs.TreeTrial(size, scanned / (TRIAL_QUERIES * size), dimension)


def choose(rows: Rows, able: Collection[str]) -> str:
    """Name the algorithm, among the `able`, with the lowest estimated cost."""
    if "kd_tree" not in able:
        return "brute"
    if rows.count <= MAX_NAIVE_ROWS:
        return "naive"
    columns = rows.columns
    if columns <= ALWAYS_TREE_COLUMNS:
        return "kd_tree"
    has_tile = "projection" in able
    if rows.count < MIN_ROWS_TO_SAMPLE:
        return "brute" if has_tile else "kd_tree"
    if not has_tile:
        return "kd_tree"  # even with nothing pruned, its float32 scan beats the one distance

    estimates = {"brute": rows.brute_cost().total}
    if columns <= NEVER_TREE_COLUMNS:
        estimates["kd_tree"] = costs.kd_tree(rows.count, columns, _try_tree(rows))
    is_large = rows.count >= MIN_PROJECTED_ROWS and columns >= MIN_PROJECTED_COLUMNS
    if is_large and rows.quantized_space().p == 2:
        estimates["projection"] = PROJECTION_HANDICAP * rows.components().cost.total
    return min(estimates, key=estimates.__getitem__)
