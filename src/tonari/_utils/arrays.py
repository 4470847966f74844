"""Array types for annotations, aligned and reused arrays, and repeatable samples of rows."""

import functools
import math
import sys
import threading
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import scipy
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Table: TypeAlias = Any  # a 2-D NumPy array or a SciPy sparse matrix

CACHE_LINE = 64
MAX_SCRATCH_BYTES = 1 << 22
GOLDEN_RATIO = (1 + 5**0.5) / 2


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Like `np.empty`, but starting on a cache line: a load that straddles two costs double."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + CACHE_LINE, np.uint8)
    start = -memory.__array_interface__["data"][0] % CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


class Scratch(threading.local):
    """Working memory that each thread uses again, so an array lasts only until its next request.

    On Dask's workers, malloc hands every large block back, and each new one must be paged in.
    """

    _memory: Array = np.empty(0, np.uint8)

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if size > MAX_SCRATCH_BYTES:
            return np.empty(shape, dtype)
        if size > len(self._memory):
            self._memory = np.empty(size, np.uint8)
        return np.ndarray(shape, dtype, self._memory)


def issparse(value: object) -> bool:
    """As SciPy's, but without loading `scipy.sparse`, which `import scipy` leaves until its use."""
    if isinstance(value, np.ndarray) or "scipy.sparse" not in sys.modules:
        return False
    return bool(scipy.sparse.issparse(value))


def dense(table: Table) -> Array:
    return np.asarray(table.toarray() if issparse(table) else table)


def stacked(*tables: Table) -> Table:
    """The rows of some arrays, or of some sparse matrices, one after another."""
    if isinstance(tables[0], np.ndarray):
        return np.concatenate(tables)
    return scipy.sparse.vstack(tables, format="csr")


def side_by_side(tables: Sequence[Table]) -> Table:
    """The columns of some tables of the same rows. It is sparse if any of them is."""
    if all(isinstance(table, np.ndarray) for table in tables):
        return np.hstack(tables)
    return scipy.sparse.hstack([scipy.sparse.csr_matrix(table) for table in tables], format="csr")


def is_zero_row(table: Table) -> Array:
    """Whether each row is all zero. A sparse table must store no zeros."""
    return np.asarray(~table.any(axis=1) if isinstance(table, np.ndarray) else table.getnnz(1) == 0)


def scattered(count: int) -> Array:
    """The numbers below `count`, in an order of which every beginning is spread over them all."""
    return np.argsort(np.arange(count) * GOLDEN_RATIO % 1)


@functools.lru_cache(maxsize=16)
def _drawn(count: int, size: int) -> Array:
    return np.random.default_rng(0).choice(count, min(size, count), replace=False)


def sample_of(count: int, size: int) -> Array:
    """Up to `size` distinct numbers below `count`, in no order, and the same on every call."""
    return _drawn(count, size).copy()
