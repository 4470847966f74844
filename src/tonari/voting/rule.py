"""How neighbors vote, and when a query is rejected. `--help` loads this, so it needs no NumPy."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from tonari._utils import checks

Weighting: TypeAlias = str | Callable[[Any], Any] | None
Curve: TypeAlias = tuple[tuple[float, float], ...]  # knots: log-odds as voted, and as calibrated

WEIGHTINGS = ("uniform", "distance", "softmax")  # each has a function in `weights.py`
TIE_RULES = ("smallest", "nearest", "random", "reject")
TIED_NEIGHBOR_RULES = ("first", "share")
DEFAULT_TEMPERATURE = 0.07


@dataclass(frozen=True)
class Rule:
    """The options of a vote. `KNeighborsClassifier` describes all of them but the last two.

    `prior` is the part of the probability that is spread evenly over the classes. It changes the
    confidence, and never the winner. For two classes, `curve` then calibrates the probabilities
    (see `calibration_curve.py`), and the likelier class wins.
    """

    weights: Weighting = "uniform"
    temperature: float = DEFAULT_TEMPERATURE
    ties: str = "smallest"
    reject_distance: float | None = None
    reject_confidence: float | None = None
    tied_neighbors: str = "first"
    prior: float = 0.0
    curve: Curve | None = None

    def __post_init__(self) -> None:
        is_named = isinstance(self.weights, str) and self.weights in WEIGHTINGS
        if not (is_named or self.weights is None or callable(self.weights)):
            raise ValueError(
                f"weights is {self.weights!r}; use {', '.join(WEIGHTINGS)} or a callable."
            )
        checks.check_positive("temperature", self.temperature)
        checks.check_choice("ties", self.ties, TIE_RULES)
        checks.check_choice("tied_neighbors", self.tied_neighbors, TIED_NEIGHBOR_RULES)
        if self.reject_distance is not None:
            checks.check_not_negative("reject_distance", self.reject_distance, allow_infinity=True)
        if self.reject_confidence is not None:
            checks.check_fraction("reject_confidence", self.reject_confidence)

    @classmethod
    def of(cls, options: Any) -> "Rule":
        """Take each field from the attribute of that name of an estimator, or of `Options`."""
        names = (name for name in cls.__dataclass_fields__ if hasattr(options, name))
        rule = cls(**{name: getattr(options, name) for name in names})
        rule.check_metric(getattr(options, "metric", None))
        return rule

    def check_metric(self, metric: Any) -> None:
        """Refuse a metric whose values this rule cannot take as distances."""
        if isinstance(self.weights, str) and self.weights == "distance":
            checks.check_true_distance(metric, "Weighting by 1 / distance")
        if self.reject_distance is not None:
            checks.check_true_distance(metric, "A reject distance")

    @property
    def can_reject(self) -> bool:
        limits = self.reject_distance, self.reject_confidence
        return self.ties == "reject" or limits != (None, None)

    @property
    def shares_ties(self) -> bool:
        return self.tied_neighbors == "share"

    def without_thresholds(self) -> "Rule":
        """The same vote with no threshold. A query with no votes is a reject, not an error."""
        return dataclasses.replace(self, reject_distance=None, reject_confidence=0)

    def without_rejects(self) -> "Rule":
        """As `without_thresholds`, and tied votes get a winner too."""
        ties = "nearest" if self.ties == "reject" else self.ties
        return dataclasses.replace(self.without_thresholds(), ties=ties)
