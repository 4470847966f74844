"""Timing for the benchmarks that compare Tonari with itself."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from typing import TypeVar

Name = TypeVar("Name")
Result = TypeVar("Result")
# In a process of its own, since a child's peak memory starts at that of its parent.
MEASURER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def measured_python(*arguments: object, **environment: str) -> tuple[float, float]:
    """Seconds, from the process's start to its end, and its peak megabytes."""
    command = [sys.executable, "-c", MEASURER, sys.executable, *map(str, arguments)]
    start = time.perf_counter()
    megabytes = float(subprocess.check_output(command, env=os.environ | environment))
    return time.perf_counter() - start, megabytes


def timed(work: Callable[..., Result], *arguments: object) -> tuple[Result, float]:
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def best_times(jobs: Mapping[Name, Callable[[], object]], rounds: int = 4) -> dict[Name, float]:
    """Each job's best time in seconds. They take turns, so that a slow spell hits all alike."""
    times: dict[Name, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            times[name].append(time.perf_counter() - start)
    return {name: min(taken) for name, taken in times.items()}


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|---" * len(titles) + "|")
