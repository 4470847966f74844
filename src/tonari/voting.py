"""From neighbour lists to decisions. Classes are numbers here, in their labels' order."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from tonari.arrays import Array
from tonari.search.jit import kernel

Weighting: TypeAlias = str | Callable[[Array], Any] | None

WEIGHTINGS = ("uniform", "distance")


def check_weighting(weighting: Any) -> None:
    is_named = isinstance(weighting, str) and weighting in WEIGHTINGS
    if not (is_named or weighting is None or callable(weighting)):
        raise ValueError(f"weights is {weighting!r}; use {', '.join(WEIGHTINGS)} or a callable.")


def _inverse(distances: Array) -> Array:
    """1 / distance, except that rows at distance 0 alone vote. Undefined distances get no vote."""
    with np.errstate(divide="ignore", over="ignore"):
        weights = 1 / distances
    is_on_top = np.isinf(weights)
    has_exact_match = is_on_top.any(axis=1)
    weights[has_exact_match] = is_on_top[has_exact_match]
    weights[np.isnan(weights)] = 0
    return weights


def _from_callable(weighting: Callable[[Array], Any], distances: Array) -> Array:
    weights = np.array(weighting(distances), np.float64, order="C")
    if weights.shape != distances.shape:
        raise ValueError(
            f"The weights function returned shape {weights.shape}; "
            f"it must return one weight per distance, {distances.shape}."
        )
    for query, at in np.argwhere(~np.isfinite(weights) | (weights < 0))[:1]:
        raise ValueError(
            f"The weights function returned {weights[query, at]} for the distance "
            f"{distances[query, at]} of query {query}; weights must be finite and at least 0."
        )
    return weights


def weights_for(weighting: Weighting, distances: Array, query_numbers: Array) -> Array:
    """The weight of each neighbour's vote: (queries, k). `query_numbers` are for error messages."""
    if weighting in (None, "uniform"):
        return np.ones(distances.shape)
    weights = _from_callable(weighting, distances) if callable(weighting) else _inverse(distances)
    for query in query_numbers[~weights.any(axis=1)][:1]:
        raise ValueError(
            f"All neighbors of query {query} are getting zero weights, so there is no vote. "
            "Use weights that stay above 0."
        )
    return weights


@kernel
def _find_winners(classes: Array, weights: Array, totals: Array, winners: Array) -> None:
    k = classes.shape[1]
    for query in range(len(classes)):
        for at in range(k):
            totals[classes[query, at]] += weights[query, at]
        winner, most = 0, -1.0
        for voted in classes[query]:
            is_ahead = (totals[voted] > most) | ((totals[voted] == most) & (voted < winner))
            winner, most = (voted, totals[voted]) if is_ahead else (winner, most)
        for voted in classes[query]:
            totals[voted] = 0.0
        winners[query] = winner


def winners(classes: Array, weights: Array, class_count: int) -> Array:
    """The class with the most votes, and the smallest of those that tie. Both are (queries, k)."""
    found = np.empty(len(classes), np.int32)
    _find_winners(classes, weights, np.zeros(class_count), found)
    return found


def shares(classes: Array, weights: Array, class_count: int) -> Array:
    """Each class's share of the vote: (queries, class_count)."""
    cells = classes + class_count * np.arange(len(classes))[:, None]
    totals = np.bincount(cells.ravel(), weights.ravel(), len(classes) * class_count)
    totals = totals.reshape(len(classes), class_count)
    return np.asarray(totals / totals.sum(axis=1, keepdims=True))
