"""Finds how many queries it takes for FAISS's HNSW, at 99% recall, to repay its build.

python -m benchmarks.hnsw [fashion] [clustered] [far]
"""

import sys

import faiss
import numpy as np

from benchmarks.timing import best_times, print_header, print_row, timed
from benchmarks.workloads import Problem, fashion, gaussian
from tonari._utils.arrays import Array
from tonari.search.searcher import Searcher

K, QUERIES, RECALL = 10, 2000, 0.99
LINKS = 32
BREADTHS = [round(16 * 1.25**step) for step in range(20)]  # of its search: efSearch
CLUSTERS = 1024


def clustered(spread: float) -> Problem:
    """The centres are `spread` times as spread out as their rows."""
    X, y, Q = gaussian(1_000_000, 128, QUERIES)
    rng = np.random.default_rng(1)
    centres = spread * rng.standard_normal((CLUSTERS, X.shape[1]), np.float32)
    for rows in (X, Q):
        rows += centres[rng.integers(CLUSTERS, size=len(rows))]
    return X, y, Q


def _prepared(X: Array) -> Searcher:
    searcher = Searcher(X)
    searcher.prepare()
    return searcher


def _compare(title: str, X: Array, _y: Array, Q: Array) -> None:
    exact = _prepared(X).nearest(Q, K).indices  # this compiles, too
    searcher, our_build = timed(_prepared, X)
    graph = faiss.IndexHNSWFlat(X.shape[1], LINKS)
    their_build = timed(graph.add, X)[1]
    for breadth in BREADTHS:
        graph.hnsw.efSearch = breadth
        recall = (graph.search(Q, K)[1][:, :, None] == exact[:, None]).any(axis=1).mean()
        if recall >= RECALL:
            break
    jobs = {"ours": lambda: searcher.nearest(Q, K), "theirs": lambda: graph.search(Q, K)}
    ours, theirs = (seconds / len(Q) for seconds in best_times(jobs, rounds=3).values())
    print_row(
        title,
        f"{our_build:.2f} s + {ours * 1e6:.0f} µs ({searcher.engine().name})",
        f"{their_build:.1f} s + {theirs * 1e6:.0f} µs",
        f"{recall:.1%} ({breadth})",
        f"{(their_build - our_build) / (ours - theirs):,.0f}" if theirs < ours else "never",
    )


if __name__ == "__main__":
    print_header("Rows", "Tonari: build + a query", "HNSW", "Recall (efSearch)", "Overtakes at")
    for name, load in {
        "fashion": lambda: fashion(QUERIES),
        "clustered": lambda: clustered(1),
        "far": lambda: clustered(4),
    }.items():
        if name in sys.argv[1:] or not sys.argv[1:]:
            _compare(name, *load())
