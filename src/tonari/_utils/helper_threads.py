"""Threads that wait a moment for another job before they end.

A build has dozens of short stages. A new thread for each would start late, often on a busy core,
and with none of its scratch memory.
"""

import _thread
import os
import queue
import threading
from collections.abc import Callable
from typing import TypeAlias

Job: TypeAlias = Callable[[], object]

IDLE_SECONDS = 0.2


class Helpers:
    """The helper threads of one process."""

    def __init__(self) -> None:
        self.idle: list[queue.SimpleQueue[Job]] = []  # the inbox of each thread that waits
        self._choosing = threading.Lock()  # so that none ends as it is given a job

    def _serve(self, inbox: queue.SimpleQueue[Job]) -> None:
        while True:
            try:
                inbox.get(timeout=IDLE_SECONDS)()
                self.idle.append(inbox)
            except queue.Empty:
                with self._choosing:
                    if inbox.empty():
                        if inbox in self.idle:  # unless Ctrl-C came between choosing and giving
                            self.idle.remove(inbox)
                        return

    def start(self, job: Job) -> None:
        """Do a job, which must raise nothing, on a thread that has no other."""
        with self._choosing:
            if self.idle:
                self.idle.pop().put(job)
                return
        inbox = queue.SimpleQueue[Job]()
        inbox.put(job)
        # `threading` waits for each thread to start, which takes as long as a task.
        _thread.start_new_thread(self._serve, (inbox,))


HELPERS = Helpers()
if hasattr(os, "register_at_fork"):  # a child has none of its parent's threads
    os.register_at_fork(after_in_child=lambda: Helpers.__init__(HELPERS))
