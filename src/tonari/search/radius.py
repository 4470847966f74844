"""Checks the radius of a search, and that its result will fit in memory."""

import math
from typing import Any

import numpy as np

from tonari._utils import checks, free_memory
from tonari._utils.arrays import Array

# A distance and a row number, in a block's result and in the whole; then a graph's own arrays.
BYTES_PER_PAIR = 48
MAX_UNCHECKED_PAIRS = 1 << 20
TRIAL_QUERIES = 64


def checked_radii(radius: Any, count: int) -> Array:
    """Return one radius for each of `count` queries."""
    if np.ndim(radius) == 0:
        return np.full(count, checks.check_not_negative("radius", radius, allow_infinity=True))
    radii = np.asarray(radius)
    if radii.shape not in ((count,), (1,)) or radii.dtype.kind not in "iuf":
        raise ValueError(
            f"radius holds {radii.dtype} in shape {radii.shape}; give one number, or one for each "
            f"of the {count} queries."
        )
    if not (radii >= 0).all():
        at = int((radii >= 0).argmin())
        raise ValueError(f"radius is {radii[at]} for query {at}; use a number of at least 0.")
    return np.resize(radii.astype(np.float64), count)


class PairLimit:
    """The most pairs of a query and a row that memory holds."""

    def __init__(self, possible: int) -> None:
        """`possible` is the number of queries times the number of rows."""
        self._limit = possible
        if possible > MAX_UNCHECKED_PAIRS:
            self._limit = max(free_memory.available_bytes() // BYTES_PER_PAIR, MAX_UNCHECKED_PAIRS)
        self.is_in_reach = possible > self._limit

    def check(self, pairs: float) -> None:
        """Refuse a search that has at least this many pairs."""
        if pairs > self._limit:
            raise ValueError(
                f"The radius takes in {pairs:,.0f} or more pairs of a query and a row, but the "
                f"{self._limit * BYTES_PER_PAIR / 1e9:.1f} GB of free memory hold {self._limit:,}. "
                "Use a smaller radius, or fewer queries at a time."
            )

    def check_trial(self, sizes: Array, count: int) -> None:
        """Refuse if a sample of the `count` queries, with these sizes, leaves no doubt."""
        self.check(count * (sizes.mean() - 4 * sizes.std() / math.sqrt(len(sizes))))
