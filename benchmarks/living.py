"""Times changes to a model, filters, and the server.

python -m benchmarks.living [changes] [filters] [one_row] [server]
"""

import asyncio
import functools
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import psutil

import tonari
from benchmarks import data
from benchmarks.timing import best_times, print_header, print_row, timed
from benchmarks.workloads import clinc
from tonari.data.reading import read

K, CHANGES = 10, 300
CLIENTS, REQUESTS, PERIODS = 16, 100_000, 5


def _milliseconds(seconds: Any) -> str:
    return f"{np.median(seconds) * 1e3:.2f} ms"


def changes() -> None:
    """Each change is made to the model that the last one gave, and then one row is decided."""
    X, y, Q, labels = data.clinc150()
    print_header("Rows", "Change", "Median", "Then decide", "Together, mean", "Decide, unchanged")
    for copies in (1, 10):
        noise = np.random.default_rng(0).normal(0, 0.01, (copies, *X.shape)).astype(np.float32)
        rows = (X + noise * (np.arange(copies) > 0)[:, None, None]).reshape(-1, X.shape[1])
        options = {"k": K, "weights": "distance", "metric": "cosine", "scale": "none"}
        first = tonari.train(rows.astype(X.dtype), np.tile(y, copies), **options)
        unchanged = [timed(first.decide, Q[at : at + 1])[1] for at in range(CHANGES)]
        for name, change in {
            "with_rows": lambda model, at: model.with_rows(Q[at : at + 1], labels[at : at + 1]),
            "without_rows": lambda model, at: model.without_rows([1 + 37 * at]),
            "with_labels": lambda model, at: model.with_labels([1 + 37 * at], [labels[at]]),
        }.items():
            model, times = first, np.empty((CHANGES, 2))
            change(first, 0).decide(Q[:1])  # this compiles
            for at in range(CHANGES):
                model, times[at, 0] = timed(change, model, at)
                times[at, 1] = timed(model.decide, Q[-at - 1][None])[1]
            cells = map(_milliseconds, (*times.T, times.sum(axis=1).mean(), unchanged))
            print_row(f"{len(rows):,}", f"`{name}`", *cells)


def filters() -> None:
    """The filter is new in every round, so any index of its own is built in the time."""
    X, y, Q = clinc()
    index, rng = tonari.Index(X, "cosine"), np.random.default_rng(0)
    shares = (0.001, 0.01, 0.1, 0.5, 0.8, 0.9, 0.97, 0.99, 1)
    print_header("Queries, rows allowed", "No filter", *(f"{share:.1%}" for share in shares))
    for count in (len(Q), 1000):
        for name, units in {"at random": np.arange(len(X)), "by intent": y}.items():

            def filtered(share: float, units: Any = units, count: int = count) -> None:
                ranks = rng.permutation(units.max() + 1)[units]
                index.query(Q[-count:], K, where=ranks < share * (units.max() + 1))

            jobs = {share: functools.partial(filtered, share) for share in shares}
            plain, *times = best_times(
                {0: functools.partial(index.query, Q[-count:], K)} | jobs
            ).values()
            print_row(f"{count:,}, {name}", f"{plain:.3f} s", *(f"{t / plain:.2f}" for t in times))


@functools.cache
def _adult() -> tuple[tonari.Model, list[dict[str, Any]]]:
    path = data.public("adult/adult.data.gz")
    rows = read(data.public("adult/adult.test.gz")).features[:2000]
    return tonari.train(path), json.loads(rows.to_json(orient="records"))


def one_row() -> None:
    model, rows = _adult()
    predictor, described = model._predictor, model.describe()
    searcher, features = (
        predictor.reference_set().searcher,
        predictor.encode(predictor.intake.values(rows)),
    )
    times = [
        (timed(model.decide, row)[1], timed(searcher.nearest, each[None], predictor.k + 1)[1])
        for row, each in zip(rows, features, strict=True)
    ]
    whole, search = np.transpose(times)
    print_header("Adult, one dict", "Model.decide", "The search", "The rest")
    title = f"{described['distance']} distance, k = {described['k']}"
    print_row(title, *map(_milliseconds, (whole, search, whole - search)))


async def _client(port: int, bodies: list[bytes], count: int, times: list[float]) -> None:
    """Plain sockets, since a library's client would take more of the cores than the server."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    head = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    for at in range(count):
        body, start = bodies[at % len(bodies)], time.perf_counter()
        writer.write(head + b"Content-Length: %d\r\n\r\n" % len(body) + body)
        headers = await reader.readuntil(b"\r\n\r\n")
        assert headers.startswith(b"HTTP/1.1 200"), headers
        await reader.readexactly(int(headers.split(b"content-length: ")[1].split(b"\r")[0]))
        times.append(time.perf_counter() - start)
    writer.close()


async def _load(port: int, bodies: list[bytes], clients: int, count: int) -> list[float]:
    times: list[float] = []
    await asyncio.gather(
        *(_client(port, bodies[at::clients], count // clients, times) for at in range(clients))
    )
    return times


def server() -> None:
    model, rows = _adult()
    bodies = [json.dumps({"rows": [row]}).encode() for row in rows]
    print_header("Clients", "Requests", "A second", "Median", "99th percentile", "Memory after")
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "adult.tonari"))
        command = [sys.executable, "-m", "tonari", "serve", path, "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                port = int(process.stdout.readline().split("127.0.0.1:")[1].partition("/")[0])
                for clients, count in [(1, 1000), *[(CLIENTS, REQUESTS // PERIODS)] * PERIODS]:
                    times, seconds = timed(asyncio.run, _load(port, bodies, clients, count))
                    percentiles = map(_milliseconds, np.quantile(times, [0.5, 0.99]))
                    memory = f"{psutil.Process(process.pid).memory_info().rss / 2**20:.1f} MB"
                    print_row(
                        clients, f"{count:,}", f"{count / seconds:,.0f}", *percentiles, memory
                    )
            finally:
                process.terminate()


if __name__ == "__main__":
    for part in (changes, filters, one_row, server):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
