"""The options of `evaluate` and `train`. Each has the name of its flag, which messages use."""

import dataclasses
import difflib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from tonari import voting
from tonari._utils import checks
from tonari.data.inference.columns import as_text
from tonari.data.rows import ReadOptions
from tonari.encoding.encoder import SCALES
from tonari.search import algorithms
from tonari.search.searcher import DEVICES

SCORINGS = ("accuracy", "balanced-accuracy", "weighted-accuracy", "macro-f1", "roc-auc", "log-loss")
_SCIKIT_LEARN_SCORINGS = {
    "f1-macro": "macro-f1",
    "neg-log-loss": "log-loss",
    "roc-auc-ovr": "roc-auc",
}
_METRICS_WITH_PARAMETERS = {
    "seuclidean": "use --scale standard",
    "mahalanobis": "use --scale whiten",
    "precomputed": "pass the rows themselves",
    "pyfunc": "use tonari.KNeighborsClassifier",
}
_CHOICES = {
    "weights": voting.WEIGHTINGS,
    "ties": voting.TIE_RULES,
    "scale": ("auto", *SCALES),
    "reduce": ("edit", "condense", "both"),
    "algorithm": algorithms.NAMES,
    "device": DEVICES,
    "scoring": SCORINGS,
    "compare": ("svm",),
}
_CLASS_WEIGHT = re.compile(r"\s*(.+?)\s*=\s*([-+]?[\d.]+(?:[eE][-+]?\d+)?)\s*(?:,|$)")

READING = tuple(option.name for option in dataclasses.fields(ReadOptions))
# These say how a model decides. They are stored with it, and can change without training again.
DECIDING = (
    *("k", "weights", "temperature", "ties", "class_weight", "seed", "algorithm", "eps"),
    *("reject_distance", "reject_confidence", "reject_label"),
)
RUNNING = ("jobs", "device")
TESTING = ("test_size", "compare")


def flag(name: str) -> str:
    return "-k" if name == "k" else "--" + name.replace("_", "-")


def _class_weights(given: Any) -> dict[str, float] | str | None:
    if given is None or (isinstance(given, str) and given.strip().lower() == "balanced"):
        return given and "balanced"
    weights = given
    if isinstance(given, str) and given and not _CLASS_WEIGHT.sub("", given):
        try:
            weights = {label: float(weight) for label, weight in _CLASS_WEIGHT.findall(given)}
        except ValueError:
            weights = None
    if not isinstance(weights, Mapping):
        raise ValueError(f"--class-weight is {given!r}; use balanced, or weights such as A=5,B=1.")
    return {
        as_text(label): checks.check_not_negative(f"--class-weight of {label!r}", weight)
        for label, weight in weights.items()
    }


