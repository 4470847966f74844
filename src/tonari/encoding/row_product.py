"""A matrix product whose rounding, unlike BLAS's, does not depend on how many rows it is given."""

import numpy as np

from tonari._numba.handover import Handover
from tonari._numba.jit import kernel
from tonari._utils.arrays import Array

_HANDOVER = Handover()


@kernel
def _add_product(rows: Array, matrix: Array, sums: Array) -> None:
    for row in range(rows.shape[0]):
        for inner in range(rows.shape[1]):
            factor = rows[row, inner]
            if factor != 0:
                for column in range(matrix.shape[1]):
                    sums[row, column] += factor * matrix[inner, column]


def product(rows: Array, matrix: Array) -> Array:
    sums = np.zeros((len(rows), matrix.shape[1]))
    rows, matrix = (np.require(each, np.float64, ("C", "W")) for each in (rows, matrix))
    if not _HANDOVER.ran(
        lambda: _add_product(rows, matrix, sums), lambda: len(matrix) * (1e-5 + 2e-9 * sums.size)
    ):
        for factors, line in zip(rows.T, matrix, strict=True):
            sums += factors[:, None] * line
    return sums
