"""Spreads tasks, whose kernels release the GIL, over threads."""

import collections
import contextlib
import contextvars
import functools
import os
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from typing import TypeVar

import numpy as np

from tonari._utils import helper_threads

Task = TypeVar("Task")
Result = TypeVar("Result")

# Passes over rows go in pieces of about this many values, which stay in a core's cache.
PIECE_VALUES = 1 << 17
# Each piece takes the GIL a few times, so many threads would queue for it unless pieces grew.
THREADS_PER_PIECE, MAX_PIECE_GROWTH = 4, 4
# Starting a thread costs about as much as a pass over this many values.
THREAD_VALUES = 1 << 19
TASKS_PER_THREAD = 16  # so that none waits long for another's last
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


def _awaited(future: Future[Result]) -> Result:
    """Wait for a result, waking now and then: an endless wait can miss a Ctrl-C."""
    while not future.done():
        with contextlib.suppress(TimeoutError):
            future.exception(WAKING_SECONDS)
    return future.result()


class Workers:
    """Runs the tasks of one build or search.

    The calling thread does no long task, so that it can take Ctrl-C. It then sets `stop`, which
    long kernels poll. Other threads see its context variables.
    """

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.stop = np.zeros(1, np.uint8)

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
        futures: list[Future[Result]] = [Future() for _ in tasks]
        waiting = collections.deque(zip(tasks, futures, strict=True))

        def take_task(kept: type[BaseException]) -> bool:
            try:
                task, future = waiting.popleft()
            except IndexError:
                return False
            try:
                future.set_result(work(task))
            except kept as error:
                waiting.clear()
                future.set_exception(error)
            return True

        def help_out(has_ended: threading.Event) -> None:
            while take_task(BaseException):
                pass
            has_ended.set()

        endings = []
        try:
            for _ in range(min(self.threads, len(tasks)) - is_sharing):
                context, ending = contextvars.copy_context(), threading.Event()
                helper_threads.start(functools.partial(context.run, help_out, ending))
                endings.append(ending)
            for future in futures:  # in order, so that the same fault is always reported first
                while is_sharing and not future.done() and take_task(Exception):
                    pass
                on_done(_awaited(future))
        except BaseException:
            waiting.clear()
            self.stop[0] = 1
            for ending in endings:  # Python must not exit under a thread that is in the compiler
                threading.Thread(target=ending.wait).start()
            raise
        return [future.result() for future in futures]

    def each_piece(
        self, work: Callable[[slice], object], rows: int, columns: int, *, multiple: int = 1
    ) -> None:
        """Pass over rows in cache-sized pieces, which start at multiples of `multiple`."""
        values = PIECE_VALUES * min(-(-self.threads // THREADS_PER_PIECE), MAX_PIECE_GROWTH)
        size = max(1, values // (columns * multiple)) * multiple
        if 0 < rows <= size:
            work(slice(0, rows))
            return
        pieces = spans(rows, size)

        def work_through(some: Iterable[slice]) -> None:
            for piece in some:
                if not self.stop[0]:
                    work(piece)

        per_task = max(THREAD_VALUES // values, len(pieces) // (TASKS_PER_THREAD * self.threads))
        tasks = [pieces[span] for span in spans(len(pieces), per_task)]
        self.share(work_through, tasks)
