"""A fast float32 matrix product whose rounding, unlike BLAS's, is the same in any batch."""

import numpy as np

from tonari._numba.jit import kernel
from tonari._numba.vectors import load, splat, store
from tonari._utils.arrays import Array

TILE_ROWS, PANEL = 4, 16  # a tile's running sums fit in registers


def as_panels(matrix: Array) -> Array:
    """Lay a matrix out as (panels, its rows, PANEL), with zeros after its last column."""
    inner, columns = matrix.shape
    count = -(-columns // PANEL)
    padded = np.zeros((inner, count * PANEL), np.float32)
    padded[:, :columns] = matrix
    return np.ascontiguousarray(padded.reshape(inner, count, PANEL).transpose(1, 0, 2))


@kernel
def _multiply(rows: Array, panels: Array, sums: Array) -> None:
    count, inner = rows.shape
    width = sums.shape[1]
    for panel in range(len(panels)):
        for row in range(0, count, TILE_ROWS):
            first = second = third = fourth = splat(np.float32(0), PANEL)
            for at in range(inner):
                weights = load(panels, (panel * inner + at) * PANEL, PANEL)
                first = first + weights * rows[row, at]
                second = second + weights * rows[row + 1, at]
                third = third + weights * rows[row + 2, at]
                fourth = fourth + weights * rows[row + 3, at]
            start = row * width + panel * PANEL
            store(sums, start, first)
            store(sums, start + width, second)
            store(sums, start + 2 * width, third)
            store(sums, start + 3 * width, fourth)


def panel_product(rows: Array, panels: Array, columns: int) -> Array:
    """`rows @ matrix` for the `as_panels` of a matrix. Each sum adds its terms in order."""
    padded = np.zeros((-(-len(rows) // TILE_ROWS) * TILE_ROWS, panels.shape[1]), np.float32)
    padded[: len(rows)] = rows
    sums = np.empty((len(padded), len(panels) * PANEL), np.float32)
    _multiply(padded, panels, sums)
    return sums[: len(rows), :columns]
