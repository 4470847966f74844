"""How kernels are compiled and cached. Every compiled function goes through these decorators."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import numpy as np

from tonari._numba import cache_misses, host
from tonari._numba.deferred import Deferred, internals
from tonari._numba.sources import source_hash

Function = TypeVar("Function", bound=Callable[..., Any])

# Casts for kernels, where the results act as plain ints. Passing `int64(0)` for 0 also keeps Numba
# from compiling a helper once more for that constant.
int32, int64 = (cast(Callable[[Any], int], kind) for kind in (np.int32, np.int64))

# What changes the machine code, besides the source and Numba's own settings.
_SETTINGS = *host.UNIT, host.HAS_VNNI


def _cached(compiled: Any, function: Callable[..., Any]) -> Any:
    internals.attach_cache(compiled, function, _SETTINGS)
    return compiled


def kernel(function: Function) -> Function:
    """Compile an entry point on its first call. It releases the GIL, and is cached on disk."""
    source_hash(function.__module__)  # read now: by then, the file may be newer than this code
    deferred = Deferred(function, lambda own: _cached(internals.njit(own, nogil=True), own))
    return cast(Function, deferred)


def _internal(function: Function, *, forceinline: bool) -> Function:
    options = {"forceinline": forceinline, "no_cpython_wrapper": True}
    return cast(Function, Deferred(function, lambda own: internals.njit(own, **options)))


def helper(function: Function) -> Function:
    """Compile a function that only kernels may call."""
    return _internal(function, forceinline=False)


def inline(function: Function) -> Function:
    """Compile a helper that is always merged into its caller."""
    return _internal(function, forceinline=True)


def by_address(function: Function) -> Function:
    """Mark a function that `address_of` compiles once its argument types are known."""
    source_hash(function.__module__)  # as in `kernel`
    return function


_C_FUNCTIONS: dict[Any, Any] = {}  # keeps the code behind each address alive


def address_of(function: Callable[..., Any], signature: Any) -> int:
    """Compile `function` with the C calling convention, so that kernels can take it as a number."""
    key = function, signature
    if key not in _C_FUNCTIONS:
        compiled = _cached(internals.c_function(function, signature), function)
        compiled.compile()
        _C_FUNCTIONS.setdefault(key, compiled)
    return cast(int, _C_FUNCTIONS[key].address)


@contextlib.contextmanager
def on_first_compile(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` once if anything is compiled, as opposed to loaded from the cache."""
    waiting = [notify]

    def listen() -> None:
        while waiting:
            waiting.pop()()

    cache_misses.LISTENERS.append(listen)
    try:
        yield
    finally:
        cache_misses.LISTENERS.remove(listen)
