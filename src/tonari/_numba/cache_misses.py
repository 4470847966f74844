"""What happens when a kernel is not on disk: it is announced and compiled, or the call ends."""

import contextlib
import threading
from collections.abc import Callable, Iterator

LISTENERS: list[Callable[[], None]] = []


class NotOnDiskError(Exception):
    """A kernel would have to be compiled, inside `not_compiling`."""


class _Thread(threading.local):
    may_compile = True


_thread = _Thread()


def may_compile() -> bool:
    return _thread.may_compile


@contextlib.contextmanager
def not_compiling() -> Iterator[None]:
    """Let this thread call only those kernels that are loaded or on disk."""
    before, _thread.may_compile = _thread.may_compile, False
    try:
        yield
    finally:
        _thread.may_compile = before


def before_compiling() -> None:
    if not may_compile():
        raise NotOnDiskError
    for listen in LISTENERS:
        listen()
