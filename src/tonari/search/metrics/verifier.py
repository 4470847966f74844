"""Lets kernels call any metric's distance function on the stored rows.

All distance functions share one signature: (float64 query, row in its stored type, columns, float64
parameters). Kernels call them by address, and so compile once for all metrics and types.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tonari._numba.deferred import types
from tonari._numba.jit import address_of, inline, int64
from tonari._numba.scalars import Pointer, call_distance, pointer_to, prefetch
from tonari._utils.arrays import CACHE_LINE, Array

Distance: TypeAlias = Callable[[Pointer, Pointer, int, Pointer], float]


PREFETCHED_BYTES = 4096  # of one row
BYTES_AHEAD, MAX_ROWS_AHEAD = 2 * PREFETCHED_BYTES, 8


class Verifier(NamedTuple):
    """A distance function bound to stored rows, which kernels see as plain bytes."""

    address: int
    row_bytes: Array  # (rows, bytes per row) uint8
    parameters: Array


@functools.cache
def _address(function: Distance, dtype: np.dtype[Any]) -> int:
    doubles = types.CPointer(types.float64)
    row = types.CPointer(getattr(types, dtype.name))
    return address_of(function, types.float64(doubles, row, types.int64, doubles))


def bind(function: Distance, parameters: Array, rows: Array) -> Verifier:
    """Compile a distance function for the type of `rows`, and pair it with them."""
    return Verifier(_address(function, rows.dtype), rows.view(np.uint8), parameters)


@inline
def rows_ahead(verifier: Verifier) -> int:
    """How many rows to fetch ahead, so that memory is kept busy."""
    size = min(int64(verifier.row_bytes.shape[1]), PREFETCHED_BYTES)
    return min(BYTES_AHEAD // size, MAX_ROWS_AHEAD)


@inline
def fetch_row(verifier: Verifier, row: int) -> None:
    """Ask for a stored row ahead of its use."""
    size = verifier.row_bytes.shape[1]
    first, last = row * size, row * size + min(size, PREFETCHED_BYTES) - 1
    while first < last:
        prefetch(verifier.row_bytes, first)
        first += CACHE_LINE
    prefetch(verifier.row_bytes, last)


@inline
def distance(verifier: Verifier, queries: Array, query: int, row: int) -> float:
    """The one distance from `queries[query]`, in float64, to a stored row."""
    columns = queries.shape[1]
    return float(
        call_distance(
            verifier.address,
            pointer_to(queries, query * columns),
            pointer_to(verifier.row_bytes, row * verifier.row_bytes.shape[1]),
            columns,
            pointer_to(verifier.parameters, 0),
        )
    )
