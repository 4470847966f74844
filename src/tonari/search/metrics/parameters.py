"""Checks of the arrays in `metric_params`."""

from typing import Any

import numpy as np

from tonari._utils.arrays import Array


def array_parameter(name: str, value: Any, shape: tuple[int, ...]) -> Array:
    """Check `metric_params[name]`, and return it as a float64 array."""
    try:
        array = np.array(value, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"metric_params[{name!r}] must be numbers: {error}") from None
    if array.shape != shape:
        raise ValueError(
            f"metric_params[{name!r}] has shape {array.shape}; for these columns it needs {shape}."
        )
    if not np.isfinite(array).all():
        raise ValueError(f"metric_params[{name!r}] contains NaN or infinity; use finite values.")
    return array


def column_weights(w: Any, columns: int) -> Array:
    """Check the weights `w`. None gives every column a weight of 1."""
    if w is None:
        return np.ones(columns)
    weights = array_parameter("w", w, (columns,))
    if weights.min() < 0 or not 0 < weights.max() < 1e150:
        raise ValueError(
            f"metric_params['w'] runs from {weights.min():g} to {weights.max():g}; "
            "weights must be from 0 to 1e150, and not all 0."
        )
    return weights
