"""Reports progress through a context variable, so that no layer passes it on."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import TypeAlias

Watcher: TypeAlias = Callable[[int, int, str], None]  # items done, items in all, and the stage

SEARCHING, EMBEDDING = "Searching", "Embedding"
_WATCHER: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextlib.contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Make long work on this thread call `watcher`."""
    token = _WATCHER.set(watcher)
    try:
        yield
    finally:
        _WATCHER.reset(token)


def unwatched() -> contextlib.AbstractContextManager[None]:
    """Keep searches that are only steps of a larger one from reporting."""
    return watching(lambda _done, _total, _stage: None)


def reporter(total: int, stage: str = SEARCHING) -> Callable[[int], None]:
    """Return a function to call with the number of items in each finished block."""
    watcher, done = _WATCHER.get(), 0

    def advance(count: int) -> None:
        nonlocal done
        done += count
        if watcher:
            watcher(done, total, stage)

    return advance
