"""The AdamW optimiser, which also keeps a running average of the weights."""

import numpy as np

from tonari._numba.inexact import inverse_sqrt, multiply_add
from tonari._numba.jit import helper
from tonari._numba.matrix_product import LANES
from tonari._numba.vectors import lane_sum, load, splat, store
from tonari._utils.arrays import Array
from tonari.encoding.learned.matmul import padded, zeros

MEAN_MEMORY, SQUARE_MEMORY = 0.9, 0.98  # Adam's betas
# A trained matrix is a stack of these.
VALUES, GRADIENT, MEAN, SQUARE, AVERAGE = range(5)


def trainable(start: Array) -> Array:
    """The stack for a matrix that starts as `start`, padded with zeros."""
    rows, columns = start.shape
    stack = zeros(5, padded(rows), padded(columns))
    stack[VALUES, :rows, :columns] = stack[AVERAGE, :rows, :columns] = start
    return stack


def pace_at(step: int) -> float:
    """The factor on the rate that makes up for the means' starting at 0."""
    return float((1 - SQUARE_MEMORY**step) ** 0.5 / (1 - MEAN_MEMORY**step))


@helper
def update_row(
    stack: Array, row: int, scale: np.float32, rate: np.float32, kept: np.float32, share: np.float32
) -> np.float32:
    """Take a step on a row that acts as `scale` times its values. Returns the slope by `scale`.

    The gradient, and the average, are those of the scaled row. The average moves by `share`.
    """
    size, width = stack[0].size, stack.shape[2]
    by_scale = splat(np.float32(0), LANES)
    for at in range(row * width, (row + 1) * width, LANES):
        values, gradient = load(stack, at, LANES), load(stack, GRADIENT * size + at, LANES)
        mean, square = load(stack, MEAN * size + at, LANES), load(stack, SQUARE * size + at, LANES)
        average = load(stack, AVERAGE * size + at, LANES)
        by_scale = multiply_add(values, gradient, by_scale)
        # The small term keeps a dead unit's numbers from becoming subnormal, which is slow.
        slope = gradient * scale + 1e-14
        mean = multiply_add(slope - mean, np.float32(1 - MEAN_MEMORY), mean)
        square = multiply_add(slope * slope - square, np.float32(1 - SQUARE_MEMORY), square)
        values = multiply_add(mean * inverse_sqrt(square + 1e-16), -rate, values * kept)
        store(stack, at, values)
        store(stack, MEAN * size + at, mean)
        store(stack, SQUARE * size + at, square)
        store(stack, AVERAGE * size + at, multiply_add(values * scale - average, share, average))
    return np.float32(lane_sum(by_scale))
