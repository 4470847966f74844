"""Times a CPU build and search, k = 10, on more and more threads.

python -m benchmarks.threads [WORKLOAD ...] [--threads N ...] [--rounds N]
"""

import argparse
import math

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.timing import timed
from benchmarks.workloads import WORKLOADS, Problem, Workload, gaussian
from tonari._utils.workers import available_cores
from tonari.search.searcher import Searcher


def low_rank(rows: int = 100_000, columns: int = 768, queries: int = 10_000) -> Problem:
    """Like images: the spread along the i-th principal axis falls as 1 / i."""
    X, y, Q = gaussian(rows, columns, queries)
    axes = np.linalg.qr(np.random.default_rng(1).standard_normal((columns, columns)))[0]
    mixing = (axes / np.arange(1, columns + 1)[:, None]).astype(np.float32)
    return X @ mixing, y, Q @ mixing


SCALED = {
    "gaussian384": WORKLOADS["gaussian384"],
    "gaussian3": WORKLOADS["gaussian3"],
    "low-rank": Workload("Low-rank 100,000 × 768, 10,000 queries", low_rank),
}


def _built(X: np.ndarray, threads: int) -> Searcher:
    searcher = Searcher(X, n_jobs=threads)
    searcher.prepare()
    return searcher


def _scale(workload: Workload, thread_counts: list[int], rounds: int) -> str:
    X, _, Q = workload.load()
    searcher = Searcher(X)
    expected = searcher.nearest(Q, workload.k)  # this compiles, too
    best = dict.fromkeys(thread_counts, (math.inf, math.inf))  # seconds in all, and to build
    for _ in range(rounds):
        for threads in thread_counts:
            with threadpool_limits(threads):
                searcher, building = timed(_built, X, threads)
                found, searching = timed(searcher.nearest, Q, workload.k)
            np.testing.assert_equal(found[:2], expected[:2])
            best[threads] = min(best[threads], (building + searching, building))
    first = best[thread_counts[0]][0]
    cells = [f"{total:.3f} ({build:.3f}), {first / total:.1f}×" for total, build in best.values()]
    return f"| {workload.title} | {searcher.engine().name} | {' | '.join(cells)} |"


def main() -> None:
    cores = available_cores()
    doubling = sorted({cores, *(2**power for power in range(cores.bit_length()))})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"any of: {', '.join(SCALED)}")
    parser.add_argument("--threads", type=int, nargs="+", default=doubling)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    for key in set(arguments.workloads) - set(SCALED):
        parser.error(f"there is no workload {key}")

    print("By number of threads: best seconds in all (of which to build), and the speed-up.\n")
    print(f"| Work | Algorithm | {' | '.join(map(str, arguments.threads))} |")
    print("|---" * (2 + len(arguments.threads)) + "|")
    for key in arguments.workloads or SCALED:
        print(_scale(SCALED[key], arguments.threads, arguments.rounds), flush=True)


if __name__ == "__main__":
    main()
