"""Says how near two rows are by a ratio: their distance over that of the rows around them."""

import numpy as np

from tonari._utils.arrays import Array


def ratio(distances: Array, around: Array) -> Array:
    """Equal rows have 0, and rows with nothing special between them about 1."""
    return np.asarray(distances / np.maximum(around, np.finfo(float).eps))


def ratio_by_chance(distances: Array, rank: float, odds: float) -> float:
    """The ratio to the neighbor of this `rank` that chance gives a row with these `odds`.

    In m dimensions, about rank × ratio^m rows lie so near. The farther half of each row's
    `distances` shows m (Levina and Bickel). With few dimensions, a small ratio means little.
    """
    k = distances.shape[1]
    outer = distances[np.isfinite(distances[:, -1]) & (distances[:, k // 2] > 0), k // 2 :]
    if not len(outer):
        return 1.0
    growth = np.median(np.log(outer[:, -1] / outer[:, 0]))
    return float((odds / rank) ** (growth / np.sum(1 / np.arange(k // 2 + 1, k))))
