"""Chooses k and the weights of a mean of numbers, by the error on held-out rows."""

from collections.abc import Sequence

import numpy as np

from tonari._utils.arrays import Array, Table
from tonari._utils.number_text import full_amount
from tonari.selection.cross_validation import DEFAULT_KS, READABLE_K
from tonari.targets.numbers.number_answers import NumberAnswers, mean_error
from tonari.targets.row_weights import RowWeights
from tonari.targets.target import SUSPECT_NEIGHBORS, Searched, Suspects, Trial
from tonari.voting.averager import Averager
from tonari.voting.prediction_sets import Calibration
from tonari.voting.rule import Rule

LEVEL_ERROR = 0.001  # errors are level within this fraction
SUSPECT_MISSES = 3  # times the usual miss


def _is_lowest(errors: Array) -> Array:
    return np.asarray(errors <= errors.min() * (1 + LEVEL_ERROR))


def _rows(found: Searched) -> Array:
    return np.concatenate([neighbors.queries for _, neighbors in found])


class NumberTuner:
    default_ks = np.array(DEFAULT_KS)
    error_name = "RMSE, as a share of the mean's"

    def __init__(self, averager: Averager, weights: RowWeights, scoring: str) -> None:
        self._weights = weights
        self._averager, self._y, self._scoring = averager, averager.targets[:, 0], scoring

    def _averages(self, found: Searched, ks: Array, rule: Rule) -> tuple[Array, Array]:
        """The means and the spreads for each of the rising `ks`: (rows, ks)."""
        each = [self._averager.average_at(ks, rule, neighbors) for _, neighbors in found]
        means, spreads = (np.vstack(field)[..., 0] for field in zip(*each, strict=True))
        return means, spreads

    def _misses(self, found: Searched, ks: Array, rule: Rule) -> Array:
        return np.asarray(self._averages(found, ks, rule)[0] - self._y[_rows(found), None])

    def best_vote(self, found: Searched, ks: Array, rules: Sequence[Rule]) -> Trial:
        """Of level settings, the one that is easiest to read wins."""
        weights = self._weights.take(_rows(found)).given
        by_rule = [mean_error(self._scoring, self._misses(found, ks, r), weights) for r in rules]
        errors = np.nan_to_num(np.concatenate(by_rule), nan=np.inf)
        awkwardness = np.tile(np.abs(np.log(ks / READABLE_K)), len(rules))
        best = int(np.lexsort((errors, awkwardness, ~_is_lowest(errors)))[0])
        rule, k, rows = rules[best // len(ks)], ks[[best % len(ks)]], _rows(found)
        means, spreads = (field[:, 0] for field in self._averages(found, k, rule))
        answers = NumberAnswers(
            truth=self._y[rows],
            predicted=means,
            is_rejected=np.isnan(means),
            spread=spreads,
            weights=weights,
            baseline=np.full(len(rows), np.average(self._y, weights=self._weights.given)),
        )
        return Trial(k=int(k[0]), rule=rule, score=-float(errors[best]), rows=rows, answers=answers)

    def best_trial(self, trials: Sequence[Trial]) -> int:
        return int(_is_lowest(np.array([-trial.score for trial in trials])).argmax())

    def calibration(self, trial: Trial, features: Table) -> Calibration:
        answers = trial.answers
        return Calibration.of_numbers(answers.predicted, answers.truth, answers.spread)

    def errors(self, found: Searched, ks: Array, rule: Rule) -> tuple[Array, Array]:
        squares = np.square(np.nan_to_num(self._misses(found, ks, rule)) / (self._y.std() or 1))
        mean, deviation = squares.mean(axis=0), squares.std(axis=0) / np.sqrt(len(squares))
        return np.sqrt(mean), np.sqrt(mean + deviation) - np.sqrt(mean)

    def losses(self, found: Searched, k: int, rule: Rule) -> Array:
        return np.asarray(np.square(np.nan_to_num(self._misses(found, np.array([k]), rule)[:, 0])))

    def suspects(self, found: Searched, rule: Rule) -> Suspects:
        """The rows that lie far from their neighbors' median, which other wrong labels move little.

        The `confidence` is the share of all the rows that lie nearer to theirs.
        """
        near = self._y[np.vstack([each.indices[:, :SUSPECT_NEIGHBORS] for _, each in found])]
        medians, rows = np.median(near, axis=1), _rows(found)
        misses = np.abs(medians - self._y[rows])
        is_far = misses > SUSPECT_MISSES * (np.median(misses) or misses.mean())
        ranked = np.lexsort((rows, -misses))[: is_far.sum()]
        remarks = [
            f"But the {near.shape[1]} most similar rows have a median of "
            f"{full_amount(medians[at])}, and lie between {full_amount(near[at].min())} and "
            f"{full_amount(near[at].max())}."
            for at in ranked
        ]
        confidence = np.sort(misses).searchsorted(misses[ranked]) / len(rows)
        return Suspects(rows[ranked], medians[ranked], confidence, remarks)
