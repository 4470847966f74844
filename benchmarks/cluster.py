"""Times `tonari.dask` beside one process, and runs it on more rows than a worker can hold.

python -m benchmarks.cluster [spilling] [overhead]
"""

import logging
import resource
import sys
import time
from typing import Any

import dask.array as da
import distributed
import numpy as np

import tonari
import tonari.dask
from benchmarks.timing import best_times, print_header, print_row

K, COLUMNS, QUERIES, SHARD_ROWS = 10, 128, 5000, 125_000
MEGABYTE = 2**20
WORKER_BYTES = 1200 * MEGABYTE


def _client(memory_limit: int | None) -> Any:
    return distributed.Client(
        n_workers=2,
        threads_per_worker=1,
        memory_limit=memory_limit,
        host="127.0.0.1",
        dashboard_address=None,
        silence_logs=logging.ERROR,
    )


def _problem(rows: int, shard_rows: int) -> tuple[Any, Any, Any]:
    rng = da.random.default_rng(0)
    X = rng.standard_normal((rows, COLUMNS), chunks=(shard_rows, COLUMNS), dtype=np.float32)
    Q = np.random.default_rng(1).standard_normal((QUERIES, COLUMNS), np.float32)
    return X, rng.integers(10, size=rows, chunks=shard_rows), Q


def _moved_bytes(client: Any) -> int:
    logs = client.run(lambda dask_worker: list(dask_worker.transfer_incoming_log))
    return sum(entry["total"] for log in logs.values() for entry in log)


def overhead(rows: int = 1_000_000) -> None:
    """Both start with the rows in memory: that of the workers, or that of the one process."""
    parts = "Fit", "Query", "Lazy query", "Held", "Moved"
    print_header("Shards", "Two workers", "One process", "Ratio", *parts)
    for shards in (2, 8, 32):
        with _client(None) as client:
            X, y, Q = _problem(rows, rows // shards)
            X, y = client.persist([X, y])
            own = X.compute(), y.compute()
            spread, single = (
                tonari.dask.KNeighborsClassifier(K),
                tonari.KNeighborsClassifier(K, n_jobs=2),
            )
            np.testing.assert_equal(spread.fit(X, y).kneighbors(Q), single.fit(*own).kneighbors(Q))
            fit, query, alone, lazy = best_times(
                {
                    "fit": lambda model=spread, X=X, y=y: model.fit(X, y),
                    "query": lambda model=spread, Q=Q: model.predict(Q),
                    "alone": lambda model=single, own=own, Q=Q: model.fit(*own).predict(Q),
                    "lazy": lambda model=spread, Q=Q: model.predict(da.from_array(Q, -1)).compute(),
                },
                rounds=3,
            ).values()
            before = _moved_bytes(client)
            spread.predict(Q)
            moved = _moved_bytes(client) - before
            held = sum(client.nbytes([s.key for s in spread._training.shards], False).values())
            print_row(
                shards,
                *(f"{seconds:.2f} s" for seconds in (fit + query, alone)),
                f"{(fit + query) / alone:.2f}",
                *(f"{seconds:.2f} s" for seconds in (fit, query, lazy)),
                *(f"{size / MEGABYTE:.1f} MB" for size in (held, moved)),
            )


def spilling(rows: int = 4_000_000) -> None:
    """It comes first, so that the client's peak memory is that of this work alone."""
    with _client(WORKER_BYTES):
        X, y, Q = _problem(rows, SHARD_ROWS)
        start = time.perf_counter()
        model = tonari.dask.KNeighborsClassifier(K).fit(X, y)
        fitted = time.perf_counter()
        found = model.kneighbors(Q)[1][0]
        seconds = fitted - start, time.perf_counter() - fitted
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        scanned = ((X - Q[0].astype(float)) ** 2).sum(axis=1).compute()
        np.testing.assert_array_equal(found, np.argsort(scanned)[:K])
    print_header("Rows", "Their size", "A worker's limit", "The client's peak", "Fit", "Query")
    sizes = (f"{size / MEGABYTE:,.0f} MB" for size in (X.nbytes, WORKER_BYTES, peak))
    print_row(f"{rows:,}", *sizes, *(f"{each:.1f} s" for each in seconds))


if __name__ == "__main__":
    for part in (spilling, overhead):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
