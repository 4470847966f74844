"""Traces one query through a real algorithm, for the explorer."""

import numpy as np

from tonari._utils import checks
from tonari._utils.arrays import Array
from tonari._utils.workers import Workers
from tonari.search import algorithms
from tonari.search.algorithms.protocol import Traceable
from tonari.search.collector import new_collector, sorted_neighbors
from tonari.search.rows import Rows
from tonari.search.searcher import Searcher
from tonari.search.trace import Trace, new_log


def trace(searcher: Searcher, algorithm: str, query: Array, k: int, eps: float = 0.0) -> Trace:
    """Build `algorithm` on the searcher's rows, with small leaves, and record one search.

    `query` has shape (columns,). Boxes and the sides of inequalities are in the rows' own units
    under the Minkowski metrics, and in those of the metric's embedding otherwise.
    """
    able = algorithms.serving(searcher.metric, is_sparse=not isinstance(searcher.rows, np.ndarray))
    traceable = {
        name: a for name, a in able.items() if issubclass(a, Traceable) and name != "brute"
    }
    checks.check_choice("The algorithm to trace", algorithm, traceable)
    queries = np.array(searcher.checked_queries([query]), np.float64)
    rows, workers = Rows(searcher.rows, searcher.metric), Workers(1)
    k, eps = searcher.checked_k(queries, k), checks.check_not_negative("eps", eps)
    collector = new_collector(1, k, workers.stop, eps=eps)
    built = traceable[algorithm](rows, workers, for_picture=True)
    steps, nodes = built.explain(queries, collector, new_log(rows.count))
    distances, indices = sorted_neighbors(collector)
    return Trace(steps, distances[0], indices[0], nodes)
