"""Labels that are classes."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
import scipy

from tonari._utils.arrays import Array, Table
from tonari._utils.notices import Notices, listed, quoted
from tonari.data import label_text
from tonari.data.examples import Examples
from tonari.data.rows import Layout
from tonari.options.definitions import Options
from tonari.targets.classes import class_checks
from tonari.targets.classes.class_summary import ClassSummary
from tonari.targets.classes.class_vote import ClassVote
from tonari.targets.row_weights import EQUAL, RowWeights
from tonari.targets.score_text import ERRORS
from tonari.targets.target import Scorer, Summary, Tuner
from tonari.voting.labels import class_factors
from tonari.voting.rule import Rule
from tonari.voting.tally import Voters
from tonari.voting.tied_rows import by_stand_in

if TYPE_CHECKING:
    from tonari.encoding.learned import Loss

MAX_ONE_HOT_CLASSES = 20


@dataclass(frozen=True, eq=False)
class ClassTarget:
    classes: Array
    y: Array  # int32
    weights: RowWeights = EQUAL

    task: ClassVar[str] = "classify"
    summary: ClassVar[Summary] = ClassSummary()
    answer_types: ClassVar[Mapping[str, Any]] = {
        "confidence": float,
        "prediction_set": list[str | float | bool],
    }

    @staticmethod
    def settled(options: Options) -> Options:
        if options.scoring in ERRORS:
            raise ValueError(f"--scoring {options.scoring} is for numbers; add --task regress.")
        # Tuned for plain accuracy, k would shrink until the class weights did nothing.
        weights = options.class_weight
        aim = "weighted-" if isinstance(weights, dict) else "balanced-" if weights else ""
        usual = "log-loss" if options.costs else f"{aim}accuracy"
        return options.changed(task=ClassTarget.task, scoring=options.scoring or usual)

    @staticmethod
    def read(
        rows: Examples, options: Options, notices: Notices, like: Layout | None = None
    ) -> Examples:
        return rows

    @classmethod
    def of(cls, labels: Array) -> Self:
        return cls(*label_text.encode(labels))

    @classmethod
    def restored(cls, arrays: Mapping[str, Array]) -> Self:
        classes, y = arrays["classes"], arrays["labels"].astype(np.int32)
        if pd.isna(classes).any() or not np.array_equal(np.unique(y), np.arange(len(classes))):
            raise ValueError("its labels do not fit its classes")
        return cls(classes, y)

    def stored(self) -> dict[str, Array]:
        return {"classes": self.classes, "labels": self.y}

    def __len__(self) -> int:
        return len(self.y)

    @property
    def labels(self) -> Array:
        return np.asarray(self.classes[self.y])

    @property
    def sizes(self) -> Array:
        return np.bincount(self.y, minlength=len(self.classes))

    def strata(self) -> Array:
        return self.y

    def as_numbers(self) -> Array:
        commonest = np.argsort(-self.sizes, kind="stable")[:MAX_ONE_HOT_CLASSES]
        return np.asarray(self.y[:, None] == commonest, np.float64)

    def check(self, rows: Examples, options: Options, notices: Notices) -> None:
        class_checks.check_labels(self, rows, options, notices)

    def check_varied(self, rows: Examples) -> None:
        if len(self.classes) < 2:
            only = quoted(self.classes[0])
            raise ValueError(f"All the training rows are {only}; it takes two classes.")

    def unjudged_share(self, groups: Array | None) -> float:
        units = pd.Series(np.arange(len(self)) if groups is None else groups)
        return float((units.groupby(self.y).transform("nunique") == 1).mean())

    def weighted(self, weights: RowWeights) -> Self:
        return dataclasses.replace(self, weights=weights)

    def take(self, rows: Any) -> Self:
        return type(self)(self.classes, self.y[rows], self.weights.take(rows))

    def compacted(self, notices: Notices) -> Self:
        if (is_used := self.sizes > 0).all():
            return self
        notices.say("lost-classes", f"No row is left of {listed(self.classes[~is_used])}.")
        return type(self)(
            self.classes[is_used], (is_used.cumsum(dtype=np.int32) - 1)[self.y], self.weights
        )

    def appended(self, labels: Array, notices: Notices) -> Self:
        if (indices := label_text.indices_among(self.classes, labels)).min() >= 0:
            return type(self)(self.classes, np.append(self.y, indices))
        both = self.of(
            label_text.joined_labels(self.classes, label_text.respelt(self.classes, labels))
        )
        own, indices = np.split(both.y, [len(self.classes)])
        class_checks.check_new_classes(self.classes, added := np.delete(both.classes, own))
        notices.say("new-classes", f"New classes: {listed(added)}.")
        found = type(self)(both.classes, np.append(own[self.y], indices))
        class_checks.remark_on(found, notices)
        return found

    def tie_summaries(self, rows: Array | None) -> Table:
        if rows is None:
            return by_stand_in(self.y[None], self.weights.of_votes)
        own = by_stand_in(self.y[rows][None], self.weights.take(rows).of_votes)
        return scipy.sparse.csr_array(
            (own.data, rows[own.indices], own.indptr), (len(rows), len(self))
        )

    def class_weight(self, options: Options) -> dict[int, float] | str | None:
        """The option as scikit-learn takes it, for labels that are class indices."""
        if not isinstance(given := options.class_weight, dict):
            return given and str(given)
        return {
            at: given.get(text, 1.0) for at, text in enumerate(label_text.texts_of(self.classes))
        }

    def voters(self, options: Options) -> Voters:
        voters = Voters(self.y, len(self.classes), row_weights=self.weights.of_votes)
        weights = self.class_weight(options)
        if isinstance(weights, dict):
            return voters._replace(factors=class_factors(weights, np.arange(len(self.classes))))
        return voters._replace(sizes=self.sizes) if weights else voters

    def vote(self, options: Options, rule: Rule) -> ClassVote:
        return ClassVote(self.classes, self.voters(options), options, rule)

    # These load scikit-learn and the learner, which a prediction has no need of.
    def loss(self, options: Options) -> "Loss":
        from tonari.encoding.learned import ClassLoss

        return ClassLoss(
            self.y, len(self.classes), self.voters(options).vote_factors(), self.weights.given
        )

    def tuner(self, options: Options, groups: Array | None) -> Tuner:
        from tonari.targets.classes.class_tuner import ClassTuner

        return ClassTuner(self.classes, self.voters(options), self.weights, options, groups)

    def scorer(self, options: Options) -> Scorer:
        from tonari.targets.classes.class_scorer import ClassScorer

        return ClassScorer(self, options)
