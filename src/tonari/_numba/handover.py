"""Keeps small work in NumPy, until kernels would repay their loading or their compiling.

Both ways give the same bits, so this changes only the time.
"""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator

from tonari._numba.cache_misses import NotOnDiskError, not_compiling
from tonari._numba.deferred import is_numba_loaded

# Compiling takes longer, but is done once for all later processes.
PATIENCE_SECONDS = 1.0
LOADING_SECONDS = 0.25  # about half of what it takes to import Numba and load a first kernel
PATIENT_PROCESSES = 2  # together, so many lose about as much time as compiling takes
ALWAYS_COMPILES = os.environ.get("TONARI_COMPILE") == "1"


class _Thread(threading.local):
    must_compile = False


_thread = _Thread()


@contextlib.contextmanager
def compiling() -> Iterator[None]:
    """Use kernels for all of this thread's work, however small."""
    before, _thread.must_compile = _thread.must_compile, True
    try:
        yield
    finally:
        _thread.must_compile = before


class Handover:
    """The time that NumPy has spent in place of some kernels, in this process."""

    def __init__(self, patience: float = PATIENCE_SECONDS) -> None:
        self.patience, self._spent = patience, 0.0

    def ran(self, kernels: Callable[[], object], numpy_seconds: Callable[[], float]) -> bool:
        """Call `kernels`, unless they are not at hand and NumPy can afford to do their work.

        A call that is cut short is repeated, so it must not have changed anything by then.
        """
        if not (ALWAYS_COMPILES or _thread.must_compile):
            seconds = None if is_numba_loaded() else numpy_seconds()
            if seconds is not None and self._affords(seconds, LOADING_SECONDS):
                return False
            try:
                with not_compiling():
                    kernels()
                return True
            except NotOnDiskError as miss:
                if self._does_without(miss, numpy_seconds() if seconds is None else seconds):
                    return False
        kernels()
        return True

    def _does_without(self, miss: NotOnDiskError, seconds: float) -> bool:
        """Whether to spare the compiling. Time past that of loading is lost in every process."""
        if not self._affords(seconds, self.patience):
            return False
        lost = min(seconds, self._spent - LOADING_SECONDS)
        return lost <= 0 or miss.charge(lost) < PATIENT_PROCESSES * self.patience

    def _affords(self, seconds: float, limit: float) -> bool:
        if self._spent + seconds >= limit:
            return False
        self._spent += seconds
        return True
