"""Scores from scikit-learn's scorers, for votes that are already counted."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import _safe_indexing

from tonari import voting
from tonari._utils.arrays import Array
from tonari.selection import sharing
from tonari.selection.splits import Sample, Split
from tonari.voting import Ballots, Rule, Voters

Scorer = Callable[[Any, Any, Any], float]


class _Replay(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """What a scorer sees: a classifier that knows the answers for one split's test rows."""

    def __init__(
        self, X: Any, classes: Array, answers: Array, poll: tuple[Rule, Voters, Ballots]
    ) -> None:
        self.X, self.classes, self.answers, self.poll = X, classes, answers, poll
        self.classes_ = classes

    def _check(self, X: Any) -> None:
        if X is not self.X:
            raise ValueError(
                "The scorer asked about rows other than the X it was given. One search cannot "
                "serve that; use GridSearchCV for this scorer."
            )

    def predict(self, X: Any) -> Array:
        self._check(X)
        return np.asarray(self.answers[voting.vote(*self.poll).choices()])

    def predict_proba(self, X: Any) -> Array:
        self._check(X)
        return voting.shares(*self.poll)


def as_scorer(scoring: Any, classes: Array) -> Scorer:
    if not (isinstance(scoring, str) or callable(scoring)):
        raise ValueError(f"scoring is {scoring!r}; use one name, such as 'f1_macro', or a scorer.")
    scorer: Scorer = metrics.check_scoring(scoring=scoring)
    if scoring == "neg_log_loss":  # by itself, it fails on a split that lacks a rare class
        scorer = metrics.make_scorer(
            metrics.log_loss,
            greater_is_better=False,
            response_method="predict_proba",
            labels=classes,
        )
    return scorer


def split_scores(
    scorer: Scorer,
    X: Any,
    classes: Array,
    answers: Array,
    sample: Sample,
    splits: Sequence[Split],
    ks: Array,
    rules: Sequence[Rule],
) -> Array:
    """Shape (splits, ks, rules). `answers` are the classes, and then any label for rejects."""
    scores = np.empty((len(splits), len(ks), len(rules)))

    def score(number: int, ballots: Ballots) -> None:
        voters = splits[number].voters(sample)
        asked = _safe_indexing(X if hasattr(X, "iloc") else sample.searcher.rows, ballots.queries)
        truth = classes[voters.classes[ballots.queries]]
        for step, place in np.ndindex(len(ks), len(rules)):
            poll = rules[place], voters, voting.shortened(ballots, int(ks[step]))
            replay = _Replay(asked, classes, answers, poll)
            try:
                scores[number, step, place] = scorer(replay, asked, truth)
            except ValueError as error:
                if not (voting.vote(*poll).choices() == voting.REJECTED).any():
                    raise
                raise ValueError(
                    f"The scorer fails where rows are rejected, as {answers[-1]}: {error} Use one "
                    "that allows a further label, such as 'f1_macro', and a reject_label of the "
                    "labels' type; or set the reject rule after fitting."
                ) from None

    sharing.each_split(sample, splits, int(ks[-1]), score)
    return scores
