"""How kernels are compiled and cached. Every compiled function goes through these decorators."""

import contextlib
import functools
import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, event, sigutils
from numba.core.ccallback import CFunc

from tonari._numba import host

Function = TypeVar("Function", bound=Callable[..., Any])

# Casts for kernels, where the results act as plain ints. Passing `int64(0)` for 0 also keeps Numba
# from compiling a helper once more for that constant.
int32, int64 = (cast(Callable[[Any], int], kind) for kind in (np.int32, np.int64))

# Python allocates and kernels only compute. Without Numba's runtime, passing an array to a helper
# costs no atomic reference count.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}


@functools.cache
def _kernel_sources_hash() -> str:
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        source = path.read_bytes()
        if b"numba" in source:
            digest.update(source)
    return digest.hexdigest()


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's disk cache, which by itself misses changes in a callee's file and in settings."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CacheFile(
            self._cache_path, self._impl.filename_base, source_stamp=_kernel_sources_hash()
        )

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        settings = tuple(host.UNIT), bool(numba.config.BOUNDSCHECK)
        return super()._index_key(signature, codegen), settings

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs only the next start's time
            super().save_overload(signature, compiled)


class _CacheFile(caching.IndexDataCacheFile):  # type: ignore[misc]
    """Stores each entry's key with its code.

    Numba numbers entries as they come, so two processes that compile different signatures at once
    can claim one file. The loser must see a miss, not the other's code.
    """

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (key, self._source_stamp, data))

    def load(self, key: Any) -> Any:
        entry = super().load(key)
        return entry[2] if entry and entry[:2] == (key, self._source_stamp) else None


def _attach_cache(compiled: Any, function: Callable[..., Any]) -> None:
    with contextlib.suppress(RuntimeError):  # no cache folder is writable: carry on uncached
        compiled._cache = _Cache(function)


def kernel(function: Function) -> Function:
    """Compile an entry point on its first call. It releases the GIL, and is cached on disk."""
    compiled = numba.njit(function, nogil=True, no_cfunc_wrapper=True, **_OPTIONS)
    _attach_cache(compiled, function)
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


_C_FUNCTIONS: dict[Any, CFunc] = {}  # keeps the code behind each address alive


def address_of(function: Callable[..., Any], signature: Any) -> int:
    """Compile `function` with the C calling convention, so that kernels can take it as a number."""
    key = function, signature
    if key not in _C_FUNCTIONS:
        compiled = CFunc(function, sigutils.normalize_signature(signature), {}, dict(_OPTIONS))
        _attach_cache(compiled, function)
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
