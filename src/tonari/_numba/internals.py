"""The disk cache of compiled code, and every other use of a name that Numba keeps private.

If a new Numba drops one of these names, tests/search/test_kernel_cache.py says which.
"""

import contextlib
import hashlib
import pickle
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding
from numba import extending
from numba.core import caching, cgutils, serialize, sigutils
from numba.core.ccallback import CFunc
from numba.core.codegen import get_host_cpu_features
from numba.core.registry import cpu_target

from tonari._numba import cache_misses
from tonari._numba.sources import source_hash

__all__ = [
    "attach_cache",
    "c_function",
    "cgutils",
    "cpu_features",
    "cpu_name",
    "intrinsic",
    "njit",
    "type_of",
]

# Python allocates and kernels only compute. Without Numba's runtime, passing an array to a helper
# costs no atomic reference count.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}


def njit(function: Callable[..., Any], **options: bool) -> Any:
    return numba.njit(function, no_cfunc_wrapper=True, **options, **_OPTIONS)


def intrinsic(typer: Callable[..., Any]) -> Any:
    return extending.intrinsic(prefer_literal=True)(typer)


def type_of(compiled: Any) -> Any:
    """Numba's type for what `njit` or `intrinsic` has made, perhaps while it was compiling."""
    cpu_target.typing_context.refresh()
    return cpu_target.typing_context.resolve_value_type(compiled)


def cpu_name() -> str:
    return str(numba.config.CPU_NAME or binding.get_host_cpu_name())


def cpu_features() -> str:
    given = numba.config.CPU_FEATURES
    return str(get_host_cpu_features() if given is None else given)


def attach_cache(compiled: Any, function: Callable[..., Any], settings: Any) -> None:
    """Keep the machine code of `compiled` on disk, one version for each value of `settings`."""
    try:
        cache = _Cache(function, (settings, bool(numba.config.BOUNDSCHECK)))
    except RuntimeError:  # no cache folder is writable
        cache = _NoCache()
    compiled._cache = cache  # noqa: SLF001, RUF100


def c_function(function: Callable[..., Any], signature: Any) -> Any:
    """Make what `numba.cfunc` makes, but not yet compiled, so that a cache can be attached."""
    return CFunc(
        function, sigutils.normalize_signature(signature), {}, {**_OPTIONS, "forceinline": True}
    )


class _NoCache(caching.NullCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> None:
        cache_misses.before_compiling()


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's disk cache, which by itself misses changes in a callee's file and in settings."""

    def __init__(self, function: Callable[..., Any], settings: Any) -> None:
        super().__init__(function)
        self._settings = settings
        stamp = source_hash(function.__module__) + numba.__version__.encode()
        self._cache_file = _CacheFiles(Path(self._cache_path), self._impl.filename_base, stamp)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return super()._index_key(signature, codegen), self._settings

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba sets up its compiler before it looks, which alone takes longer than small work.
        if not (cache_misses.may_compile() or self._cache_file.has_any()):
            raise cache_misses.NotOnDiskError(self._cache_file.ledger)
        compiled = super().load_overload(signature, context)
        if compiled is None:
            cache_misses.before_compiling(self._cache_file.ledger)
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs only the next start's time
            super().save_overload(signature, compiled)


class _CacheFiles:
    """One file for each signature of a function: a checksum, then the key and the machine code.

    The checksum covers the source's stamp too, so a stale, empty, cut or damaged file is a miss,
    and is written again. There is no index, which two processes could each overwrite.
    """

    def __init__(self, folder: Path, name: str, stamp: bytes) -> None:
        self._folder, self._name, self._stamp = folder, name, stamp
        self.ledger = folder / f"{name}.missed"

    def _path(self, key: Any) -> Path:
        digest = hashlib.sha256(repr(key).encode()).hexdigest()
        return self._folder / f"{self._name}.{digest[:12]}.nbc"

    def _checksum(self, payload: bytes) -> bytes:
        return hashlib.sha256(self._stamp + payload).digest()

    def has_any(self) -> bool:
        return any(self._folder.glob(f"{self._name}.*.nbc"))

    def load(self, key: Any) -> Any:
        try:
            content = self._path(key).read_bytes()
        except OSError:
            return None
        checksum, payload = content[:32], content[32:]
        if checksum != self._checksum(payload):
            return None
        stored_key, code = pickle.loads(payload)
        return code if stored_key == key else None

    def save(self, key: Any, code: Any) -> None:
        payload = serialize.dumps((key, code))
        unfinished = self._folder / f"{uuid.uuid4().hex}.tmp"
        try:
            unfinished.write_bytes(self._checksum(payload) + payload)
            unfinished.replace(self._path(key))
            self.ledger.unlink(missing_ok=True)
        finally:
            unfinished.unlink(missing_ok=True)
