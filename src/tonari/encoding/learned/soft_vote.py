"""The vote that training differentiates: each candidate weighs about exp(-distance).

Weights are relative to the nearest candidate's, so a query far from all others still has a vote.
Matrices are (candidates, queries), so that a vector holds one candidate's values for 16 queries.
The last coordinate of a mapped row is a constant 1. It changes no distance, and makes a product
with the mapped rows yield the plain sums too.
"""

import numpy as np

from tonari._numba.inexact import inverse_sqrt, multiply_add
from tonari._numba.jit import inline, kernel
from tonari._numba.matrix_product import LANES, multiply, product_address
from tonari._numba.vectors import lane_sum, load, maximum, minimum, splat, store, where
from tonari._utils.arrays import Array
from tonari.encoding.learned.matmul import zeros

MIN_SQUARE = 1e-3  # the slope of a distance is undefined at 0
# A candidate this much further than the nearest has no weight, and so no gradient. Were its weight
# only held at a floor, the gradient would push it away for ever with no change in the loss.
MAX_GAP = 30.0
FAR = 1e30  # the distance of a candidate that may not vote


@inline
def _squared_length(rows: Array, row: int) -> np.float32:
    total, width = splat(np.float32(0), LANES), rows.shape[1]
    for at in range(row * width, (row + 1) * width, LANES):
        total = multiply_add(load(rows, at, LANES), load(rows, at, LANES), total)
    return np.float32(lane_sum(total))


@kernel
def _weigh(
    product: int,
    mapped: Array,
    candidates: Array,
    mapped_queries: Array,
    queries: Array,
    groups: Array,
    factors: Array,
    state: tuple[Array, ...],
) -> None:
    weights, inverses, totals, nearest, transposed, query_squares, query_groups = state
    count = len(totals)
    for query in range(count):
        for axis in range(len(transposed)):
            transposed[axis, query] = np.float32(-2) * mapped_queries[query, axis]
        query_squares[query] = _squared_length(mapped_queries, query)
        query_groups[query], totals[query], nearest[query] = groups[queries[query]], 1e-25, FAR / 2
    multiply(product, mapped, transposed, weights)
    for row in range(len(weights)):
        square, group = _squared_length(mapped, row), groups[candidates[row]]
        for query in range(0, count, LANES):
            at = row * count + query
            squared = load(weights, at, LANES) + load(query_squares, query, LANES) + square
            squared = maximum(squared, MIN_SQUARE)
            inverse = inverse_sqrt(squared)
            distance = where(load(query_groups, query, LANES) != group, squared * inverse, FAR)
            store(weights, at, distance)
            store(inverses, at, inverse)
            store(nearest, query, minimum(load(nearest, query, LANES), distance))
    one = splat(np.float32(1), LANES)
    for row in range(len(weights)):
        factor = factors[candidates[row]]
        for query in range(0, count, LANES):
            at = row * count + query
            gap = load(weights, at, LANES) - load(nearest, query, LANES)
            # (1 - gap / 128) ** 128 is close to exp(-gap), and far quicker.
            weight = where(gap < MAX_GAP, multiply_add(gap, np.float32(-1 / 128), one), 0)
            for _ in range(7):
                weight *= weight
            weight *= factor
            store(weights, at, weight)
            store(totals, query, load(totals, query, LANES) + weight)


@kernel
def _by_position(
    product: int, by_distance: Array, mapped: Array, query_sums: Array, gradient: Array
) -> None:
    count, width = query_sums.shape
    multiply(product, by_distance, mapped[:count], gradient)
    multiply(product, by_distance.T, mapped, query_sums)
    for at in range(0, query_sums.size, LANES):
        store(gradient, at, load(gradient, at, LANES) + load(query_sums, at, LANES))
    for row in range(len(mapped)):
        total = gradient[row, width - 1]
        for at in range(row * width, (row + 1) * width, LANES):
            store(gradient, at, load(mapped, at, LANES) * total - load(gradient, at, LANES))


class SoftVote:
    """The weights of a fixed number of candidates for a fixed number of queries.

    Every vote reuses the arrays, since fresh memory would cost more than the arithmetic.
    """

    def __init__(
        self, candidates: int, queries: int, width: int, groups: Array, factors: Array
    ) -> None:
        """`groups` and `factors` are those of all rows."""
        self.weights, self.inverse_distances = (zeros(candidates, queries) for _ in range(2))
        self.totals = zeros(queries)  # the sums of the weights
        self._groups, self._factors = groups, factors
        self._product = product_address(is_fused=True)
        scratch = (
            zeros(queries),
            zeros(width, queries),
            zeros(queries),
            zeros(queries).view(np.int32),
        )
        self._state = self.weights, self.inverse_distances, self.totals, *scratch
        self._query_sums, self._gradient = zeros(queries, width), zeros(candidates, width)

    def weigh(
        self, mapped: Array, candidates: Array, mapped_queries: Array, queries: Array
    ) -> None:
        """Weigh the candidates for the first queries. No candidate counts for its own group."""
        rows = mapped, candidates, mapped_queries, queries
        _weigh(self._product, *rows, self._groups, self._factors, self._state)

    def by_position(self, by_distance: Array, mapped: Array) -> Array:
        """The loss's gradient for each row of a batch whose first rows were also the queries.

        `by_distance` holds the loss's slope by each distance, divided by that distance.
        """
        _by_position(self._product, by_distance, mapped, self._query_sums, self._gradient)
        return self._gradient
