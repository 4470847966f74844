"""Times `auto` beside every forced algorithm, on the batch workloads.

python -m benchmarks.planner [WORKLOAD ...]
"""

import functools
import sys
import time
from typing import Any

import scipy.sparse

import tonari
from benchmarks.timing import best_times, print_header, print_row
from benchmarks.workloads import BATCH, WORKLOADS, Workload

FORCED = ("brute", "projection", "kd_tree", "ball_tree", "naive")
TRIAL_SHARE = 100
HOPELESS = 8


def _fit(workload: Workload, algorithm: str, X: Any, y: Any) -> tonari.KNeighborsClassifier:
    model = tonari.KNeighborsClassifier(workload.k, metric=workload.metric, algorithm=algorithm)
    return model.fit(X, y)


def _projected_seconds(workload: Workload, algorithm: str, X: Any, y: Any, Q: Any) -> float:
    """From a few queries, so that a hopeless algorithm does not run for an hour."""
    model, few = _fit(workload, algorithm, X, y), Q[: min(max(len(Q) // TRIAL_SHARE, 20), 200)]
    model.predict(few[:1])
    start = time.perf_counter()
    model.predict(few)
    return (time.perf_counter() - start) * len(Q) / len(few)


def _compare(workload: Workload) -> None:
    X, y, Q = workload.load()
    if scipy.sparse.issparse(X) or workload.metric == "inner_product":
        return  # one screen serves it

    def job(algorithm: str) -> object:
        return _fit(workload, algorithm, X, y).predict(Q)

    chosen = _fit(workload, "auto", X, y).algorithm_
    projected = {name: _projected_seconds(workload, name, X, y, Q) for name in FORCED}
    timed = [name for name in FORCED if projected[name] <= HOPELESS * projected[chosen]]
    times = best_times({name: functools.partial(job, name) for name in ["auto", *timed]}, rounds=3)
    cells = (f"{times[n]:.3g}" if n in times else f"~{projected[n]:.0f}" for n in FORCED)
    ratio = times["auto"] / min(times[name] for name in timed)
    print_row(workload.title, f"{times['auto']:.3g} ({chosen})", *cells, f"{ratio:.2f}")


def main() -> None:
    print("Seconds to fit and predict; ~ marks a projection from a few queries.")
    print_header("Work", "auto", *FORCED, "auto / best")
    for key in sys.argv[1:] or WORKLOADS:
        if WORKLOADS[key].mode == BATCH:
            _compare(WORKLOADS[key])


if __name__ == "__main__":
    main()
