"""Chooses the algorithm for `auto`, from the rows alone and the same way every time."""

from collections.abc import Collection

import numpy as np

from tonari.search import costs
from tonari.search.algorithms.kd_tree import KdTree
from tonari.search.collector import EXAMINED, new_collector
from tonari.search.rows import Rows
from tonari.search.space import sample_of
from tonari.search.workers import Workers

NAIVE_ROWS = 48  # so few that no screen repays the time to compile it
ALWAYS_TREE_COLUMNS = 5
NEVER_TREE_COLUMNS = 128
FEWEST_ROWS_TO_SAMPLE = 8192
FEWEST_PROJECTED_COLUMNS = 24
TREE_SAMPLE = 4096
PROBES = 32
# Projecting takes longer to build, so it must promise a clear gain.
PROJECTION_HANDICAP = 1.3


def _examined_by_tree(rows: Rows) -> float:
    """How many rows a query would examine, extrapolated from a tree on a sample."""
    size = min(TREE_SAMPLE, rows.count // 4)
    sample = rows.values.take(sample_of(rows.count, size + PROBES), axis=0)
    workers = Workers(1)
    collector = new_collector(PROBES, costs.TYPICAL_K, workers.stop)
    KdTree(rows.subset(sample[:size]), workers).search(sample[size:].astype(np.float64), collector)
    examined = collector.work[EXAMINED] / PROBES
    # The less a tree prunes on the sample, the faster its work grows with more rows.
    growth = min(1.0, (examined / size) ** 0.5)
    return float(examined * (rows.count / size) ** growth)


def choose(rows: Rows, able: Collection[str]) -> str:
    if "kd_tree" not in able:
        return "brute"
    if rows.count <= NAIVE_ROWS:
        return "naive"
    columns = rows.space().columns
    if columns <= ALWAYS_TREE_COLUMNS:
        return "kd_tree"
    has_tile = "projection" in able
    if rows.count < FEWEST_ROWS_TO_SAMPLE:
        return "brute" if has_tile else "kd_tree"
    if not has_tile:
        return "kd_tree"  # even with nothing pruned, its float32 scan beats the one distance

    estimates = {"brute": costs.brute(rows.count, columns)}
    if columns <= NEVER_TREE_COLUMNS:
        estimates["kd_tree"] = costs.kd_tree(_examined_by_tree(rows), columns)
    if columns >= FEWEST_PROJECTED_COLUMNS and rows.space().p == 2:
        estimates["projection"] = PROJECTION_HANDICAP * rows.components().cost
    return min(estimates, key=estimates.__getitem__)
