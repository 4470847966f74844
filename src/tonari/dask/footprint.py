"""How much memory an index holds, so that Dask knows when to spill it and what moving it costs."""

from collections.abc import Iterable
from typing import Any

import numpy as np

OWN_PACKAGES = ("tonari.", "scipy.sparse.")


def _contents(value: Any) -> Iterable[Any]:
    if isinstance(value, np.ndarray):
        return [value.base]
    if isinstance(value, dict):
        return value.values()
    if isinstance(value, list | tuple):
        return value
    is_ours = type(value).__module__.startswith(OWN_PACKAGES)
    return getattr(value, "__dict__", {}).values() if is_ours else ()


def array_bytes(root: Any) -> int:
    """The size of all arrays that `root` leads to. Memory that several share counts once."""
    seen, waiting, total = set(), [root], 0
    while waiting:
        value = waiting.pop()
        if id(value) not in seen:
            seen.add(id(value))
            waiting.extend(_contents(value))
            if isinstance(value, np.ndarray) and not isinstance(value.base, np.ndarray):
                total += value.nbytes
    return total
