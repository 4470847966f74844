"""Times Tonari beside its peers, each in its own process, taking turns.

python -m benchmarks.search [WORKLOAD ...] [--rounds N] [--limit SECONDS] [--without PEER]
"""

import argparse
import contextlib
import importlib.util
import math
import multiprocessing
import pickle
import re
import tempfile
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from benchmarks.contenders import CONTENDERS
from benchmarks.workloads import ONE_BY_ONE, OWN_ROWS, WORKLOADS, Workload
from tests import reference

OURS = "Tonari"
CHECKED_QUERIES = 10
SETUP_SECONDS = 300
SHORTEST_TURN = 0.3  # quicker work is repeated for this long, and its best time counts
PAUSE_SECONDS = 0.3  # lets the last contender's threads stop spinning
HOPELESS = 3  # a slow peer that is this many times behind the best gets no more turns


def _megabytes(field: str) -> float:
    """From Linux's account of this process; NaN elsewhere."""
    status = Path("/proc/self/status")
    found = re.search(rf"{field}:\s*(\d+)", status.read_text()) if status.exists() else None
    return int(found[1]) / 1024 if found else math.nan


def _job(workload: Workload, make: Callable[[], Any], X: Any, y: Any, Q: Any) -> Callable[[], Any]:
    if workload.mode == OWN_ROWS:
        return lambda: make().fit(X, y).kneighbors(None)
    if workload.mode == ONE_BY_ONE:
        model = make().fit(X, y)
        return lambda: [model.predict(query[None]) for query in Q]
    return lambda: make().fit(X, y).predict(Q)


def _check_against_scan(workload: Workload, model: Any, X: Any, Q: Any) -> None:
    """Search as in the timed job, and compare a sample of the lists with a float64 scan."""
    is_own = workload.mode == OWN_ROWS
    distances, indices = model.kneighbors(None if is_own else Q)
    for query in np.linspace(0, len(indices) - 1, CHECKED_QUERIES, dtype=int):
        asked = (X if is_own else Q)[query : query + 1]
        if scipy.sparse.issparse(X):
            from sklearn.metrics import pairwise_distances

            scanned = pairwise_distances(asked.astype(float), X.astype(float), workload.metric)
        else:
            pieces = np.array_split(X, X.size // 2**16 + 1)
            scanned = np.hstack(
                [reference.distance_matrix(p, asked, workload.metric) for p in pieces]
            )
        if is_own:
            scanned[0, query] = np.inf
        expected = reference.nearest_in(scanned, workload.k)
        np.testing.assert_array_equal(indices[query], expected[1][0])
        tolerance = 1e-12 if scipy.sparse.issparse(X) else 0
        np.testing.assert_allclose(distances[query], expected[0][0], rtol=tolerance)


def _serve(name: str, key: str, problem: Path, connection: Connection) -> None:
    """Runs in the contender's own process. Each request gets (seconds, peak megabytes)."""
    workload = WORKLOADS[key]
    with problem.open("rb") as file:
        X, y, Q = pickle.load(file)

    def make() -> Any:
        return CONTENDERS[name].make(workload)

    make()  # imports are not part of the work
    idle = _megabytes("VmRSS")
    job, calls = _job(workload, make, X, y, Q), Q.shape[0] if workload.mode == ONE_BY_ONE else 1
    connection.send(None)
    while connection.recv() == "time":
        times: list[float] = []
        while sum(times) < SHORTEST_TURN:
            start = time.perf_counter()
            job()
            times.append(time.perf_counter() - start)
        connection.send((min(times) / calls, _megabytes("VmHWM") - idle))
    model = make().fit(X, y)
    _check_against_scan(workload, model, X, Q)
    connection.send(model.algorithm_)


class Runner:
    """One contender's process, and its best time so far."""

    def __init__(self, name: str, key: str, problem: Path) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(name, key, problem, theirs))
        self._process.start()
        theirs.close()
        self.name, self.seconds, self.megabytes, self.failure = name, math.inf, math.nan, ""
        self._reply(SETUP_SECONDS)

    def _reply(self, limit: float) -> Any:
        try:
            if self._connection.poll(limit):
                return self._connection.recv()
            self.failure = f"over {limit:g} s"
        except EOFError:
            self.failure = "failed"
        self.close()
        if self.name == OURS:
            raise SystemExit(f"{OURS}: {self.failure}")
        return None

    def take_turn(self, limit: float) -> None:
        time.sleep(PAUSE_SECONDS)
        self._connection.send("time")
        if reply := self._reply(limit):
            self.seconds, self.megabytes = min(self.seconds, reply[0]), reply[1]

    def check(self) -> str:
        self._connection.send("check")
        return str(self._reply(SETUP_SECONDS))

    def close(self) -> None:
        self._process.kill()
        self._process.join()

    def __str__(self) -> str:
        if self.seconds == math.inf:
            return self.failure
        return f"{self.seconds:.3g} s" if self.seconds >= 0.01 else f"{self.seconds * 1000:.3g} ms"


def _compare(key: str, problem: Path, names: list[str], rounds: int, limit: float) -> str:
    with contextlib.closing(Runner(OURS, key, problem)) as compiling:
        compiling.take_turn(SETUP_SECONDS)
    with contextlib.ExitStack() as stack:
        ours, *peers = (
            stack.enter_context(contextlib.closing(Runner(n, key, problem))) for n in names
        )
        for _ in range(rounds):
            ours.take_turn(limit)
            for peer in peers:
                best = min(other.seconds for other in peers)
                is_hopeless = max(HOPELESS * best, 1) < peer.seconds < math.inf
                if not (peer.failure or is_hopeless):
                    peer.take_turn(limit)
        algorithm = ours.check()
    fastest, *others = sorted(peers, key=lambda peer: peer.seconds)
    cells = (
        WORKLOADS[key].title,
        f"{ours} ({algorithm})",
        f"{fastest.name} {fastest}",
        f"**{fastest.seconds / ours.seconds:.1f}×**" if fastest.seconds < math.inf else "",
        f"{ours.megabytes:.0f} / {fastest.megabytes:.0f}",
        ", ".join(f"{peer.name} {peer}" for peer in others),
    )
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"any of: {', '.join(WORKLOADS)}")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--limit", type=float, default=30, help="seconds for one turn")
    parser.add_argument("--without", action="append", default=[], choices=list(CONTENDERS)[1:])
    arguments = parser.parse_args()
    for key in set(arguments.workloads) - set(WORKLOADS):
        parser.error(f"there is no workload {key}")

    print("| Work | Tonari | Fastest peer | Ratio | Peak MB, Tonari / that peer | Other peers |")
    print("|---|---|---|---|---|---|")
    for key in arguments.workloads or WORKLOADS:
        workload = WORKLOADS[key]
        try:
            X, y, Q = workload.load()
        except FileNotFoundError as error:
            print(f"| {workload.title} | not run: {error} |")
            continue
        names = [
            name
            for name, contender in CONTENDERS.items()
            if name not in arguments.without
            and importlib.util.find_spec(contender.package)
            and contender.applies(workload, X)
        ]
        with tempfile.TemporaryDirectory() as folder:
            problem = Path(folder, "problem.pickle")
            problem.write_bytes(pickle.dumps((X, y, Q), protocol=5))
            print(_compare(key, problem, names, arguments.rounds, arguments.limit), flush=True)


if __name__ == "__main__":
    main()
