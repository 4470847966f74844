"""Reports a search's progress through a context variable, so that no layer passes it on."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar

_WATCHER: ContextVar[Callable[[int, int], None] | None] = ContextVar("watcher", default=None)


@contextlib.contextmanager
def watching(watcher: Callable[[int, int], None]) -> Iterator[None]:
    """Make searches on this thread call `watcher(queries done, queries in all)`."""
    token = _WATCHER.set(watcher)
    try:
        yield
    finally:
        _WATCHER.reset(token)


def unwatched() -> contextlib.AbstractContextManager[None]:
    """Keep searches that are only steps of a larger one from reporting."""
    return watching(lambda _done, _total: None)


def reporter(total: int) -> Callable[[int], None]:
    """Return a function to call with the number of queries in each finished block."""
    watcher, done = _WATCHER.get(), 0

    def advance(count: int) -> None:
        nonlocal done
        done += count
        if watcher:
            watcher(done, total)

    return advance
