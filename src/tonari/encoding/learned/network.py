"""One small network in training: a linear map plus one hidden layer, over dense inputs."""

import numpy as np

from tonari._numba.inexact import multiply_add
from tonari._numba.jit import int64, kernel
from tonari._numba.matrix_product import LANES, multiply, product_address
from tonari._numba.vectors import load, store, where
from tonari._utils.arrays import Array
from tonari.encoding.learned.adam import (
    AVERAGE,
    GRADIENT,
    VALUES,
    pace_at,
    trainable,
    update_row,
)
from tonari.encoding.learned.layers import Layers
from tonari.encoding.learned.matmul import padded, zeros
from tonari.encoding.learned.recipes import Recipe
from tonari.encoding.learned.views import View

POOL = 1 << 14  # places at which a step's window on the random numbers can start
STRIDE = 7919


def dropout_masks(size: int, dropout: float, random: np.random.Generator) -> Array:
    """Factors that drop values at random, and make up for it on the rest."""
    return np.asarray((random.random(size, np.float32) >= dropout) / np.float32(1 - dropout))


@kernel
def _forward(
    product: int,
    rows: Array,
    start: int,
    weights: tuple[Array, ...],
    pools: tuple[Array, ...],
    state: tuple[Array, ...],
) -> None:
    linear, first, bias, second, _ = weights
    input_masks, noise, masks = pools
    scales, inputs, scaled, hidden, _, direct, mapped, _ = state
    count, units = inputs.shape[1], hidden.shape[1]
    for row in range(len(rows)):
        for column in range(0, count, LANES):
            at, drawn = row * count + column, (start + row * STRIDE) % POOL + column
            values = multiply_add(
                load(rows, at, LANES), load(input_masks, drawn, LANES), load(noise, drawn, LANES)
            )
            store(inputs, at, values)
            store(scaled, at, values * load(scales, column, LANES))
    multiply(product, scaled, linear[VALUES], direct)
    multiply(product, scaled, first[VALUES], hidden)
    for row in range(len(rows)):
        for unit in range(0, units, LANES):
            at, drawn = row * units + unit, (start + row * STRIDE) % POOL + unit
            values = load(hidden, at, LANES) + load(bias, unit, LANES)
            store(hidden, at, where(values > 0, values * load(masks, drawn, LANES), 0))
    multiply(product, hidden, second[VALUES], mapped)
    for at in range(0, mapped.size, LANES):
        store(mapped, at, load(mapped, at, LANES) + load(direct, at, LANES))
    for row in range(len(rows)):
        mapped[row, -1] = 1


@kernel
def _gradients(
    product: int,
    by_mapped: Array,
    boost: np.float32,
    weights: tuple[Array, ...],
    state: tuple[Array, ...],
) -> None:
    linear, first, bias, second, _ = weights
    _, inputs, _, hidden, by_hidden, _, _, transposed = state
    units = hidden.shape[1]
    for unit in range(units):
        bias[GRADIENT, 0, unit] = 0
        for axis in range(len(transposed)):
            transposed[axis, unit] = boost * second[VALUES, unit, axis]
    multiply(product, by_mapped, transposed, by_hidden)
    by_bias = bias[GRADIENT]
    for row in range(len(hidden)):
        for unit in range(0, units, LANES):
            at = row * units + unit
            slopes = where(load(hidden, at, LANES) > 0, load(by_hidden, at, LANES), 0)
            store(by_hidden, at, slopes)
            store(by_bias, unit, load(by_bias, unit, LANES) + slopes)
    multiply(product, hidden.T, by_mapped, second[GRADIENT])
    multiply(product, inputs.T, by_mapped, linear[GRADIENT])
    multiply(product, inputs.T, by_hidden, first[GRADIENT])


