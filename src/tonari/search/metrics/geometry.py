"""A metric's rounding bounds and embedding, which screens rely on. See docs/exactness.md."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from tonari._numba.jit import inline
from tonari._utils.arrays import Array

# How a metric's distance maps to a length that obeys the triangle inequality.
LINEAR, ROOT, CHORD = range(3)
# What is done to each row before it is measured.
AS_GIVEN, UNIT, CENTRED_UNIT = range(3)


class Rounding(NamedTuple):
    """Bounds how far the one distance can be from its true value.

    Each of the two lies below (the other + pad) × (1 + relative).
    """

    curve: int
    pad: float
    relative: float


@dataclass(frozen=True)
class Embedding:
    """A map of rows to points whose `p`-norm distance is `factor` × curve(the true distance).

    The map is `transform`, then `row_scaling`, then `column_scales`. Points may be closer than the
    formula says, but never farther.
    """

    p: float
    factor: float = 1.0
    transform: Callable[[Array, Array], Array] | None = None  # of rows, and a typical row
    # How far rounding in `transform` can move a row whose columns are within given offsets of the
    # typical row. None if the metric's own `pad` covers that.
    transform_error: Callable[[Array], float] | None = None
    row_scaling: int = AS_GIVEN
    column_scales: Array | None = None


class Reach(NamedTuple):
    """The constants that turn a distance into a radius, in a screen's own units."""

    curve: int
    pad: float
    gain: float
    relative: float


@inline
def radius_for(reach: Reach, distance: float) -> float:
    """A radius that holds the point of every row whose one distance is at most `distance`."""
    length = distance + reach.pad
    if reach.curve == ROOT:
        length = math.sqrt(length)
    elif reach.curve == CHORD:
        length = 2.0 * math.sin(0.5 * min(length, math.pi))
    return length * reach.gain


@inline
def likely_radius(reach: Reach, length: float) -> float:
    """Guess the `radius_for` two rows whose points are `length` apart. Check it after use."""
    return length * (1.0 + 4.0 * reach.relative) + 2.0 * radius_for(reach, 0.0)
