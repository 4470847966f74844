"""Float32 matrix products that add their terms in order, so a row's bits are the same in any batch.

Kernels can call them, and on the small matrices of a training step they are quicker than BLAS.
All matrices are C-ordered, with sides that are `padded`.
"""

from collections.abc import Callable

import numpy as np

from tonari._numba import host
from tonari._numba.inexact import multiply_add
from tonari._numba.jit import helper, inline, kernel
from tonari._numba.vectors import Vector, load, splat, store
from tonari._utils.arrays import Array, aligned_empty

LANES = 16
TILE_ROWS = 8
FEW_ROWS = 6  # these are quicker one by one than padded
# A tile's running sums must fit in registers.
WIDE, NARROW = (32, 16) if host.UNIT.bits == 512 else (8, 8)


def padded(count: int) -> int:
    """The next multiple of the vectors' length."""
    return -(-count // LANES) * LANES


def zeros(*shape: int) -> Array:
    """A float32 array that starts on a cache line."""
    array = aligned_empty(shape, np.float32)
    array.fill(0)
    return array


def padded_copy(matrix: Array) -> Array:
    """The matrix with zeros after its last row and column."""
    rows, columns = matrix.shape
    copy = zeros(padded(rows), padded(columns))
    copy[:rows, :columns] = matrix
    return copy


@inline
def _in_two_roundings(vector: Vector, factor: np.float32, total: Vector) -> Vector:
    return vector * factor + total


def _helper_named(function: Callable[..., None], name: str) -> Callable[..., None]:
    """Numba tells closures of one name apart only by a counter, which differs between processes.

    Kernels that were cached by different processes would then call each other's helpers.
    """
    function.__qualname__ = name
    return helper(function)


def _strip_product(lanes: int, add: Callable[..., Vector], name: str) -> Callable[..., None]:
    """Compile the product for `lanes` columns."""

    def strip(left: Array, right: Array, sums: Array, column: int) -> None:
        width = sums.shape[1]
        for row in range(0, len(sums), TILE_ROWS):
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = splat(np.float32(0), lanes)
            for at in range(len(right)):
                terms = load(right, at * width + column, lanes)
                s0, s1 = add(terms, left[row, at], s0), add(terms, left[row + 1, at], s1)
                s2, s3 = add(terms, left[row + 2, at], s2), add(terms, left[row + 3, at], s3)
                s4, s5 = add(terms, left[row + 4, at], s4), add(terms, left[row + 5, at], s5)
                s6, s7 = add(terms, left[row + 6, at], s6), add(terms, left[row + 7, at], s7)
            for offset, total in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
                store(sums, (row + offset) * width + column, total)

    return _helper_named(strip, f"strip_{lanes}_{name}")


def _whole_product(add: Callable[..., Vector], name: str) -> Callable[[Array, Array, Array], None]:
    wide, narrow = _strip_product(WIDE, add, name), _strip_product(NARROW, add, name)

    def whole(left: Array, right: Array, sums: Array) -> None:
        width = sums.shape[1]
        for column in range(0, width - WIDE + 1, WIDE):
            wide(left, right, sums, column)
        if width % WIDE:
            narrow(left, right, sums, width - NARROW)

    return _helper_named(whole, f"whole_{name}")


multiply = _whole_product(multiply_add, "fused")  # `sums = left @ right`; `left` may be transposed
_portable = _whole_product(_in_two_roundings, "portable")


@kernel
def _multiply_portably(left: Array, right: Array, sums: Array) -> None:
    _portable(left, right, sums)


@kernel
def _multiply_by_row(left: Array, right: Array, sums: Array) -> None:
    for row in range(len(left)):
        total = sums[row]
        for at in range(left.shape[1]):
            terms, factor = right[at], left[row, at]
            for column in range(len(total)):
                total[column] += terms[column] * factor


def portable_product(left: Array, right: Array) -> Array:
    """`left @ right`, with the same bits on every host. A few rows need no padding."""
    if len(left) <= FEW_ROWS:
        sums = np.zeros((len(left), right.shape[1]), np.float32)
        _multiply_by_row(left, right, sums)
        return sums
    sums = zeros(len(left), right.shape[1])
    _multiply_portably(left, right, sums)
    return sums
