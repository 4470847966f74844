"""Chooses the algorithm for `auto`, from the rows alone and the same way every time."""

from collections.abc import Callable, Collection

from tonari._utils.blas_threads import one_blas_thread
from tonari._utils.workers import Workers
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
MIN_SHARED_VALUES = 1 << 22  # with fewer, the trials take no longer than starting their threads

# Each estimates the time of one query. The slowest trial comes first.
TRIALS: dict[str, Callable[[Rows], float]] = {
    "projection": lambda rows: PROJECTION_HANDICAP * rows.components().cost.total,
    "kd_tree": lambda rows: costs.kd_tree(
        rows.count, rows.columns, try_tree(rows.values, rows.space())
    ),
    "brute": lambda rows: rows.brute_cost().total,
}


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

    is_large = rows.count >= MIN_PROJECTED_ROWS and columns >= MIN_PROJECTED_COLUMNS
    is_tried = {
        "projection": is_large and rows.space().p == 2,
        "kd_tree": columns <= NEVER_TREE_COLUMNS,
        "brute": True,
    }
    names = [name for name in TRIALS if is_tried[name]]
    if rows.values.size < MIN_SHARED_VALUES:
        estimates = [TRIALS[name](rows) for name in names]
    else:
        rows.quantized_space()  # once, for all the trials
        with one_blas_thread():
            estimates = Workers(rows.threads).share(lambda name: TRIALS[name](rows), names)
    return names[estimates.index(min(estimates))]
