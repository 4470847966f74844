"""Labels that are numbers to predict."""

import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from tonari._utils.arrays import Array, Table
from tonari._utils.notices import Notices, quoted
from tonari._utils.number_text import full_amount
from tonari._utils.option_fields import flag
from tonari.data.cells import as_text
from tonari.data.examples import Examples
from tonari.data.rows import Layout
from tonari.options.definitions import Options
from tonari.targets.numbers.number_labels import are_absurd, read_numbers
from tonari.targets.numbers.number_summary import NumberSummary
from tonari.targets.numbers.number_vote import NumberVote
from tonari.targets.row_weights import EQUAL, RowWeights
from tonari.targets.score_text import ERRORS
from tonari.targets.target import Scorer, Summary, Tuner
from tonari.voting.averager import Averager
from tonari.voting.rule import Rule

if TYPE_CHECKING:
    from tonari.encoding.learned import Loss

MAX_STRATA, MIN_STRATUM_ROWS = 10, 20
_OF_CLASSES = (
    "unknown_label",
    "reduce",
    "class_weight",
    "costs",
    "positive",
    "ties",
    "reject_confidence",
    "reject_label",
)


@dataclass(frozen=True, eq=False)
class NumberTarget:
    y: Array  # float64
    weights: RowWeights = EQUAL

    task: ClassVar[str] = "regress"
    summary: ClassVar[Summary] = NumberSummary()
    answer_types: ClassVar[Mapping[str, Any]] = dict.fromkeys(("spread", "lower", "upper"), float)

    @staticmethod
    def read(
        rows: Examples, options: Options, notices: Notices, like: Layout | None = None
    ) -> Examples:
        return read_numbers(rows, options, notices, like)

    @staticmethod
    def settled(options: Options) -> Options:
        given = [
            flag(name) for name in _OF_CLASSES if getattr(options, name) != getattr(Options, name)
        ]
        if options.scoring not in ("", *ERRORS):
            given.append(f"--scoring {options.scoring}")
        if given:
            raise ValueError(
                f"{given[0]} is for classes, and means nothing where a number is predicted. Leave "
                "it out, or train with --task classify."
            )
        return options.changed(task=NumberTarget.task, scoring=options.scoring or "rmse")

    @classmethod
    def of(cls, labels: Array) -> Self:
        return cls(labels)

    @classmethod
    def restored(cls, arrays: Mapping[str, Array]) -> Self:
        if (y := arrays["labels"]).dtype != np.float64 or y.ndim != 1 or not np.isfinite(y).all():
            raise ValueError("its labels are not finite numbers")
        return cls(y)

    def stored(self) -> dict[str, Array]:
        return {"labels": self.y}

    def __len__(self) -> int:
        return len(self.y)

    @property
    def classes(self) -> Array:
        return self.y[:0]

    @property
    def labels(self) -> Array:
        return self.y

    def strata(self) -> Array:
        """Equally large bands of the numbers."""
        bands = np.clip(len(self) // MIN_STRATUM_ROWS, 1, MAX_STRATA)
        ranks = np.sort(self.y).searchsorted(self.y)
        return np.unique(ranks * bands // len(self), return_inverse=True)[1]

    def as_numbers(self) -> Array:
        return self.y[:, None]

    def check(self, rows: Examples, options: Options, notices: Notices) -> None:
        self.check_varied(rows)

    def check_varied(self, rows: Examples) -> None:
        if not np.ptp(self.y):
            raise ValueError(
                f"{rows.label_in_words} is {quoted(full_amount(self.y[0]))} in every training row, "
                "so there is nothing to predict."
            )

    def unjudged_share(self, groups: Array | None) -> float:
        return 0.0

    def weighted(self, weights: RowWeights) -> Self:
        return dataclasses.replace(self, weights=weights)

    def take(self, rows: Any) -> Self:
        return type(self)(self.y[rows], self.weights.take(rows))

    def compacted(self, notices: Notices) -> Self:
        return self

    def appended(self, labels: Array, notices: Notices) -> Self:
        y = np.append(self.y, labels)
        # Few changes go beyond the range, and the others need not pay for a sort.
        is_beyond = labels.min() < self.y.min() or labels.max() > self.y.max()
        if is_beyond and len(absurd := labels[are_absurd(y)[len(self) :]]):
            raise ValueError(
                f"The new label {as_text(absurd[0])} would spread to all the rows near it, "
                f"since the model's lie between {full_amount(self.y.min())} and "
                f"{full_amount(self.y.max())}. Correct it."
            )
        return type(self)(y)

    @functools.cached_property
    def _averager(self) -> Averager:
        return Averager(self.y[:, None], self.weights.of_votes)

    def tie_summaries(self, rows: Array | None) -> Table:
        return self._averager.moments()[slice(None) if rows is None else rows]

    def vote(self, options: Options, rule: Rule) -> NumberVote:
        return NumberVote(self._averager, rule, self.weights.given)

    # These load scikit-learn and the learner, which a prediction has no need of.
    def loss(self, options: Options) -> "Loss":
        from tonari.encoding.learned import NumberLoss

        return NumberLoss(self.y, self.weights.given)

    def tuner(self, options: Options, groups: Array | None) -> Tuner:
        from tonari.targets.numbers.number_tuner import NumberTuner

        return NumberTuner(self._averager, self.weights, options.scoring)

    def scorer(self, options: Options) -> Scorer:
        from tonari.targets.numbers.number_scorer import NumberScorer

        return NumberScorer(self.y, self.weights.given, options)
