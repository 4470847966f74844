"""Checks of single options. Each error names the option and says what to use."""

import math
import numbers
from collections.abc import Collection
from typing import Any

INNER_PRODUCT = "inner_product"


def check_true_distance(metric: Any, asked: str) -> None:
    """Refuse what was `asked`, if the metric is the inner product."""
    if isinstance(metric, str) and metric == INNER_PRODUCT:
        raise ValueError(
            f"{asked} needs a true distance, and the metric {INNER_PRODUCT} is none: it can be "
            "negative, and a row need not be its own nearest. Leave that out, or use cosine."
        )


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    """Refuse a value that is not one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} is {value!r}; use one of {', '.join(choices)}.")


def check_flag(name: str, value: Any) -> None:
    """Refuse anything but True and False."""
    if value not in (True, False):
        raise ValueError(f"{name} is {value!r}; use True or False.")


def is_whole(value: Any) -> bool:
    """Whether a value is an integer, of Python or NumPy, and not a bool."""
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)


def check_count(name: str, value: Any) -> int:
    """Return a whole number of at least 1 as an int, and refuse anything else."""
    if not is_whole(value) or value < 1:
        raise ValueError(f"{name} is {value!r}; use a whole number of at least 1.")
    return int(value)


def check_n_jobs(n_jobs: Any) -> None:
    """Refuse an `n_jobs` that is neither None nor a whole number other than 0."""
    if n_jobs is not None and (not is_whole(n_jobs) or n_jobs == 0):
        raise ValueError(f"n_jobs is {n_jobs!r}; use a number of threads, or None for every core.")


def check_not_negative(name: str, value: Any, *, allow_infinity: bool = False) -> float:
    """Return a number of at least 0 as a float, and refuse anything else."""
    if not _is_number(value) or not value >= 0 or (value == math.inf and not allow_infinity):
        raise ValueError(f"{name} is {value!r}; use a finite number of at least 0.")
    return float(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def check_positive(name: str, value: Any) -> None:
    """Refuse anything but a finite number above 0."""
    if not (_is_number(value) and 0 < value < math.inf):
        raise ValueError(f"{name} is {value!r}; use a finite number above 0.")


def check_fraction(name: str, value: Any, *, allow_0: bool = True, allow_1: bool = True) -> None:
    """Refuse anything but a number from 0 to 1, with the ends only where allowed."""
    is_inside = _is_number(value) and (
        0 < value < 1 or (allow_1 if value == 1 else allow_0 and value == 0)
    )
    if not is_inside:
        raise ValueError(f"{name} is {value!r}; use a share from 0 to 1, such as 0.2 for 20%.")
