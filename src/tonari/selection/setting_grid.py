"""Scores every k and rule on held-out rows, and picks the best."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin

from tonari._utils.arrays import Array
from tonari.selection.held_out import HeldOut
from tonari.voting.decider import Output
from tonari.voting.rule import Rule
from tonari.voting.tally import REJECTED

# Gives one rule's score for each of the rising ks. Higher is better.
Scorer: TypeAlias = Callable[[HeldOut, Array, Rule], Sequence[float]]

# Means of equal values, added in another order, differ by less than this.
SCORE_ROUNDING = 1e-12


def grid_scores(held_out: HeldOut, ks: Array, rules: Sequence[Rule], scorer: Scorer) -> Array:
    """The score of every setting: (ks, rules)."""
    return np.transpose([scorer(held_out, ks, rule) for rule in rules])


def best_setting(grid: Array) -> tuple[int, int]:
    """The position of the highest score. Of equals, it has the last k, and then the first rule."""
    is_best = grid >= np.nanmax(grid) - SCORE_ROUNDING
    step = np.flatnonzero(is_best.any(axis=1))[-1]
    return int(step), int(is_best[step].argmax())


class _Replay(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """What scikit-learn's scorer sees: a classifier that can answer for the held-out rows, X."""

    def __init__(self, X: Any, output: Output, held_out: HeldOut, k: int, rule: Rule) -> None:
        self.X, self.output, self.held_out, self.k, self.rule = X, output, held_out, k, rule
        self.classes_ = output.classes

    def choices(self) -> Array:
        return self.held_out.votes(np.array([self.k]), self.rule).choices()[:, 0]

    def predict(self, X: Any) -> Array:
        self._check(X)
        return np.asarray(self.output.answers[self.choices()])

    def predict_proba(self, X: Any) -> Array:
        self._check(X)
        return self.held_out.probabilities(self.k, self.rule)

    def _check(self, X: Any) -> None:
        if X is not self.X:
            raise ValueError(
                "The scorer asked about rows other than the X it was given. One search cannot "
                "serve that; use GridSearchCV for this scorer."
            )


def scikit_learn_scorer(scoring: Any, X: Any, output: Output) -> Scorer:
    """The scorer for one of scikit-learn's, or its name. X is a DataFrame or array of all rows."""
    if not (isinstance(scoring, str) or callable(scoring)):
        raise ValueError(f"scoring is {scoring!r}; use one name, such as 'f1_macro', or a scorer.")
    theirs = metrics.check_scoring(scoring=scoring)
    if scoring == "neg_log_loss":  # by itself, it fails on a split that lacks a rare class
        theirs = metrics.make_scorer(
            metrics.log_loss,
            greater_is_better=False,
            response_method="predict_proba",
            labels=output.classes,
        )

    def score_one(replay: _Replay) -> float:
        held_out, weights = replay.held_out, output.voters.row_weights
        weighted = {} if weights is None else {"sample_weight": weights[held_out.rows]}
        try:
            return float(theirs(replay, replay.X, output.classes[held_out.truth], **weighted))
        except ValueError as error:
            if not (replay.choices() == REJECTED).any():
                raise
            raise ValueError(
                f"The scorer fails where rows are rejected, as {output.answers[-1]}: {error} Use "
                "one that allows a further label, such as 'f1_macro', and a reject_label of the "
                "labels' type; or set the reject rule after fitting."
            ) from None

    def score(held_out: HeldOut, ks: Array, rule: Rule) -> list[float]:
        asked = getattr(X, "iloc", X)[held_out.rows]
        return [score_one(_Replay(asked, output, held_out, int(k), rule)) for k in ks]

    return score
