"""Array types for annotations, aligned arrays, and repeatable samples of rows."""

import functools
import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse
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
