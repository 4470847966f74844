"""Stand-ins that let a module define kernels without importing Numba, which small work never needs.

Outside a function, a module must therefore use nothing of `types`, `cgutils` or `vector_type`.
"""

import functools
import importlib
import pkgutil
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tonari._utils.workers import Workers

__all__ = ["Deferred", "cgutils", "internals", "is_numba_loaded", "types", "vector_type"]

# It imports Numba, and must register its type before anything is compiled.
_FIRST = "tonari._numba.vector_type"


def is_numba_loaded() -> bool:
    return _FIRST in sys.modules


class _Module:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # tools that only look at a module's globals ask for these
            raise AttributeError(name)
        if not is_numba_loaded():
            # On another thread, since Ctrl-C would leave it half imported for the whole process.
            Workers(1).run(importlib.import_module, ["numba"])
        importlib.import_module(_FIRST)
        return getattr(pkgutil.resolve_name(self._name), name)


if TYPE_CHECKING:
    from numba import types

    from tonari._numba import internals, vector_type
    from tonari._numba.internals import cgutils
else:
    types, cgutils = _Module("numba.types"), _Module("tonari._numba.internals:cgutils")
    internals, vector_type = _Module("tonari._numba.internals"), _Module(_FIRST)


class Deferred:
    """What `decorate` makes of a function, once Python calls it or a kernel refers to it."""

    def __init__(self, function: Callable[..., Any], decorate: Callable[[Any], Any]) -> None:
        functools.update_wrapper(self, function)
        self._decorate = functools.partial(decorate, function)

    @functools.cached_property
    def compiled(self) -> Any:
        """Numba's own object. Of two threads that make it at once, both get the first."""
        return vars(self).setdefault("compiled", self._decorate())

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        return self.compiled(*args, **keywords)

    @property
    def _numba_type_(self) -> Any:
        return internals.type_of(self.compiled)
