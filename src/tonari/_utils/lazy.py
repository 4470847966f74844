"""A value that is built when it is first needed."""

import os
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from tonari._utils.workers import Workers

Part = TypeVar("Part", covariant=True)


class Lazy(Generic[Part]):
    """Holds a costly part of an index. The first thread that asks builds it, and others wait."""

    def __init__(self, build: Callable[[Workers], Part], workers: Workers) -> None:
        self._build, self._threads = build, workers.threads
        self._part: Part | None = None
        self._locks: dict[int, threading.Lock] = {}  # by process: a fork may copy one that is held

    @property
    def is_built(self) -> bool:
        return self._part is not None

    def get(self) -> Part:
        """Return the part, building it if this is the first call."""
        if self._part is not None:
            return self._part
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            if self._part is None:
                self._part = self._build(Workers(self._threads))
            return self._part
