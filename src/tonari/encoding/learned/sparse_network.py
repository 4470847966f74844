"""A linear map of wide sparse rows in training. A step costs only the values in its batch."""

import numpy as np

from tonari._numba.inexact import multiply_add
from tonari._numba.jit import inline, int64, kernel
from tonari._numba.matrix_product import LANES
from tonari._numba.vectors import load, store
from tonari._utils.arrays import Array, Table
from tonari.encoding.learned.adam import AVERAGE, GRADIENT, VALUES, pace_at, trainable, update_row
from tonari.encoding.learned.layers import Layers
from tonari.encoding.learned.matmul import zeros
from tonari.encoding.learned.network import POOL, STRIDE, dropout_masks
from tonari.encoding.learned.recipes import Recipe


@inline
def _add_row(source: Array, row: int, factor: np.float32, sums: Array, sum_row: int) -> None:
    width = sums.shape[1]
    for column in range(0, width, LANES):
        terms, at = load(source, row * width + column, LANES), sum_row * width + column
        store(sums, at, multiply_add(terms, factor, load(sums, at, LANES)))


@kernel
def _forward(
    rows: tuple[Array, ...], batch: Array, masks: Array, start: int, values: Array, mapped: Array
) -> None:
    starts, columns, cells = rows
    for row in range(len(batch)):
        for at in range(starts[batch[row]], starts[batch[row] + 1]):
            _add_row(values, columns[at], cells[at] * masks[(start + at) % POOL], mapped, row)
        mapped[row, -1] = 1


@kernel
def _backward(
    rows: tuple[Array, ...],
    batch: Array,
    masks: Array,
    start: int,
    by_mapped: Array,
    stack: Array,
    last_steps: Array,
    step: int,
    rate: np.float32,
    kept: np.float32,
    share: float,
) -> None:
    starts, columns, cells = rows
    gradient = stack[GRADIENT]
    for row in range(len(batch)):
        for at in range(starts[batch[row]], starts[batch[row] + 1]):
            _add_row(by_mapped, row, cells[at] * masks[(start + at) % POOL], gradient, columns[at])
    for row in batch:
        for column in columns[starts[row] : starts[row + 1]]:
            if last_steps[column] < step:
                # A column's average makes up for the steps whose batches lacked it.
                own_share = np.float32(min(1.0, share * (step - last_steps[column])))
                update_row(stack, int64(column), np.float32(1), rate, kept, own_share)
                last_steps[column] = step
                for axis in range(gradient.shape[1]):
                    gradient[column, axis] = 0


class SparseNetwork:
    """Has the methods of `Network`, but no hidden layer and no column scales."""

    def __init__(
        self, recipe: Recipe, table: Table, energy: float, random: np.random.Generator
    ) -> None:
        self._rows = table.indptr, table.indices, table.data
        count, width, unit = table.shape[1], recipe.width, 1 / np.sqrt(energy)
        size = np.float32(recipe.linear_size * unit / np.sqrt(width))
        self._stack = trainable(random.standard_normal((count, width), np.float32) * size)
        self._last_steps, self._steps = np.zeros(count, np.int64), 0
        self._rate, self._kept = recipe.rate * unit, np.float32(1 - recipe.rate * recipe.decay)
        self._masks = dropout_masks(POOL, recipe.input_dropout, random)
        self._mapped = zeros(recipe.batch, width)

    def layers(self) -> Layers:
        linear = self._stack[AVERAGE, : len(self._last_steps), :-1].copy()
        return Layers.of_matrix(linear)

    def forward(self, batch: Array) -> Array:
        self._steps += 1
        self._drawn = self._rows, batch, self._masks, self._steps * STRIDE
        self._mapped[:] = 0
        _forward(*self._drawn, self._stack[VALUES], self._mapped)
        return self._mapped

    def backward(self, by_mapped: Array, pace: float, share: float) -> None:
        rate = np.float32(self._rate * pace * pace_at(self._steps))
        stack, last_steps, kept = self._stack, self._last_steps, self._kept
        _backward(*self._drawn, by_mapped, stack, last_steps, self._steps, rate, kept, share)
