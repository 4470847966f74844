"""One small network in training: its layers, their gradients, and the AdamW step."""

from typing import NamedTuple

import numpy as np
import scipy.sparse

from tonari._numba.jit import kernel
from tonari._utils.arrays import Array, Table
from tonari.encoding.learned.recipes import Recipe

MEAN_MEMORY, SQUARE_MEMORY = 0.9, 0.98  # Adam's betas


class Layers(NamedTuple):
    """A network's weights, as in `LearnedMap`."""

    linear: Array
    first: Array
    bias: Array
    second: Array

    def apply(self, inputs: Table) -> Array:
        """Map rows through BLAS, whose rounding depends on the batch."""
        mapped = inputs @ self.linear
        if self.bias.size:
            hidden = inputs @ self.first
            hidden += self.bias
            mapped += np.maximum(hidden, 0, out=hidden) @ self.second
        return np.asarray(mapped)


@kernel
def _adam(state: Array, rows: Array, gradient: Array, rate: np.float32, kept: np.float32) -> None:
    """`state` stacks the weights, and the running mean and mean square of their gradients."""
    for at in range(len(rows)):
        weights, means, squares = state[0, rows[at]], state[1, rows[at]], state[2, rows[at]]
        for column in range(gradient.shape[1]):
            # The small terms keep a dead unit's numbers from becoming subnormal, which is slow.
            slope = gradient[at, column] + np.float32(1e-15)
            mean = means[column] + np.float32(1 - MEAN_MEMORY) * (slope - means[column])
            square = squares[column]
            square += np.float32(1 - SQUARE_MEMORY) * (slope * slope - square)
            means[column], squares[column] = mean, square
            move = mean / (np.sqrt(square) + np.float32(1e-8))
            weights[column] = kept * weights[column] - rate * move


class Weights:
    """A matrix that AdamW trains."""

    def __init__(self, start: Array, rate: float, decay: float) -> None:
        self._state = np.zeros((3, *start.shape), np.float32)
        self._all_rows = np.arange(len(start))
        self._rate, self._decay = rate, decay
        self.values = self._state[0]
        self.values[:] = start

    def update(self, gradient: Array, pace: float, rows: Array | None = None) -> None:
        """Take a step, on `rows` alone if they are given. `pace` multiplies the rate."""
        rate, kept = np.float32(self._rate * pace), np.float32(1 - self._decay)
        _adam(self._state, self._all_rows if rows is None else rows, gradient, rate, kept)


class Network:
    """A linear map plus one hidden layer, behind a learned scale for each original column.

    Weight decay on both the scales and the layers acts as a group lasso, which silences columns
    that tell nothing.
    """

    def __init__(
        self, recipe: Recipe, owners: Array, energy: float, random: np.random.Generator
    ) -> None:
        """`owners` gives each input's column, and `energy` the mean squared length of a row."""
        self._recipe, self._random, self._steps = recipe, random, 0
        self._owners = np.unique(owners, return_inverse=True)[1]
        count, hidden, width = len(owners), recipe.hidden, recipe.width

        def drawn(rows: int, columns: int, size: float, rate: float) -> Weights:
            start = random.standard_normal((rows, columns), np.float32) * size
            return Weights(start, rate, recipe.rate * recipe.decay)

        unit = 1 / np.sqrt(energy)
        rate = recipe.rate * min(1, 4 * unit)
        self._linear = drawn(count, width, recipe.linear_size * unit / np.sqrt(width), rate)
        self._first = drawn(count, hidden, unit, rate)
        self._bias = drawn(1, hidden, 0.3, recipe.rate)
        size = recipe.second_size / np.sqrt(max(hidden, 1) * width)
        self._second = drawn(hidden, width, size, recipe.rate * min(1, np.sqrt(128 / (hidden + 1))))
        self._scales = Weights(
            np.ones((1, self._owners.max() + 1)),
            recipe.scale_rate,
            recipe.scale_rate * recipe.scale_decay,
        )
        # Drawing a mask for each step would cost as much as the step; a window on these serves.
        is_kept = random.random(2 * recipe.batch * hidden + 1, np.float32) >= recipe.dropout
        self._masks = is_kept / np.float32(1 - recipe.dropout)
        if recipe.noise:
            self._noise = random.standard_normal(
                2 * recipe.batch * count + 1, np.float32
            ) * np.float32(recipe.noise)

    def layers(self) -> Layers:
        """A copy of the weights, with the scales multiplied in."""
        scales = self._scales.values[0, self._owners, None]
        return Layers(
            scales * self._linear.values,
            scales * self._first.values,
            self._bias.values[0].copy(),
            self._second.values.copy(),
        )

    def _window(self, pool: Array, shape: tuple[int, ...]) -> Array:
        size = shape[0] * shape[1]
        start = self._random.integers(len(pool) - size)
        return pool[start : start + size].reshape(shape)

    def forward(self, inputs: Table) -> Array:
        """Map a batch with dropout, and remember what `backward` needs."""
        self._touched: Array | None = None
        if scipy.sparse.issparse(inputs):  # a step costs only the columns that its batch holds
            touched, columns = np.unique(inputs.indices, return_inverse=True)
            shape = inputs.shape[0], len(touched)
            inputs = scipy.sparse.csr_matrix((inputs.data, columns, inputs.indptr), shape)
            self._touched = touched.astype(np.int64)
        elif self._recipe.noise:
            inputs = inputs + self._window(self._noise, inputs.shape)
        rows = slice(None) if self._touched is None else self._touched
        self._inputs, self._input_scales = inputs, self._scales.values[0, self._owners[rows], None]
        mapped = inputs @ (self._input_scales * self._linear.values[rows])
        if self._recipe.hidden:
            hidden = inputs @ (self._input_scales * self._first.values)
            hidden += self._bias.values
            self._gates = self._window(self._masks, hidden.shape) * (hidden > 0)
            hidden *= self._gates
            self._hidden = hidden
            mapped += hidden @ self._second.values
        return np.asarray(mapped)

    def backward(self, by_mapped: Array) -> None:
        """Take a step, given the loss's gradient by the result of `forward`."""
        self._steps += 1
        pace = np.sqrt(1 - SQUARE_MEMORY**self._steps) / (1 - MEAN_MEMORY**self._steps)
        by_outputs = [(self._linear, by_mapped)]
        if self._recipe.hidden:
            by_hidden = by_mapped @ self._second.values.T
            by_hidden *= self._gates
            self._second.update(self._hidden.T @ by_mapped, pace)
            self._bias.update(by_hidden.sum(axis=0, keepdims=True), pace)
            by_outputs.append((self._first, by_hidden))
        rows = slice(None) if self._touched is None else self._touched
        by_scale = np.zeros(len(self._input_scales), np.float32)
        for weights, by_output in by_outputs:
            gradient = self._inputs.T @ by_output
            by_scale += np.einsum("ij,ij->i", gradient, weights.values[rows])
            gradient *= self._input_scales
            weights.update(gradient, pace, self._touched)
        by_owner = np.bincount(self._owners[rows], by_scale, self._scales.values.size)
        self._scales.update(by_owner[None].astype(np.float32), pace)
