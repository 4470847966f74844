"""Named classification problems whose Bayes error is known."""

import numbers
from typing import Any, NamedTuple

import numpy as np

from tonari._utils import checks
from tonari._utils.arrays import Array
from tonari.datasets.problems import Problem


class _Recipe(NamedTuple):
    centres: list[Any]  # for each class, the means of its components
    deviation: float
    priors: tuple[float, ...] | None = None
    label_noise: float = 0.0


def _arc(radius: Any, first_turn: float, last_turn: float, count: int) -> Array:
    """Return `count` points on a circle, or a spiral if `radius` is an array. A turn is 360°."""
    angles = 2 * np.pi * np.linspace(first_turn, last_turn, count)
    return np.column_stack([radius * np.cos(angles), radius * np.sin(angles)])


def _squares(colour: int) -> list[tuple[float, float]]:
    """Return the centres of a 4 × 4 checkerboard's squares of one colour, 0 or 1."""
    return [(i - 1.5, j - 1.5) for i in range(4) for j in range(4) if (i + j) % 2 == colour]


_MOON = _arc(2, 0, 0.5, 12) - (1, 0.5)
_SPIRAL = _arc(np.linspace(0.5, 3, 32), 0, 1.25, 32)
_RECIPES = {
    "two-gaussians": _Recipe([[(-1, 0)], [(1, 0)]], 1.0),
    "mislabelled": _Recipe([[(-2, 0)], [(2, 0)]], 1.0, label_noise=0.1),
    "imbalanced": _Recipe([[(-1, 0)], [(1, 0)]], 1.0, priors=(0.9, 0.1)),
    "three-classes": _Recipe([[centre] for centre in _arc(1.5, 1 / 4, 11 / 12, 3)], 1.0),
    "xor": _Recipe([[(-1, -1), (1, 1)], [(-1, 1), (1, -1)]], 0.65),
    "checkerboard": _Recipe([_squares(0), _squares(1)], 0.26),
    "ring": _Recipe([[(0, 0)], _arc(2, 0, 15 / 16, 16)], 0.65),
    "moons": _Recipe([_MOON, -_MOON], 0.55),
    "spirals": _Recipe([_SPIRAL, -_SPIRAL], 0.28),
}
NAMES = tuple(_RECIPES)


def problem(name: str, *, overlap: float = 1.0, noise_columns: int = 0) -> Problem:
    """Return one of the named two-column problems.

    Parameters
    ----------
    name : str
        One of `NAMES`, such as "moons" or "xor".
    overlap : float
        Multiplies the standard deviation of every component, so more is harder.
    noise_columns : int
        Standard normal columns to add, which say nothing about the class.

    Returns
    -------
    Problem

    Examples
    --------
    >>> from tonari.datasets import problem
    >>> X, y = problem("moons", noise_columns=3).sample(100, random_state=0)
    >>> X.shape
    (100, 5)
    """
    checks.check_choice("name", name, NAMES)
    if not (isinstance(overlap, numbers.Real) and 0 < float(overlap) < np.inf):
        raise ValueError(f"overlap is {overlap!r}; use a number above 0, such as 0.5 or 2.")
    recipe = _RECIPES[name]
    return Problem(
        np.vstack(recipe.centres),
        [index for index, centres in enumerate(recipe.centres) for _ in centres],
        covariances=(recipe.deviation * overlap) ** 2,
        priors=recipe.priors,
        label_noise=recipe.label_noise,
        noise_columns=noise_columns,
    )


def two_gaussians(noise_columns: int = 0) -> Problem:
    """Return the textbook problem: equally common unit Gaussians at -1 and +1 in one column.

    Parameters
    ----------
    noise_columns : int
        Standard normal columns to add, which say nothing about the class.

    Returns
    -------
    Problem

    Examples
    --------
    >>> from tonari.datasets import two_gaussians
    >>> round(two_gaussians().bayes_error(), 3)
    0.159
    """
    return Problem([[-1], [1]], noise_columns=noise_columns)
