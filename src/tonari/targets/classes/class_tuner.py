"""Chooses a vote on held-out rows: by its score and, where scores are level, by its log-loss.

Hundreds of settings are tried, and the most accurate of them is mostly the luckiest. Log-loss is
far less noisy, and is lowest for probabilities that hold as often as they claim.
"""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np

from tonari._utils.arrays import Array, Table
from tonari._utils.notices import quoted
from tonari._utils.number_text import percent
from tonari.options.definitions import Options
from tonari.selection.cross_validation import READABLE_K, default_ks
from tonari.selection.held_out import HeldOut, Part
from tonari.selection.setting_grid import SCORE_ROUNDING
from tonari.targets.classes import class_scores
from tonari.targets.classes.class_answers import ClassAnswers
from tonari.targets.row_weights import RowWeights
from tonari.targets.target import SUSPECT_NEIGHBORS, Searched, Suspects, Trial
from tonari.voting import calibration_curve, tally
from tonari.voting.prediction_sets import Calibration
from tonari.voting.rule import Rule
from tonari.voting.tally import Voters

LEVEL_ERRORS = 1.5  # accuracies are level within this many standard errors of their difference
LEVEL_LOSS = 0.005  # log-losses are level within this fraction
PRIOR_STEPS, MAX_PRIOR = 16, 0.9
UNTILTED = ("accuracy", "log-loss", "roc-auc")  # scores that true probabilities serve best
UNTUNED_PRIOR = 1e-3  # scores a vote that must have no prior, so that one zero does not decide
MAX_PROBABILITIES = 1 << 26  # rows × classes


def _are_level(found: Array, credits: Array, weights: Array, groups: Array | None) -> Array:
    """Which settings are as accurate as the best, but for noise. `credits` is (rows, settings)."""
    best = int(found.argmax())
    behind = found[best] - found
    residuals = (credits[:, [best]] - credits - behind.astype(np.float32)) * weights[:, None]
    if groups is not None:
        residuals = np.column_stack([np.bincount(groups, column) for column in residuals.T])
    errors = np.sqrt(np.einsum("ij,ij->j", residuals, residuals))
    return np.asarray(behind <= LEVEL_ERRORS * errors + SCORE_ROUNDING)


def _normalized(weights: Array) -> Array:
    return np.asarray(weights / (weights.sum() or 1), np.float32)


def _is_lowest(losses: Array) -> Array:
    return np.asarray(losses <= losses.min() * (1 + LEVEL_LOSS))


def _held_out(found: Searched, voters: Voters) -> HeldOut:
    y = voters.class_indices
    return HeldOut([Part(split.voters(voters), near, y[near.queries]) for split, near in found])


def _suspect_in_words(label: object, count: int, nearest: int, vote: float) -> str:
    text = f"But {count} of the {nearest} most similar rows {'is' if count == 1 else 'are'} "
    weight = f", which has {percent(vote, 0)} of the vote" if 2 * count <= nearest else ""
    return f"{text}{quoted(label)}{weight}."


