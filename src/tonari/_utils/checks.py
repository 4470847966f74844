"""Checks of single options. Each error names the option and says what to use."""

import math
import numbers
from collections.abc import Collection
from typing import Any


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} is {value!r}; use one of {', '.join(choices)}.")


def is_whole(value: Any) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)


def check_count(name: str, value: Any) -> int:
    if not is_whole(value) or value < 1:
        raise ValueError(f"{name} is {value!r}; use a whole number of at least 1.")
    return int(value)


def check_n_jobs(n_jobs: Any) -> None:
    if n_jobs is not None and (not is_whole(n_jobs) or n_jobs == 0):
        raise ValueError(f"n_jobs is {n_jobs!r}; use a number of threads, or None for every core.")


def check_not_negative(name: str, value: Any, *, allow_infinity: bool = False) -> float:
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not is_number or not value >= 0 or (value == math.inf and not allow_infinity):
        raise ValueError(f"{name} is {value!r}; use a finite number of at least 0.")
    return float(value)
