"""Threads that wait a moment for another job before they end.

A build has dozens of short stages. A new thread for each would start late, often on a busy core,
and with none of its scratch memory.
"""

import _thread
import os
import queue
from collections.abc import Callable
from typing import TypeAlias

Job: TypeAlias = Callable[[], object]

IDLE_SECONDS = 0.2

_idle: list[queue.SimpleQueue[Job]] = []  # the inbox of each thread that waits
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)  # a child has none of its parent's threads


def _serve(inbox: queue.SimpleQueue[Job]) -> None:
    while True:
        try:
            inbox.get(timeout=IDLE_SECONDS)()
            _idle.append(inbox)
        except queue.Empty:
            try:
                return _idle.remove(inbox)
            except ValueError:  # it has just been chosen, and its job is on the way
                continue


def start(job: Job) -> None:
    """Do a job, which must raise nothing, on a thread that has no other."""
    try:
        _idle.pop().put(job)
    except IndexError:
        inbox = queue.SimpleQueue[Job]()
        inbox.put(job)
        # `threading` waits for each thread to start, which takes as long as a task.
        _thread.start_new_thread(_serve, (inbox,))
