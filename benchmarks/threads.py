"""Times a CPU build and search, k = 10, on more and more threads.

python -m benchmarks.threads [WORKLOAD ...] [--threads N ...] [--rounds N]
"""

import argparse
import time
from typing import NamedTuple

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from benchmarks.timing import timed
from benchmarks.workloads import WORKLOADS, Workload
from tonari._utils.workers import available_cores
from tonari.search.searcher import Searcher

SCALED = ("gaussian384", "gaussian3", "low-rank", "covertype")


def _built(X: np.ndarray, threads: int) -> Searcher:
    searcher = Searcher(X, n_jobs=threads)
    searcher.prepare()
    return searcher


class Run(NamedTuple):
    seconds: float
    building: float
    processor_seconds: float
    stolen_seconds: float


def _stolen_seconds() -> float:
    """How long a virtual machine's host has kept its cores from work that was ready."""
    return getattr(psutil.cpu_times(), "steal", 0.0)


def _serial_share(runs: list[Run], threads: int) -> float:
    """Of the work of all the runs, if every moment had either one thread or all of them busy."""
    total = Run(*np.sum(runs, axis=0))
    idle = threads * total.seconds - total.processor_seconds - total.stolen_seconds
    return idle / (threads - 1) / total.processor_seconds


def _scale(workload: Workload, thread_counts: list[int], rounds: int) -> str:
    X, _, Q = workload.load()
    first = Searcher(X)
    expected = first.nearest(Q, workload.k)  # this compiles, too
    runs: dict[int, list[Run]] = {threads: [] for threads in thread_counts}
    for _ in range(rounds):
        for threads in thread_counts:
            with threadpool_limits(threads):
                stolen, start = _stolen_seconds(), time.process_time()
                searcher, building = timed(_built, X, threads)
                found, searching = timed(searcher.nearest, Q, workload.k)
                spent = time.process_time() - start, _stolen_seconds() - stolen
            runs[threads].append(Run(building + searching, building, *spent))
            del searcher  # or the next run would be charged for freeing it
            np.testing.assert_equal(found[:2], expected[:2])
    best, most = [min(each) for each in runs.values()], thread_counts[-1]
    cells = [
        f"{run.seconds:.3f} ({run.building:.3f}), {best[0].seconds / run.seconds:.1f}×"
        for run in best
    ]
    cells.append(f"{_serial_share(runs[most], most):.1%}" if most > 1 else "")
    return f"| {workload.title} | {first.algorithm} | {' | '.join(cells)} |"


def main() -> None:
    cores = available_cores()
    doubling = sorted({cores, *(2**power for power in range(cores.bit_length()))})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help="any of benchmarks.search's")
    parser.add_argument("--threads", type=int, nargs="+", default=doubling)
    parser.add_argument("--rounds", type=int, default=24)
    arguments = parser.parse_args()
    for key in set(arguments.workloads) - set(WORKLOADS):
        parser.error(f"there is no workload {key}")

    print("By number of threads: best seconds in all (of which to build), and the speed-up.")
    print("The serial share is all idle time over all processor time, on the most threads.\n")
    print(f"| Work | Algorithm | {' | '.join(map(str, arguments.threads))} | Serial |")
    print("|---" * (3 + len(arguments.threads)) + "|")
    for key in arguments.workloads or SCALED:
        print(_scale(WORKLOADS[key], arguments.threads, arguments.rounds), flush=True)


if __name__ == "__main__":
    main()