class ClassTuner:
    error_name = "error"

    def __init__(
        self,
        classes: Array,
        voters: Voters,
        weights: RowWeights,
        options: Options,
        groups: Array | None,
    ) -> None:
        self._classes, self._voters, self._groups, self._weights = classes, voters, groups, weights
        self._scoring, self.default_ks = options.scoring, default_ks(len(classes))
        # With a prior no row is certain, and --reject-confidence 1 would reject them all.
        self._allows_prior = options.is_vote_open and options.reject_confidence != 1
        is_plain = (
            options.scoring in UNTILTED and not options.class_weight and options.ties != "reject"
        )
        self._allows_curve = self._allows_prior and is_plain and len(classes) == 2

    def _row_weights(self, scoring: str, rows: Array) -> Array:
        truth, given = self._voters.class_indices[rows], self._weights.of_scores(rows)
        return class_scores.row_weights(scoring, truth, self._voters.factors, given)

    def _contenders(self, scores: Array, credits: Array, rows: Array) -> Array:
        """The positions of the settings whose scores are level with the best."""
        if self._scoring in class_scores.ACCURACIES:
            weights = _normalized(self._row_weights(self._scoring, rows))
            groups = None if self._groups is None else self._groups[rows]
            return np.flatnonzero(_are_level(scores, credits, weights, groups))
        if self._scoring == "log-loss":
            return np.arange(len(scores))
        return np.flatnonzero(scores >= np.nanmax(scores) - SCORE_ROUNDING)

    def _least_losses(self, rows: Array, true: Array) -> tuple[Array, Array]:
        """The lowest log-loss of each column of true classes' probabilities, and its prior."""
        # Class weights tilt the vote, and so the loss that judges it must be tilted alike.
        tilt = "weighted-accuracy" if self._voters.sizes is None else "balanced-accuracy"
        tilt = "accuracy" if self._scoring == "log-loss" else tilt
        weights = _normalized(self._row_weights(tilt, rows))
        priors, count = [UNTUNED_PRIOR], len(self._classes)
        if self._allows_prior:  # n rows that are all right show an error rate of about 1 / (n + 1)
            priors = np.geomspace(1 / (len(true) + 1), MAX_PRIOR, PRIOR_STEPS).tolist()
            priors = [float(f"{prior:.2g}") for prior in priors]
        losses = np.array([-weights @ np.log(tally.with_prior(true, p, count)) for p in priors])
        return losses.min(axis=0), np.take(priors, losses.argmin(axis=0)) * self._allows_prior

    def _scores_by_k(self, held_out: HeldOut, ks: Array, rule: Rule) -> list[float]:
        rule, truth = dataclasses.replace(rule, ties="nearest"), held_out.truth
        weights = self._weights.of_scores(held_out.rows)
        if of_choices := class_scores.OF_CHOICES.get(self._scoring):
            by_k = held_out.votes(ks, rule).winners.T
            return [of_choices(truth, winners, self._voters.factors, weights) for winners in by_k]
        if len(truth) * len(self._classes) > MAX_PROBABILITIES:
            raise ValueError(
                f"There are too many classes for --scoring {self._scoring}; use macro-f1."
            )
        score = functools.partial(class_scores.OF_PROBABILITIES[self._scoring], truth)
        return [score(held_out.probabilities(int(k), rule), weights) for k in ks]

    def _scores(self, held_out: HeldOut, ks: Array, rules: Sequence[Rule], credits: Array) -> Array:
        """The score of each setting, but for log-loss, which depends on the prior."""
        if self._scoring in class_scores.ACCURACIES:
            weights = self._row_weights(self._scoring, held_out.rows)
            found = np.einsum("i,ij->j", weights, credits) / (weights.sum() or np.nan)
        elif self._scoring == "log-loss":
            found = np.zeros(credits.shape[1])
        else:
            found = np.ravel([self._scores_by_k(held_out, ks, rule) for rule in rules])
        if np.isnan(found).all():
            raise ValueError(
                f"The rows held out for tuning are of one class, so they have no {self._scoring}."
            )
        return np.asarray(found)

    def best_vote(self, found: Searched, ks: Array, rules: Sequence[Rule]) -> Trial:
        """Of equal rules, the earliest wins."""
        held_out = _held_out(found, self._voters)
        each = [np.array(held_out.credits(ks, rule), np.float32) for rule in rules]
        credits, true = np.concatenate(each, axis=2)  # a column for each rule, and in it each k
        scores = self._scores(held_out, ks, rules, credits)
        level = self._contenders(scores, credits, held_out.rows)
        losses, priors = self._least_losses(held_out.rows, true[:, level])
        awkwardness = np.abs(np.log(ks[level % len(ks)] / READABLE_K))
        best = np.lexsort((losses.round(6), awkwardness, ~_is_lowest(losses)))[0]
        position, step = divmod(int(level[best]), len(ks))

        k, rule = ks[[step]], dataclasses.replace(rules[position], prior=float(priors[best]))
        credit, true = (column[:, 0] for column in held_out.credits(k, rule))
        votes, order = held_out.votes(k, rule), np.argsort(held_out.rows)
        true, score = (
            tally.with_prior(true, rule.prior, len(self._classes)),
            float(scores[level[best]]),
        )
        weights = self._weights.of_scores(held_out.rows)
        if self._allows_curve and (
            curve := calibration_curve.fitted(true, held_out.truth == 1, weights)
        ):
            rule = dataclasses.replace(rule, curve=curve)
            votes, true = (
                held_out.votes(k, rule),
                calibration_curve.bent(curve, true, held_out.truth == 1),
            )
            credit = (votes.winners[:, 0] == held_out.truth).astype(float)
            score = (
                float(np.average(credit, weights=weights)) if self._scoring == "accuracy" else score
            )
            losses[best] = class_scores.log_loss(true, weights)
        answers = ClassAnswers(
            truth=held_out.truth,
            predicted=votes.winners[:, 0],
            is_rejected=np.zeros(len(order), bool),
            confidence=votes.confidence[:, 0],
            true_probabilities=true,
            credits=credit,
            weights=self._weights.take(held_out.rows).given,
        )
        if self._scoring == "log-loss":
            score = -class_scores.log_loss(answers.true_probabilities, answers.weights)
        return Trial(
            k=int(k[0]),
            rule=rule,
            score=score,
            log_loss=float(losses[best]),
            rows=held_out.rows[order],
            answers=answers.take(order),
        )

    def best_trial(self, trials: Sequence[Trial]) -> int:
        scores = np.array([trial.score for trial in trials])
        credits = np.column_stack([trial.answers.credits for trial in trials])
        level = self._contenders(scores, credits, trials[0].rows)
        return int(level[_is_lowest(np.array([trials[at].log_loss for at in level])).argmax()])

    def calibration(self, trial: Trial, features: Table) -> Calibration:
        return Calibration.of_classes(trial.answers.true_probabilities, features[trial.rows])

    def errors(self, found: Searched, ks: Array, rule: Rule) -> tuple[Array, Array]:
        held_out = _held_out(found, self._voters)
        errors = (held_out.votes(ks, rule).winners != held_out.truth[:, None]).mean(axis=0)
        return errors, np.sqrt(errors * (1 - errors) / len(held_out.rows))

    def losses(self, found: Searched, k: int, rule: Rule) -> Array:
        _, true = _held_out(found, self._voters).credits(np.array([k]), rule)
        return np.asarray(np.square(1 - true[:, 0]))

    def suspects(self, found: Searched, rule: Rule) -> Suspects:
        """Rows whose class has fewer votes than another, fewest first. A tie is not suspect."""
        held_out = _held_out(found, Voters(*self._voters[:2]))
        ks = np.array(found[0][1].indices.shape[1:])
        winners, confidence, _ = (field[:, 0] for field in held_out.votes(ks, rule))
        credits, own = (field[:, 0] for field in held_out.credits(ks, rule))
        nearest = np.concatenate([neighbors.distances[:, 0] for _, neighbors in found])
        ranked = np.lexsort((held_out.rows, nearest, -confidence.round(12), own.round(12)))
        ranked = ranked[credits[ranked] == 0]
        suggested, confidence = self._classes[winners[ranked]], confidence[ranked]
        near = np.vstack([neighbors.indices[:, :SUSPECT_NEIGHBORS] for _, neighbors in found])
        counts = (self._voters.class_indices[near[ranked]] == winners[ranked, None]).sum(axis=1)
        remarks = [
            _suspect_in_words(label, count, near.shape[1], vote)
            for label, count, vote in zip(suggested, counts, confidence, strict=True)
        ]
        return Suspects(held_out.rows[ranked], suggested, confidence, remarks)
