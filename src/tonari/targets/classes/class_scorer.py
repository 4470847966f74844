"""Scores a classifier's answers for test rows."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array, Table
from tonari._utils.notices import Notice, Notices, counted, listed, quoted
from tonari.data import label_text
from tonari.data.examples import Examples
from tonari.options.cost_matrix import REJECT, Cost
from tonari.options.definitions import Options
from tonari.statistics import ranking
from tonari.statistics.error_intervals import ratio_interval
from tonari.statistics.intervals import accuracy_interval, difference_p_value
from tonari.targets.classes import class_answers, class_scores, class_warnings
from tonari.targets.classes.class_answers import ClassAnswers
from tonari.targets.classes.class_vote import ClassVote, positive_class
from tonari.targets.classes.costs import CostMatrix
from tonari.targets.score_text import Facts
from tonari.targets.target import Coverage, Legend
from tonari.voting import tally
from tonari.voting.neighbors import Neighbors

if TYPE_CHECKING:
    from tonari.targets.classes.class_target import ClassTarget

POOR_ACCURACY = 0.8
MAX_BOOSTED_CLASSES = 200  # each round grows a tree for every class


class ClassScorer:
    def __init__(self, target: "ClassTarget", options: Options) -> None:
        self._target, self._classes, self._options = target, target.classes, options
        self._commonest = int(np.bincount(target.y, target.weights.given).argmax())
        self.costs = CostMatrix(options.costs, self._classes) if options.costs else None
        self.positive = positive_class(self._classes, target.voters(options), options.positive)

    def truth(self, test: Examples) -> Array:
        truth, unknown = (
            label_text.indices_among(self._classes, test.labels),
            self._options.unknown_label,
        )
        if unknown is not None and not test.has_label(unknown).any():
            raise ValueError(
                f"No test row has the --unknown-label {quoted(unknown)}. "
                f"They have {listed(label_text.encode(test.labels)[0])}."
            )
        if (truth < 0).all():
            remedy = "Spell them the same way in both."
            raise ValueError(
                f"No test label is a training class. The test labels are "
                f"{listed(label_text.encode(test.labels)[0])}; the training labels are "
                f"{listed(self._classes)}. "
                + (remedy if self._options.group is None else "Is each --group a class of its own?")
            )
        return truth

    def translated(self, fold: Any, y: Array) -> Array:
        return np.asarray(label_text.indices_among(self._classes, fold.classes)[y])

    def answers(
        self,
        vote: ClassVote,
        truth: Array,
        features: Table,
        found: Neighbors,
        coverage: Coverage | None,
    ) -> ClassAnswers:
        own_classes = self.translated(vote, np.arange(len(vote.classes)))
        own_index = np.full(len(self._classes) + 1, tally.UNSEEN, np.int32)  # and last, no class
        own_index[own_classes] = np.arange(len(own_classes))
        own_truth, votes = (
            own_index[np.maximum(truth, -1)],
            vote.votes(found),
        )
        extras = {}
        if self.positive is not None:
            extras["chances"] = vote.chances(found, own_index[self.positive])
        if self._options.scoring in class_scores.OF_PROBABILITIES:
            extras["probabilities"] = np.zeros((len(truth), len(self._classes)))
            extras["probabilities"][:, own_classes] = vote.probabilities(found)
        if coverage:
            sets = vote.sets(features, found, coverage)
            extras["is_covered"] = np.array(list(map(np.ndarray.__contains__, sets, own_truth)))
            extras["set_sizes"] = np.array(list(map(len, sets)))
        return ClassAnswers(
            truth=truth,
            predicted=own_classes[votes.winners],
            is_rejected=votes.reasons != tally.ACCEPTED,
            confidence=votes.confidence,
            true_probabilities=tally.true_probabilities(vote.rule, vote.voters, found, own_truth),
            **extras,
        )

    def rivals(self, kind: str, is_sparse: bool, notices: Notices) -> dict[str, Any]:
        from sklearn import ensemble, svm

        weights = {"class_weight": self._target.class_weight(self._options)}
        if kind == "svm":
            return {
                "linear SVM": svm.LinearSVC(**weights, random_state=0),
                "RBF SVM": svm.SVC(**weights),
            }
        forest = {"random forest": ensemble.RandomForestClassifier(**weights)}
        if is_sparse or len(self._classes) > MAX_BOOSTED_CLASSES:
            notices.say(
                "no-boosting",
                f"Left out boosting, which takes dense rows of {MAX_BOOSTED_CLASSES} classes "
                "at most.",
            )
            return forest
        stops_early = "auto" if self._target.sizes.min() > 1 else False  # it cannot split one row
        boosting = ensemble.HistGradientBoostingClassifier(**weights, early_stopping=stops_early)
        return forest | {"boosted trees": boosting}

    def compared(
        self, scored: ClassAnswers, theirs: Array, groups: Array | None
    ) -> tuple[Facts, float]:
        is_right, ours = theirs == scored.truth, scored.predicted == scored.truth
        return {"accuracy": scored.mean(is_right)}, difference_p_value(is_right, ours, groups)

    def fold_figures(self, answers: ClassAnswers) -> Facts:
        known = answers.take(answers.is_scored)
        return {"n_test": len(known.truth), "accuracy": known.mean(known.choices == known.truth)}

    def _interval(
        self, is_right: Array, known: ClassAnswers, groups: Array | None
    ) -> tuple[float, float]:
        is_cv = bool(self._options.cv)
        low, high = accuracy_interval(is_right, groups, known.truth, is_cross_validated=is_cv)
        if known.weights is None:
            return low, high
        # Unequal weights leave fewer effective rows, by Kish's design effect.
        effect = np.sqrt(np.mean(np.square(known.weights / known.weights.mean())))
        ends = known.mean(is_right) + effect * (np.array([low, high]) - is_right.mean())
        wrong = ratio_interval(
            ~is_right * known.weights, known.weights, groups, is_cross_validated=is_cv
        )
        return max(0.0, min(float(ends[0]), 1 - wrong[1])), min(
            1.0, max(float(ends[1]), 1 - wrong[0])
        )

    def _scores(self, known: ClassAnswers) -> dict[str, float | None]:
        scoring, factors = self._options.scoring, self._target.voters(self._options).factors
        weights = np.ones(len(known.truth)) if known.weights is None else known.weights
        found = {
            name: class_scores.OF_CHOICES[name](known.truth, known.choices, factors, weights)
            for name in ("accuracy", "balanced-accuracy", "macro-f1", scoring)
            if name in class_scores.OF_CHOICES
        }
        found["log-loss"] = class_scores.log_loss(known.true_probabilities, weights)
        if known.probabilities is not None:
            found[scoring] = class_scores.OF_PROBABILITIES[scoring](
                known.truth, known.probabilities, weights
            )
        if known.chances is not None:
            ranked = ranking.ranking_scores(known.chances, known.truth == self.positive, weights)
            found |= {name: ranked[name] for name in ranked if name not in found}
        return {name: None if math.isnan(score) else score for name, score in found.items()}

    def _of_costs(self, known: ClassAnswers) -> Facts:
        """The cost a row, and that of the constant answer which is best on these very rows."""
        if self.costs is None:
            return dict.fromkeys(("cost", "baseline_cost", "baseline_cost_label"))
        constant, paid = self.costs.best_constant(known.truth, known.weights), self._paid(known)
        always = self.costs.paid(known.truth, np.full(len(paid), constant))
        return {
            "cost": known.mean(paid),
            "baseline_cost": known.mean(always),
            "baseline_cost_label": [*self._classes.tolist(), None][constant],
        }

    def _paid(self, known: ClassAnswers) -> Array:
        """Where a reject has no price, it is not free: it is charged as the answer it withheld."""
        assert self.costs
        return self.costs.paid(
            known.truth, known.choices if self.costs.can_reject else known.predicted
        )

    def profits(self, known: ClassAnswers) -> Array | None:
        """Of two classes, what answering the positive one saves on each row."""
        if self.positive is None or len(self._classes) != 2:
            return None
        costs = self.costs or CostMatrix([Cost(None, REJECT, 1)], self._classes)
        acted = np.full(len(known.truth), self.positive)
        return np.asarray(costs.paid(known.truth, 1 - acted) - costs.paid(known.truth, acted))

    def _of_other_labels(self, answers: ClassAnswers, test: Examples, notices: Notices) -> Facts:
        """The figures of the test rows whose label is no class."""
        is_unknown = test.has_label(label := self._options.unknown_label)
        unseen = label_text.texts_of(test.labels[~answers.is_scored & ~is_unknown])
        if counts := pd.Series(unseen).value_counts().to_dict():
            notices.say(
                "unseen-labels",
                f"{counted(len(unseen), 'test row')} with labels that no training row has "
                f"({listed(counts)}) are counted apart. If they ought to be rejected, see "
                f"--unknown-label; the training labels are {listed(self._classes)}.",
            )
        unknown = {
            "label": label,
            "rows": int(is_unknown.sum()),
            "rejected": int((answers.is_rejected & is_unknown).sum()),
            "false_rejections": int((answers.is_rejected & answers.is_scored).sum()),
        }
        return {"unseen_labels": counts, "unknown": None if label is None else unknown}

    def figures(
        self, answers: ClassAnswers, test: Examples, bayes: Callable[..., Facts], notices: Notices
    ) -> Facts:
        known, names = answers.take(answers.is_scored), self._classes.tolist()
        truth, choices, groups = known.truth, known.choices, test.take(answers.is_scored).groups
        is_right, would_be_right = truth == choices, truth == known.predicted
        right, rejected = int(is_right.sum()), int(known.is_rejected.sum())
        return {
            "accuracy": known.mean(is_right),
            "accuracy_interval": list(self._interval(is_right, known, groups)),
            "error": known.mean(~is_right & ~known.is_rejected),
            "baseline": known.mean(truth == self._commonest),
            "baseline_label": names[self._commonest],
            "scores": self._scores(known),
            "positive": None if self.positive is None else names[self.positive],
            **self._of_costs(known),
            "calibration": class_answers.calibration(known.confidence, would_be_right),
            "coverage": class_answers.coverage_of(self._options.coverage, known, names),
            "n_test": len(truth),
            "n_correct": right,
            "n_correct_without_rejecting": int(would_be_right.sum()),
            "n_rejected": rejected,
            "classes": names,
            "per_class": class_answers.per_class(names, truth, choices),
            **class_answers.confusions(names, truth, choices),
            **self._of_other_labels(answers, test, notices),
            "bayes": bayes(self._target.voters(self._options)),
        }

    def _ranks_well(self, scored: ClassAnswers) -> bool:
        if self.positive is None:
            return False
        is_positive, true = scored.truth == self.positive, scored.true_probabilities
        if scored.chances is None and len(self._classes) > 2:
            return False
        chances = (
            np.where(is_positive, true, 1 - true) if scored.chances is None else scored.chances
        )
        return ranking.ranks_above_chance(chances, is_positive)

    def warnings(self, scored: ClassAnswers, groups: Array | None) -> list[Notice]:
        truth, found = scored.truth, []
        if self.costs is None:
            least_accuracy, _ = self._interval(truth == scored.predicted, scored, groups)
            trained = self._classes, self._target.y, self._options
            found = class_warnings.on_recall(truth, scored.predicted, *trained)
            if not self._ranks_well(scored):
                found += class_warnings.on_accuracy(
                    scored, self._classes, self._commonest, self._options, least_accuracy
                )
        elif scored.credits is None:  # tuning's winners are the likeliest, and not the cheapest
            found = class_warnings.on_cost(self._of_costs(scored))
        if self.costs and self.costs.can_reject:  # then rejects are worth their price
            return found
        return found + class_warnings.on_rejects(truth, scored.is_rejected, self._classes)

    def is_poor(self, scored: ClassAnswers) -> bool:
        return bool(np.mean(scored.truth == scored.predicted) < POOR_ACCURACY)

    def legend(self, kept: Array, test: Examples, answers: ClassAnswers) -> Legend:
        # A reduction may have dropped a class that a fold's model still answers.
        own = np.append(self._classes, self._target.take(kept).labels)
        every = self._target.of(
            label_text.joined_labels(own, label_text.respelt(self._classes, test.labels))
        )
        of_class, indices = np.split(every.y, [len(self._classes)])
        texts, verdicts = (
            np.array(label_text.texts_of(every.classes), object),
            of_class[answers.predicted],
        )
        return Legend(
            names=texts.tolist(),
            indices=indices,
            labels=texts[indices],
            verdicts=verdicts,
            answers=texts[verdicts],
            wrong=answers.worst_rows(),
        )
