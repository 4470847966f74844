"""Reports progress through a context variable, so that no layer passes it on."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import TypeAlias, TypeVar

# Items done, items in all or 0 if that is not known, and the stage's title.
Watcher: TypeAlias = Callable[[int, int, str], None]
Item = TypeVar("Item")

SEARCHING, EMBEDDING, LEARNING = "Searching", "Embedding", "Learning a distance"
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


def _retitled(title_of: Callable[[str], str]) -> contextlib.AbstractContextManager[None]:
    if not (outer := _WATCHER.get()):
        return contextlib.nullcontext()
    return watching(lambda done, total, stage: outer(done, total, title_of(stage)))


def begin(stage: str) -> None:
    """Say that a stage starts. It lasts until the next one does."""
    if watcher := _WATCHER.get():
        watcher(0, 0, stage)


def part(name: str) -> contextlib.AbstractContextManager[None]:
    """Tell the stages inside from those of other parts, as in "Fold 2 of 5: learning…"."""
    return _retitled(
        lambda stage: stage if stage == SEARCHING else f"{name}: {stage[0].lower()}{stage[1:]}"
    )


def one_search(title: str) -> contextlib.AbstractContextManager[None]:
    """Begin a stage whose progress is that of the search inside."""
    begin(title)
    return _retitled(lambda stage: title if stage == SEARCHING else stage)


def steps(items: Sequence[Item], stage: str) -> Iterator[Item]:
    """Begin a stage, and count each item as done when the next is taken."""
    begin(stage)
    advance = reporter(len(items), stage)
    for item in items:
        yield item
        advance(1)


def reporter(total: int, stage: str = SEARCHING) -> Callable[[int], None]:
    """Return a function for any thread to call with the number of items in each finished block."""
    watcher, done, turn = _WATCHER.get(), 0, threading.Lock()

    def advance(count: int) -> None:
        nonlocal done
        if watcher:
            with turn:
                done += count
                watcher(done, total, stage)

    return advance
