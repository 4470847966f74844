"""Float32 matrices for `matrix_product`, which gives a row the same bits in any batch.

On the small matrices of a training step it is quicker than BLAS. All are C-ordered, with sides that
are `padded`.
"""

import numpy as np

from tonari._numba.matrix_product import LANES, product_function
from tonari._utils.arrays import Array, aligned_empty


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


def portable_product(left: Array, right: Array) -> Array:
    """`left @ right`, with the same bits on every host. Only `right` need be padded."""
    left, right = np.ascontiguousarray(left, np.float32), np.ascontiguousarray(right, np.float32)
    (count, depth), width = left.shape, right.shape[1]
    assert depth <= len(right)
    assert not width % LANES
    sums = np.empty((count, width), np.float32)
    addresses = left.ctypes.data, right.ctypes.data, sums.ctypes.data
    product_function(is_fused=False)(*addresses, count, depth, width, depth, 1)
    return sums
