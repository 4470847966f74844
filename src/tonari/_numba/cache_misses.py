"""What happens when a kernel is not on disk: it is announced and compiled, or the call ends."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar

LISTENERS: list[Callable[[], None]] = []


class NotOnDiskError(Exception):
    """A kernel would have to be compiled, inside `not_compiling`."""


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


def before_compiling() -> None:
    if not may_compile():
        raise NotOnDiskError
    for listen in LISTENERS:
        listen()
