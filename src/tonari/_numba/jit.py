"""How kernels are compiled and cached. Every compiled function goes through these decorators."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from tonari._numba import host, internals
from tonari._numba.sources import source_hash

Function = TypeVar("Function", bound=Callable[..., Any])

# Casts for kernels, where the results act as plain ints. Passing `int64(0)` for 0 also keeps Numba
# from compiling a helper once more for that constant.
int32, int64 = (cast(Callable[[Any], int], kind) for kind in (np.int32, np.int64))

_OPTIONS = {**internals.NO_RUNTIME, "error_model": "numpy"}
# What changes the machine code, besides the source and the processor.
_SETTINGS = tuple(host.UNIT), bool(numba.config.BOUNDSCHECK)


def kernel(function: Function) -> Function:
    """Compile an entry point on its first call. It releases the GIL, and is cached on disk."""
    compiled = numba.njit(function, nogil=True, no_cfunc_wrapper=True, **_OPTIONS)
    internals.attach_cache(compiled, function, _SETTINGS)
    return cast(Function, compiled)


def _internal(function: Function, *, forceinline: bool) -> Function:
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(function, forceinline=forceinline, **wrappers, **_OPTIONS))


def helper(function: Function) -> Function:
    """Compile a function that only kernels may call."""
    return _internal(function, forceinline=False)


def inline(function: Function) -> Function:
    """Compile a helper that is always merged into its caller."""
    return _internal(function, forceinline=True)


def by_address(function: Function) -> Function:
    """Mark a function that `address_of` compiles once its argument types are known."""
    source_hash(function.__module__)  # read now: by then, the file may be newer than this code
    return function


_C_FUNCTIONS: dict[Any, Any] = {}  # keeps the code behind each address alive


def address_of(function: Callable[..., Any], signature: Any) -> int:
    """Compile `function` with the C calling convention, so that kernels can take it as a number."""
    key = function, signature
    if key not in _C_FUNCTIONS:
        compiled = internals.c_function(function, signature, _OPTIONS)
        internals.attach_cache(compiled, function, _SETTINGS)
        compiled.compile()
        _C_FUNCTIONS.setdefault(key, compiled)
    return cast(int, _C_FUNCTIONS[key].address)


@contextlib.contextmanager
def on_first_compile(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` once if anything is compiled, as opposed to loaded from the cache."""

    class Listener(event.Listener):  # type: ignore[misc]
        notified = False

        def on_start(self, _event: Any) -> None:
            if not self.notified:
                self.notified = True
                notify()

        def on_end(self, _event: Any) -> None:
            pass

    with event.install_listener("numba:run_pass", Listener()):
        yield
