"""The checks of those options that take more than a number or a choice.

`tonari --help` loads this module, so heavy ones are imported only where they are needed.
"""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tonari._utils import checks

SCORINGS = (
    *("accuracy", "balanced-accuracy", "weighted-accuracy", "macro-f1", "roc-auc", "log-loss"),
    *("rmse", "mae"),
)
_SCIKIT_LEARN_SCORINGS = {
    "f1-macro": "macro-f1",
    "neg-log-loss": "log-loss",
    "roc-auc-ovr": "roc-auc",
    "neg-mean-absolute-error": "mae",
    **dict.fromkeys(("r2", "neg-mean-squared-error", "neg-root-mean-squared-error"), "rmse"),
}
_METRICS_WITH_PARAMETERS = {
    "seuclidean": "use --scale standard",
    "mahalanobis": "use --scale whiten",
    "precomputed": "pass the rows themselves",
    "pyfunc": "use tonari.KNeighborsClassifier",
}
NAMED_NUMBER = re.compile(r"\s*(.+?)\s*=\s*([-+]?[\d.]+(?:[eE][-+]?\d+)?)\s*(?:,|$)")


def column_name(_flag: str, given: Any) -> str:
    return str(given)


def column_names(_flag: str, given: Any) -> tuple[str, ...]:
    return tuple(map(str, [given] if isinstance(given, str | int) else given))


def tags(flag: str, given: Any) -> Any:
    """Columns' names or, in Python, each tag's values by its name."""
    if isinstance(given, Mapping):
        return {str(name): values for name, values in given.items()}
    return column_names(flag, given)


def image_shape(flag: str, given: Any) -> tuple[int, ...]:
    parts = re.split("[x×,]", given.lower()) if isinstance(given, str) else given
    sides = [str(part).strip() for part in parts] if isinstance(parts, list | tuple) else []
    shape = tuple(int(side) if side.isdecimal() else 0 for side in sides)
    if len(shape) not in (2, 3) or min(shape) < 1 or shape[2:] > (4,):
        raise ValueError(f"{flag} is {given!r}; use a shape such as 28x28, or 32x32x3 for colour.")
    return shape[:2] if shape[2:] == (1,) else shape


def encoder(flag: str, name: Any) -> str:
    if not isinstance(name, str | os.PathLike) or name == "":
        raise ValueError(f"{flag} is {name!r}; use a name on the Hugging Face Hub, or a folder.")
    return str(name.absolute() if isinstance(name, Path) else os.fspath(name))


def label(flag: str, value: Any) -> None:
    if not isinstance(value, str | int | float) or value != value:
        raise ValueError(f"{flag} is {value!r}; use a word or a number.")


def metric(flag: str, name: Any) -> None:
    if not isinstance(name, str):
        raise ValueError(f"{flag} is {name!r}; a model file can hold only a name.")
    if remedy := _METRICS_WITH_PARAMETERS.get(name):
        raise ValueError(f"{flag} {name} needs more than a name; {remedy}.")


def scoring(flag: str, given: Any) -> str:
    name = re.sub("[_ ]", "-", str(given).lower())
    name = _SCIKIT_LEARN_SCORINGS.get(name, name)
    if name:
        checks.check_choice(flag, name, SCORINGS)
    return name


def class_weight(flag: str, given: Any) -> dict[str, float] | str:
    from tonari.data.cells import as_text

    if isinstance(given, str) and given.strip().lower() == "balanced":
        return "balanced"
    weights = given
    if isinstance(given, str) and given and not NAMED_NUMBER.sub("", given):
        try:
            weights = {name: float(weight) for name, weight in NAMED_NUMBER.findall(given)}
        except ValueError:
            weights = None
    if not isinstance(weights, Mapping):
        raise ValueError(f"{flag} is {given!r}; use balanced, or weights such as A=5,B=1.")
    return {
        as_text(name): checks.check_not_negative(f"{flag} of {name!r}", weight)
        for name, weight in weights.items()
    }


def curve(_flag: str, given: Any) -> tuple[tuple[float, float], ...]:
    return tuple((float(voted), float(calibrated)) for voted, calibrated in given)


def folds(flag: str, value: Any) -> int:
    if not checks.is_whole(value) or value < 2:
        raise ValueError(f"{flag} is {value!r}; use a whole number of at least 2, such as 5.")
    return int(value)


def seed(flag: str, value: Any) -> None:
    if not checks.is_whole(value) or value < 0:
        raise ValueError(f"{flag} is {value!r}; use a whole number of at least 0.")


def jobs(flag: str, value: Any) -> None:
    if not checks.is_whole(value) or value == 0:
        raise ValueError(f"{flag} is {value!r}; use a number of threads.")


def algorithm(flag: str, name: Any) -> None:
    from tonari.search import algorithms

    checks.check_choice(flag, name, algorithms.NAMES)


def device(flag: str, name: Any) -> None:
    from tonari.search.searcher import DEVICES

    checks.check_choice(flag, name, DEVICES)
