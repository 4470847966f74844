"""Awkward data beside random data, and time and memory at ten times the size.

python -m benchmarks.scaling [cliffs] [growth]
"""

import functools
import math
import sys
import tracemalloc
from collections.abc import Callable

import numpy as np

import tonari
from benchmarks.timing import best_times, print_header, print_row
from benchmarks.workloads import fashion, gaussian
from tonari._utils.arrays import Array

K = 10
MEGABYTE = 2**20


def _awkward_rows(rows: int, columns: int) -> dict[str, Array]:
    rng = np.random.default_rng(0)
    random = rng.standard_normal((rows, columns), np.float32)
    side = math.ceil(rows ** (1 / columns))
    digits = np.arange(rows)[:, None] // float(side) ** np.arange(columns) % side
    with_outlier = random.copy()
    with_outlier[rows // 2] *= 1e12
    return {
        "random": random,
        "sorted": random[np.argsort(random[:, 0])],
        "grid": digits.astype(np.float32),
        "two points": random[rng.integers(2, size=rows)],
        "outlier": with_outlier,
    }


def _search(X: Array, Q: Array) -> object:
    return tonari.Index(X).query(Q, K)


def cliffs() -> None:
    """Queries are training rows, half of them moved by 0.5: on the grid, to cell centres."""
    print_header("Shape, queries", *_awkward_rows(4, 1))
    for columns, queries in ((3, 200_000), (8, 20_000), (16, 10_000), (128, 2000)):
        jobs = {}
        for name, X in _awkward_rows(200_000, columns).items():
            Q = X[np.random.default_rng(1).integers(len(X), size=queries)]
            Q[::2] += 0.5
            jobs[name] = functools.partial(_search, X, Q)
        random, *others = best_times(jobs, rounds=3).values()
        ratios = (f"{seconds / random:.2f}×" for seconds in others)
        print_row(f"200,000 × {columns}, {queries:,}", f"{random:.3f} s", *ratios)


def _peak_megabytes(job: Callable[[], Array]) -> float:
    """Beyond input and output. Kernels allocate nothing, so Python's own account is complete."""
    tracemalloc.start()
    output = job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return (peak - output.nbytes) / MEGABYTE


def _measure(title: str, X: Array, y: Array, Q: Array) -> None:
    model, tenth = tonari.KNeighborsClassifier(K), len(X) // 10
    algorithm = model.fit(X, y).algorithm_
    model.predict(Q[:1000])

    def fit(rows: int) -> tonari.KNeighborsClassifier:
        fitted = tonari.KNeighborsClassifier(K, algorithm=algorithm).fit(X[:rows], y[:rows])
        fitted.reference_set().searcher.prepare()
        return fitted

    small, large = best_times({n: functools.partial(fit, n) for n in (tenth, len(X))}).values()
    many = np.tile(Q, (10, 1))
    peaks = (
        _peak_megabytes(lambda rows=rows, queries=queries: fit(rows).predict(queries))
        for rows, queries in ((tenth, Q[:9]), (len(X), Q[:9]), (len(X), Q), (len(X), many))
    )
    print_row(
        f"{title} ({algorithm})",
        f"{large / small:.1f}× ({10 * math.log(len(X)) / math.log(tenth):.1f}×)",
        f"{next(peaks):.0f} → {next(peaks):.0f}",
        "{:.0f} → {:.0f}".format(*peaks),
        f"{X.nbytes / MEGABYTE:.0f}",
    )


def growth() -> None:
    print_header(
        "Rows, queries",
        "Build time, a tenth of the rows → all (n log n)",
        "MB to build, a tenth → all",
        "Peak MB, the queries → ten times as many",
        "The rows, MB",
    )
    _measure("Fashion-MNIST, 10,000", *fashion())
    for shape in ((1_000_000, 128, 500), (1_000_000, 3, 1_000_000), (10_000_000, 3, 100_000)):
        _measure("Gaussian {:,} × {}, {:,}".format(*shape), *gaussian(*shape))


if __name__ == "__main__":
    for part in (cliffs, growth):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
