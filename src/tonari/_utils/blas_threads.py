"""Keeps small matrix products on one thread."""

import contextlib
import functools
import sys
import threading
from collections.abc import Iterator
from typing import Any

_BLAS_LOCK = threading.Lock()


@functools.cache
def _thread_pools(_has_scipy: bool) -> Any:
    """Those that are loaded now. SciPy brings a BLAS of its own, perhaps later than NumPy."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread in this context.

    Its own threads ignore `n_jobs`, and spin after a call while ours need the cores.
    """
    is_first = _BLAS_LOCK.acquire(blocking=False)
    with contextlib.ExitStack() as stack:
        if is_first:
            stack.callback(_BLAS_LOCK.release)
            pools = _thread_pools("scipy.linalg" in sys.modules)
            stack.enter_context(pools.limit(limits=1, user_api="blas"))
        yield
