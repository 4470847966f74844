"""The weights of a network, as training hands them on."""

from typing import NamedTuple

import numpy as np

from tonari._utils.arrays import Array, Table
from tonari.encoding.learned.matmul import zeros


class Layers(NamedTuple):
    """A network's weights, as in `LearnedMap`."""

    linear: Array
    first: Array
    bias: Array
    second: Array

    @classmethod
    def of_matrix(cls, linear: Array) -> "Layers":
        """A linear map, with no hidden units."""
        return cls(linear, zeros(len(linear), 0), zeros(0), zeros(0, linear.shape[1]))

    def apply(self, inputs: Table) -> Array:
        """Map rows through BLAS, whose rounding depends on the batch."""
        mapped = inputs @ self.linear
        if self.bias.size:
            hidden = inputs @ self.first
            hidden += self.bias
            mapped += np.maximum(hidden, 0, out=hidden) @ self.second
        return np.asarray(mapped)
