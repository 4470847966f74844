"""Times choosing k, and drawing a decision map, beside scikit-learn.

python -m benchmarks.selection [pendigits] [fashion-mnist] [map] [--rounds N]
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import neighbors
from sklearn.model_selection import GridSearchCV

import tonari
from benchmarks import data
from tonari.statistics.decision_map import grid

Job = Callable[[], Any]

GRID = {"n_neighbors": list(range(1, 31)), "weights": ["uniform", "distance"]}
FOLDS = 5
FASHION_ROWS = 10_000
SHORTEST_TURN = 1.0  # quicker work is repeated for this long, and its best time counts
PAUSE_SECONDS = 0.3  # lets the last contender's threads stop spinning


def _turn(job: Job) -> tuple[float, Any]:
    time.sleep(PAUSE_SECONDS)
    times: list[float] = []
    while sum(times) < SHORTEST_TURN:
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return min(times), result


def _race(ours: Job, theirs: dict[str, Job], rounds: int, gap: Callable[[Any, Any], str]) -> None:
    ours()  # compiles
    jobs = {"Tonari": ours, **theirs}
    turns = [{name: _turn(job) for name, job in jobs.items()} for _ in range(rounds)]
    best = {name: min(each[name][0] for each in turns) for name in jobs}
    print(f"  {'Tonari':32}{best['Tonari']:9.3f} s")
    for name in theirs:
        ratio, note = best[name] / best["Tonari"], gap(turns[0]["Tonari"][1], turns[0][name][1])
        print(f"  {name:32}{best[name]:9.3f} s {ratio:6.1f}×   {note}", flush=True)


def _choose_k(X: Any, y: Any, arguments: argparse.Namespace) -> None:
    def search(n_jobs: int) -> Job:
        model = neighbors.KNeighborsClassifier()
        return lambda: GridSearchCV(model, GRID, cv=FOLDS, n_jobs=n_jobs).fit(X, y)

    def gap(ours: Any, theirs: Any) -> str:
        gaps = ours.cv_results_["mean_test_score"] - theirs.cv_results_["mean_test_score"]
        return f"scores differ by at most {np.abs(gaps).max():.4f}"

    _race(
        lambda: tonari.KNeighborsClassifierCV(**GRID, cv=FOLDS).fit(X, y),
        {f"GridSearchCV, n_jobs={n_jobs}": search(n_jobs) for n_jobs in arguments.peer_jobs},
        arguments.rounds,
        gap,
    )


def pendigits(arguments: argparse.Namespace) -> None:
    _choose_k(*data.pendigits()[:2], arguments)


def fashion_mnist(arguments: argparse.Namespace) -> None:
    X, y = data.fashion_mnist()[:2]
    # As float32, which is scikit-learn's fastest type; on uint8 it leaves its optimised path.
    _choose_k(X[:FASHION_ROWS].astype(np.float32), y[:FASHION_ROWS], arguments)


def decision_map(arguments: argparse.Namespace) -> None:
    problem = tonari.datasets.problem("two-gaussians")
    (X, y), points = problem.sample(2000, 0), grid(problem.bounds, 512)[2]

    def predict(n_jobs: int) -> Job:
        return lambda: neighbors.KNeighborsClassifier(15, n_jobs=n_jobs).fit(X, y).predict(points)

    _race(
        lambda: tonari.decision_map(tonari.KNeighborsClassifier(15).fit(X, y), problem.bounds, 512),
        {f"predict, n_jobs={n_jobs}": predict(n_jobs) for n_jobs in arguments.peer_jobs},
        arguments.rounds,
        lambda ours, theirs: f"{np.sum(ours.label.ravel() != theirs)} cells differ",
    )


WORKLOADS = {"pendigits": pendigits, "fashion-mnist": fashion_mnist, "map": decision_map}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=", ".join(WORKLOADS))
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument(
        "--peer-jobs", type=int, nargs="+", default=[1, -1], help="scikit-learn's n_jobs to try"
    )
    arguments = parser.parse_args()
    for name in set(arguments.workloads) - set(WORKLOADS):
        parser.error(f"{name} is no workload; use {', '.join(WORKLOADS)}")
    for name in arguments.workloads or WORKLOADS:
        print(name, flush=True)
        WORKLOADS[name](arguments)


if __name__ == "__main__":
    main()