@kernel
def _update(
    weights: tuple[Array, ...],
    owners: Array,
    scales: Array,
    rates: Array,
    kept: Array,
    pace: np.float32,
    share: np.float32,
) -> None:
    linear, first, bias, second, columns = weights
    one = np.float32(1)
    for column in range(columns.shape[2]):
        columns[GRADIENT, 0, column] = 0
    for row in range(len(owners)):
        slope = update_row(linear, row, scales[row], pace * rates[0], kept[0], share)
        slope += update_row(first, row, scales[row], pace * rates[1], kept[1], share)
        columns[GRADIENT, 0, owners[row]] += slope
    update_row(bias, int64(0), one, pace * rates[2], kept[2], share)
    for row in range(second.shape[1]):
        update_row(second, row, one, pace * rates[3], kept[3], share)
    update_row(columns, int64(0), one, pace * rates[4], kept[4], share)
    for row in range(len(owners)):
        scales[row] = columns[VALUES, 0, owners[row]]


class Network:
    """A linear map plus one hidden layer, behind a learned scale for each original column.

    Weight decay on both the scales and the layers acts as a group lasso, which silences columns
    that tell nothing.
    """

    def __init__(
        self,
        recipe: Recipe,
        view: View,
        energy: float,
        random: np.random.Generator,
    ) -> None:
        """`energy` is the mean squared length of a row of the view."""
        self._view, self._owners = view, np.unique(view.owners, return_inverse=True)[1]
        self._steps, self._product = 0, product_address(is_fused=True)
        count, units, width, batch = len(view.owners), recipe.hidden, recipe.width, recipe.batch

        def drawn(rows: int, columns: int, size: float) -> Array:
            return trainable(random.standard_normal((rows, columns), np.float32) * size)

        unit = 1 / np.sqrt(energy)
        self._weights = (
            drawn(count, width, recipe.linear_size * unit / np.sqrt(width)),
            drawn(count, units, unit),
            drawn(1, units, 0.3),
            drawn(units, width, 0.5 / np.sqrt(max(units, 1) * width)),
            trainable(np.ones((1, self._owners.max() + 1))),
        )
        front, back = min(1, 4 * unit), min(1, np.sqrt(128 / (units + 1)))
        rates = [*(recipe.rate * np.array([front, front, 1, back])), recipe.scale_rate]
        self._rates = np.array(rates, np.float32)
        decays = [recipe.rate * recipe.decay] * 4 + [recipe.scale_rate * recipe.scale_decay]
        self._kept = 1 - np.array(decays, np.float32)

        # Drawing numbers for each step would cost more than the step; windows on these serve.
        inputs = padded(count)
        noise = random.standard_normal(POOL + inputs, np.float32) * np.float32(recipe.noise)
        self._pools = (
            dropout_masks(POOL + inputs, recipe.input_dropout, random),
            noise,
            dropout_masks(POOL + units, recipe.dropout, random),
        )
        self._boost = np.float32(1 / (1 - recipe.dropout))
        self._scales, self._mapped = zeros(inputs), zeros(batch, width)
        self._rows = zeros(batch, inputs)
        self._scales[:count] = 1
        self._state = (
            self._scales,
            *(zeros(batch, size) for size in (inputs, inputs, units, units, width)),
            self._mapped,
            zeros(width, units),
        )

    def layers(self) -> Layers:
        """A copy of the averaged weights, with the scales multiplied in."""
        linear, first, bias, second, _ = (stack[AVERAGE] for stack in self._weights)
        count = len(self._owners)
        parts = linear[:count, :-1], first[:count], bias[0], second[:, :-1]
        return Layers(*(part.copy() for part in parts))

    def forward(self, batch: Array) -> Array:
        """Map the rows numbered `batch`, with noise and dropout."""
        self._view.copy_rows(batch, self._rows)
        start = self._steps * 104_729
        _forward(self._product, self._rows, start, self._weights, self._pools, self._state)
        return self._mapped

    def backward(self, by_mapped: Array, pace: float, share: float) -> None:
        """Take a step, given the loss's gradient by the result of `forward`."""
        self._steps += 1
        _gradients(self._product, by_mapped, self._boost, self._weights, self._state)
        _update(
            self._weights,
            self._owners,
            self._scales,
            self._rates,
            self._kept,
            np.float32(pace * pace_at(self._steps)),
            np.float32(share),
        )