@dataclass(frozen=True, eq=False)
class Options:
    """docs/commands.md describes each. None leaves the choice to Tonari, or turns a rule off."""

    drop: Any = ()
    use: Any = ()
    id: Any = None
    group: Any = None
    as_classes: bool = False
    unknown_label: Any = None
    scale: str = "auto"
    pca: int | None = None
    deskew: bool = False
    denoise: bool = False
    reduce: str | None = None
    metric: str = "euclidean"
    k: int | None = None
    weights: str | None = None
    temperature: float = 0.07
    ties: str = "smallest"
    class_weight: Any = None
    scoring: str = ""  # by default, what `class_weight` aims at
    reject_distance: float | None = None
    reject_confidence: float | None = None
    reject_rate: float | None = None
    reject_label: Any = None
    algorithm: str = "auto"
    eps: float = 0.0
    jobs: int | None = None
    device: str = "cpu"
    seed: int = 0
    test_size: float = 0.25
    compare: str | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)

    def __post_init__(self) -> None:
        weights = _class_weights(self.class_weight)
        # Tuned for plain accuracy, k would shrink until the weights did nothing.
        aim = "weighted-" if isinstance(weights, dict) else "balanced-" if weights else ""
        scoring = re.sub("[_ ]", "-", str(self.scoring).lower()) or f"{aim}accuracy"
        tidied: dict[str, Any] = {
            "scoring": _SCIKIT_LEARN_SCORINGS.get(scoring, scoring),
            "class_weight": weights,
            "drop": _names(self.drop),
            "use": _names(self.use),
        }
        for name, value in (vars(self) | tidied).items():
            is_numpy_scalar = getattr(value, "shape", None) == ()
            object.__setattr__(self, name, value.item() if is_numpy_scalar else value)
        for name, choices in _CHOICES.items():
            if getattr(self, name) is not None:
                checks.check_choice(flag(name), getattr(self, name), choices)
        self._check_numbers()
        if not isinstance(self.metric, str):
            raise ValueError(f"--metric is {self.metric!r}; a model file can hold only a name.")
        if remedy := _METRICS_WITH_PARAMETERS.get(self.metric):
            raise ValueError(f"--metric {self.metric} needs more than a name; {remedy}.")
        if self.reject_rate is not None and self.reject_distance is not None:
            raise ValueError("--reject-rate finds the --reject-distance; give only one of them.")
        for name in ("reject_label", "unknown_label"):
            label = getattr(self, name)
            if not isinstance(label, str | int | float | None) or label != label:
                raise ValueError(f"{flag(name)} is {label!r}; use a word or a number.")

    def _check_numbers(self) -> None:
        for name in ("k", "pca"):
            if getattr(self, name) is not None:
                checks.check_count(flag(name), getattr(self, name))
        for name in ("eps", "temperature", "reject_distance"):
            if getattr(self, name) is not None:
                checks.check_not_negative(flag(name), getattr(self, name))
        for name in ("reject_confidence", "reject_rate", "test_size"):
            share = getattr(self, name)
            is_open = name != "reject_confidence"
            if share is not None and (
                checks.check_not_negative(flag(name), share) > 1
                or (is_open and share == 1)
                or (name == "test_size" and share == 0)
            ):
                raise ValueError(f"{flag(name)} is {share!r}; use a share, such as 0.2 for 20%.")
        if not checks.is_whole(self.seed) or self.seed < 0:
            raise ValueError(f"--seed is {self.seed!r}; use a whole number of at least 0.")
        if self.jobs is not None and (not checks.is_whole(self.jobs) or self.jobs == 0):
            raise ValueError(f"--jobs is {self.jobs!r}; use a number of threads.")
        voting.Rule(temperature=self.temperature)

    def changed(self, **changes: Any) -> "Options":
        return dataclasses.replace(self, **changes)

    def searching(self) -> dict[str, Any]:
        """As `Index` and the samplers take them."""
        return {
            "metric": self.metric,
            "algorithm": self.algorithm,
            "n_jobs": self.jobs,
            "device": self.device,
        }


def _names(given: Any) -> tuple[str, ...]:
    return tuple(map(str, [given] if isinstance(given, str | int) else given))


ALL = (
    *(option.name for option in dataclasses.fields(Options) if option.name != "reading"),
    *READING,
)


def given_options(given: Mapping[str, Any], allowed: Collection[str]) -> dict[str, Any]:
    """Without those that are None, which take their defaults."""
    for name in sorted(set(given) - set(allowed)):
        close = difflib.get_close_matches(name, allowed, 1)
        advice = f"Did you mean {close[0]}?" if close else f"Use any of: {', '.join(allowed)}."
        raise ValueError(f"{name} is not an option here. {advice}")
    return {name: value for name, value in given.items() if value is not None}


def parse(given: Mapping[str, Any], allowed: Collection[str] = ALL) -> Options:
    options = given_options(given, allowed)
    reading = ReadOptions(**{name: options.pop(name) for name in READING if name in options})
    return Options(**options, reading=reading)
