"""The line on a terminal that says what a command is doing."""

import collections
import threading
import time

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    SpinnerColumn,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
)

from tonari._utils.progress import EMBEDDING, SEARCHING

QUIET_SECONDS = 0.3  # a search that ends sooner gets no bar
REFRESHES_PER_SECOND = 4


class ProgressLine:
    """Shows one stage at a time, and no bar ever falls back under its title.

    `work` is the first stage of a command that names its stages, whose searches are then only
    steps. With `SEARCHING`, the searches are the work. With None, only embedding shows.
    """

    def __init__(self, work: str | None, console: Console) -> None:
        self._work, self._start = work, time.monotonic()
        self._has_stages = work not in (None, SEARCHING)
        self._stage, self._done = "", 0
        self._turn, self._is_closed = threading.Lock(), False
        self._passes: collections.Counter[str] = collections.Counter()
        self._bar = Progress(
            SpinnerColumn("line"),
            TextColumn("{task.description}", markup=False),
            BarColumn(20),
            TaskProgressColumn(),
            TimeElapsedColumn(),
            console=console,
            transient=True,
            redirect_stdout=False,
            refresh_per_second=REFRESHES_PER_SECOND,
        )
        if work and self._has_stages:
            self.report(0, 0, work)

    def report(self, done: int, total: int, stage: str) -> None:
        """A `progress.Watcher`."""
        is_shown = self._work == SEARCHING if stage == SEARCHING else self._has_stages
        if not (is_shown or stage == EMBEDDING) or not self._bar.console.is_interactive:
            return
        with self._turn:
            if not self._is_closed:  # after Ctrl-C, a worker may still finish its step
                self._show(done, total, stage)

    def _show(self, done: int, total: int, stage: str) -> None:
        if stage != self._stage or done < self._done or 0 < done == self._done:
            self._begin(stage)
        self._done = done
        # A finished count would stop the spinner and the clock, while the stage goes on.
        self._bar.update(
            self._bar.task_ids[0], completed=min(done, 0.99 * total), total=total or None
        )
        if self._has_stages or (done < total and time.monotonic() - self._start > QUIET_SECONDS):
            self._bar.start()
        else:
            self._hide()  # results may be printed next

    def _begin(self, stage: str) -> None:
        self._stage = stage
        self._passes[stage] += 1
        for task in self._bar.task_ids:
            self._bar.remove_task(task)
        count = self._passes[stage]
        self._bar.add_task(stage + f", pass {count}" * (count > 1), total=None)

    def close(self) -> None:
        with self._turn:
            self._is_closed = True
            self._hide()

    def _hide(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
