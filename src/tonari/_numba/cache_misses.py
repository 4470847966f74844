"""What happens when a kernel is not on disk: it is announced and compiled, or the call ends."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path

LISTENERS: list[Callable[[], None]] = []


class NotOnDiskError(Exception):
    """A kernel would have to be compiled, inside `not_compiling`.

    `ledger` is a file beside where it would be kept, if anywhere, for the time that its lack costs.
    """

    def __init__(self, ledger: Path | None = None) -> None:
        self.ledger = ledger

    def charge(self, seconds: float) -> float:
        """Add to that time, and return all that every process has added."""
        if self.ledger is None:
            return 0.0
        # A byte for each millisecond, since appending needs no lock.
        with contextlib.suppress(OSError), self.ledger.open("ab") as file:
            file.write(bytes(round(1000 * seconds)))
            return file.tell() / 1000
        return 0.0


_MAY_COMPILE = ContextVar("may_compile", default=True)


def may_compile() -> bool:
    return _MAY_COMPILE.get()


@contextlib.contextmanager
def not_compiling() -> Iterator[None]:
    """Let this thread, and any that share its tasks, call only kernels that are at hand."""
    before = _MAY_COMPILE.set(False)
    try:
        yield
    finally:
        _MAY_COMPILE.reset(before)


def before_compiling(ledger: Path | None = None) -> None:
    if not may_compile():
        raise NotOnDiskError(ledger)
    for listen in LISTENERS:
        listen()
