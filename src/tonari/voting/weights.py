"""How much each neighbor's vote counts, by a named weighting or by a user's own."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tonari._utils.arrays import Array

# Anything nearer counts as distance 0, so that sums of 1 / distance cannot overflow.
MIN_DISTANCE = 1e-280


def _inverse(distances: Array, _temperature: float) -> Array:
    """1 / distance, except that rows at distance 0 alone vote."""
    with np.errstate(divide="ignore", over="ignore"):
        weights: Array = 1 / distances
    touches = np.flatnonzero(distances[:, 0] < MIN_DISTANCE)
    weights[touches] = distances[touches] < MIN_DISTANCE
    return _without_undefined(weights)


def _softmax(distances: Array, temperature: float) -> Array:
    """exp(-distance / temperature), scaled so that the nearest row's weight is 1."""
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        powers = distances[:, :1] - distances
        powers /= temperature  # in place, since fresh memory costs as much as the arithmetic
        return _without_undefined(np.exp(powers, out=powers))


def _without_undefined(weights: Array) -> Array:
    if np.isnan(weights[:, -1]).any():  # undefined distances sort last
        weights[np.isnan(weights)] = 0
    return weights


# Each maps distances, (queries, k), and the temperature to weights of that shape, or to None for
# equal ones. The weights of the first neighbors must not depend on k, as one pass serves every k.
WEIGHT_FUNCTIONS: dict[str, Callable[[Array, float], Array | None]] = {
    "uniform": lambda _distances, _temperature: None,
    "distance": _inverse,
    "softmax": _softmax,
}


def from_callable(weighting: Callable[[Array], Any], distances: Array, queries: Array) -> Array:
    """Call a user's weighting, and check what it returns."""
    given = weighting(distances.copy())  # None means equal weights, as in scikit-learn
    weights = np.ones(distances.shape) if given is None else np.array(given, np.float64, order="C")
    if weights.shape == (1, distances.shape[1]):  # by rank
        weights = weights.repeat(len(distances), axis=0)
    if weights.shape != distances.shape:
        raise ValueError(
            f"The weights function returned shape {weights.shape}; "
            f"it must return one weight per distance, {distances.shape}."
        )
    if not (weights >= 0).all():
        query, at = np.argwhere(~(weights >= 0))[0]
        raise ValueError(
            f"The weights function returned {weights[query, at]} for the distance "
            f"{distances[query, at]} of query {queries[query]}; weights must be at least 0."
        )
    # As with 1 / distance for a row that is the query: infinite weights alone vote.
    is_decided = np.isinf(weights).any(axis=1)
    weights[is_decided] = np.isinf(weights[is_decided])
    return weights
