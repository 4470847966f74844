"""Chooses the algorithm for `auto`, from the rows alone and the same way every time."""

from collections.abc import Collection

from tonari.search import costs
from tonari.search.rows import Rows
from tonari.search.trees.trial import try_tree

MAX_NAIVE_ROWS = 48  # so few that no screen repays the time to compile it
ALWAYS_TREE_COLUMNS = 5
NEVER_TREE_COLUMNS = 128
MIN_ROWS_TO_SAMPLE = 4096
MIN_PROJECTED_ROWS, MIN_PROJECTED_COLUMNS = 8192, 16
# Projecting takes longer to build, so it must promise a clear gain.
PROJECTION_HANDICAP = 1.2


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
        trial = try_tree(rows.values, rows.space())
        estimates["kd_tree"] = costs.kd_tree(rows.count, columns, trial)
    is_large = rows.count >= MIN_PROJECTED_ROWS and columns >= MIN_PROJECTED_COLUMNS
    if is_large and rows.space().p == 2:
        estimates["projection"] = PROJECTION_HANDICAP * rows.components().cost.total
    return min(estimates, key=estimates.__getitem__)
