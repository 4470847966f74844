"""Spreads tasks, whose kernels release the GIL, over threads."""

import collections
import contextlib
import contextvars
import functools
import os
import queue
import threading
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.helper_threads import HELPERS

Task = TypeVar("Task")
Result = TypeVar("Result")

PIECE_VALUES = 1 << 17  # so many stay in a core's cache, from one of NumPy's steps to the next
# Threads that pass over fewer values at a time often sleep for want of the GIL, and wake slowly.
THREAD_VALUES = 1 << 19
WAKING_SECONDS = 0.1


@functools.cache
def _allowed_cores(_affinity: int) -> int:
    """joblib also reads a container's quota, which takes too long for every small search."""
    import joblib

    return int(joblib.cpu_count())


def available_cores() -> int:
    """The cores that this process may use, by its affinity, its quota and OMP_NUM_THREADS."""
    cores = _allowed_cores(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0)
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cores, int(asked)) if asked.isdecimal() and int(asked) else cores


def thread_count(n_jobs: int | None) -> int:
    """None and -1 mean every available core, -2 all but one, and so on."""
    if n_jobs is None:
        return available_cores()
    return n_jobs if n_jobs > 0 else max(1, available_cores() + 1 + n_jobs)


def spans(count: int, size: int, start: int = 0) -> list[slice]:
    """Cover `start` to `count` with slices of at most `size`."""
    return [slice(at, min(at + size, count)) for at in range(start, count, size)]


class _Batch(Generic[Task, Result]):
    """Tasks that any thread may take, and what became of them."""

    def __init__(self, work: Callable[[Task], Result], tasks: Sequence[Task]) -> None:
        self._work, self.waiting = work, collections.deque(enumerate(tasks))
        self._results: dict[int, Result] = {}
        self._faults: dict[int, BaseException] = {}
        self._news = queue.SimpleQueue[None]()  # an item for each task that has ended

    def _take_one(self, kept: type[BaseException]) -> bool:
        try:
            number, task = self.waiting.popleft()
        except IndexError:
            return False
        try:
            self._results[number] = self._work(task)
        except kept as fault:
            self.waiting.clear()
            self._faults[number] = fault
        self._news.put(None)
        return True

    def help_out(self, has_ended: threading.Event) -> None:
        while self._take_one(BaseException):
            pass
        has_ended.set()

    def result(self, number: int, *, is_sharing: bool) -> Result:
        """Wait for a task to end, and take others meanwhile if this thread `is_sharing`."""
        while number not in self._results:
            if number in self._faults:
                raise self._faults[number]
            if not (is_sharing and self._take_one(Exception)):
                with contextlib.suppress(queue.Empty):
                    self._news.get(timeout=WAKING_SECONDS)  # an endless wait can miss a Ctrl-C
        return self._results[number]


class Workers:
    """Runs the tasks of one build or search.

    The calling thread does no long task, so that it can take Ctrl-C. It then sets `stop`, which
    long kernels poll. A fault sets it too, and is raised once no task is under way. Other threads
    see the caller's context variables.
    """

    def __init__(self, threads: int, stop: Array | None = None) -> None:
        self.threads = threads
        self.stop = np.zeros(1, np.uint8) if stop is None else stop

    def run(
        self,
        work: Callable[[Task], Result],
        tasks: Sequence[Task],
        *,
        is_brief: bool = False,
        on_done: Callable[[Result], None] = lambda _result: None,
    ) -> list[Result]:
        """Do every task, and return the results in order. Brief work stays on this thread."""
        if is_brief:
            results = []
            for task in tasks:
                results.append(work(task))
                on_done(results[-1])
            return results
        return self._spread(work, tasks, on_done, is_sharing=False)

    def share(
        self,
        work: Callable[[Task], Result],
        tasks: Sequence[Task],
        *,
        on_done: Callable[[Result], None] = lambda _result: None,
    ) -> list[Result]:
        """As `run`, for tasks so short that this thread takes them too."""
        if min(self.threads, len(tasks)) <= 1:
            return self.run(work, tasks, is_brief=True, on_done=on_done)
        return self._spread(work, tasks, on_done, is_sharing=True)

    def _spread(
        self,
        work: Callable[[Task], Result],
        tasks: Sequence[Task],
        on_done: Callable[[Result], None],
        *,
        is_sharing: bool,
    ) -> list[Result]:
        batch, results, endings = _Batch(work, tasks), [], []
        try:
            for _ in range(min(self.threads, len(tasks)) - is_sharing):
                context, ending = contextvars.copy_context(), threading.Event()
                HELPERS.start(functools.partial(context.run, batch.help_out, ending))
                endings.append(ending)
            for number in range(len(tasks)):  # in order, so that the same fault always comes first
                results.append(batch.result(number, is_sharing=is_sharing))
                on_done(results[-1])
        except BaseException as fault:
            batch.waiting.clear()
            self.stop[0] = 1
            for ending in endings:  # Python must not exit under a thread that is in the compiler
                threading.Thread(target=ending.wait, daemon=False).start()
            if isinstance(fault, Exception):
                # The caller may do the work another way, and a late task would write over it.
                while not all(ending.wait(WAKING_SECONDS) for ending in endings):
                    pass
            raise
        return results

    def each_piece(
        self, work: Callable[[slice], object], rows: int, columns: int, *, multiple: int = 1
    ) -> None:
        """Pass over rows in pieces that are each worth a thread, and start at a `multiple`."""
        size = max(1, THREAD_VALUES // (columns * multiple)) * multiple
        if 0 < rows <= size:
            work(slice(0, rows))
        else:
            self.share(lambda piece: self.stop[0] or work(piece), spans(rows, size))
