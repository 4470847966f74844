"""The vote that training differentiates: each candidate weighs about exp(-distance).

Matrices are (candidates, queries), so that a query's sums run down a column, which vectorises.
"""

from typing import NamedTuple

import numpy as np

from tonari._numba.jit import kernel
from tonari._utils.arrays import Array

MIN_SQUARE = 1e-4  # the slope of a distance is undefined at 0
MAX_DISTANCE = 40.0  # weights stay far above float32's smallest numbers


class SoftVote(NamedTuple):
    weights: Array  # (candidates, queries); 0 within a group
    distances: Array  # (candidates, queries)
    totals: Array  # (queries,): the sums of the weights


@kernel
def _weigh(
    products: Array,
    squares: Array,
    groups: Array,
    factors: Array,
    query_squares: Array,
    query_groups: Array,
    weights: Array,
    totals: Array,
) -> None:
    """Overwrites `products`, which are -2 × the dot products, with the distances."""
    for row in range(products.shape[0]):
        square, group, factor = squares[row], groups[row], factors[row]
        for query in range(products.shape[1]):
            squared = products[row, query] + square + query_squares[query]
            distance = np.sqrt(max(squared, np.float32(MIN_SQUARE)))
            products[row, query] = distance
            # (1 - d / 256) ** 256 is close to exp(-d), and unlike exp it vectorises.
            weight = np.float32(1) - min(distance, np.float32(MAX_DISTANCE)) * np.float32(1 / 256)
            for _ in range(8):
                weight *= weight
            weight *= factor if group != query_groups[query] else np.float32(0)
            weights[row, query] = weight
            totals[query] += weight


def soft_vote(
    candidates: Array, groups: Array, factors: Array, queries: Array, query_groups: Array
) -> SoftVote:
    """Weigh mapped candidates for mapped queries. No candidate counts for its own group."""
    distances = candidates @ (np.float32(-2) * queries).T
    squares, query_squares = (np.einsum("ij,ij->i", rows, rows) for rows in (candidates, queries))
    weights, totals = np.empty_like(distances), np.full(len(queries), 1e-30, np.float32)
    _weigh(distances, squares, groups, factors, query_squares, query_groups, weights, totals)
    return SoftVote(weights, distances, totals)


def by_position(pulls: Array, mapped: Array) -> Array:
    """The loss's gradient for each row of a batch whose first rows are also the queries.

    `pulls` holds the loss's slope by each distance, divided by that distance.
    """
    count = pulls.shape[1]
    with_ones = np.ones((len(mapped), mapped.shape[1] + 1), np.float32)  # gives the sums of pulls
    with_ones[:, :-1] = mapped
    sums = pulls @ with_ones[:count]
    sums[:count] += pulls.T @ with_ones
    return np.asarray(sums[:, -1:] * mapped - sums[:, :-1])
