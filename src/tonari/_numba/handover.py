"""Keeps small work in NumPy, until kernels are on disk or would repay their compiling.

Both ways give the same bits, so this changes only the time.
"""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator

# Compiling takes several times as long, but is done once for all later processes.
PATIENCE_SECONDS = 1.0
ALWAYS_COMPILES = os.environ.get("TONARI_COMPILE") == "1"


class NotOnDiskError(Exception):
    """A kernel would have to be compiled, while `Handover` only looks for it."""


class _Thread(threading.local):
    may_compile = True
    must_compile = False


_thread = _Thread()


def may_compile() -> bool:
    return _thread.may_compile


@contextlib.contextmanager
def compiling() -> Iterator[None]:
    """Use kernels for all of this thread's work, however small."""
    before, _thread.must_compile = _thread.must_compile, True
    try:
        yield
    finally:
        _thread.must_compile = before


class Handover:
    """The time that NumPy may still spend in place of some kernels, in this process."""

    def __init__(self) -> None:
        self._seconds_left = PATIENCE_SECONDS

    def ran(self, kernels: Callable[[], object], numpy_seconds: Callable[[], float]) -> bool:
        """Call `kernels`, unless they need compiling and NumPy can afford to do their work.

        A call that is cut short is repeated, so it must not have changed anything by then.
        """
        if not (ALWAYS_COMPILES or _thread.must_compile):
            before, _thread.may_compile = _thread.may_compile, False
            try:
                kernels()
            except NotOnDiskError:
                if (seconds := numpy_seconds()) < self._seconds_left:
                    self._seconds_left -= seconds
                    return False
            else:
                return True
            finally:
                _thread.may_compile = before
        kernels()
        return True
