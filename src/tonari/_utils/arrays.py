"""Array types for annotations, aligned arrays, and repeatable samples of rows."""

import functools
import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Table: TypeAlias = Any  # a 2-D NumPy array or a SciPy sparse matrix

CACHE_LINE = 64
GOLDEN_RATIO = (1 + 5**0.5) / 2


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Like `np.empty`, but starting on a cache line: a load that straddles two costs double."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + CACHE_LINE, np.uint8)
    start = -memory.__array_interface__["data"][0] % CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


def scattered(count: int) -> Array:
    """The numbers below `count`, in an order of which every beginning is spread over them all."""
    return np.argsort(np.arange(count) * GOLDEN_RATIO % 1)


@functools.lru_cache(maxsize=16)
def _drawn(count: int, size: int) -> Array:
    return np.random.default_rng(0).choice(count, min(size, count), replace=False)


def sample_of(count: int, size: int) -> Array:
    """Up to `size` distinct numbers below `count`, in no order, and the same on every call."""
    return _drawn(count, size).copy()
