"""What a training's rows can say about k and about their own labels."""

from typing import NamedTuple

import numpy as np
from sklearn.base import clone

from tonari import voting
from tonari._utils.arrays import Array
from tonari.estimators.classifier import KNeighborsClassifier
from tonari.estimators.classifier_cv import DEFAULT_KS
from tonari.evaluation.error_curve import ErrorCurve, curve_over
from tonari.selection.splits import on_itself
from tonari.workflow import splitting
from tonari.workflow.deciding import new_classifier
from tonari.workflow.training import Training

SUSPECT_NEIGHBOURS = 10


class Suspects(NamedTuple):
    """Training rows that their neighbours outvote, the most suspect first."""

    rows: Array
    suggested: Array  # class numbers
    shares: Array
    neighbours: Array  # (rows, k)


def _accepting(ties: str) -> dict[str, object]:
    # A limit of 0 rejects no vote, but allows for a row that gets none.
    return {
        "reject_distance": None,
        "reject_confidence": 0,
        "ties": "nearest" if ties == "reject" else ties,
    }


def without_rejects(classifier: KNeighborsClassifier) -> KNeighborsClassifier:
    """An unfitted copy."""
    copy: KNeighborsClassifier = clone(classifier).set_params(**_accepting(classifier.ties))
    return copy


def unreduced_classifier(training: Training) -> KNeighborsClassifier:
    """Fitted on all the training rows, and rejecting none."""
    options = training.tuned.options.changed(**_accepting(training.tuned.options.ties))
    return new_classifier(options, training.tuned.features, training.classes, training.numbers)


def error_curve_of(training: Training, classifier: KNeighborsClassifier) -> ErrorCurve:
    """On the same held-out rows as tuning."""
    sample, seed = classifier._sample(), training.tuned.options.seed
    splits = splitting.tuning_splits(sample, training.rows.groups, seed)
    tested = np.sort(np.concatenate([split.test for split in splits]))
    usual = [k for k in DEFAULT_KS if len(training.classes) > 2 or k % 2]
    ks = np.unique([*usual, classifier.n_neighbors])
    return curve_over(
        sample, splits, on_itself(sample.size)._replace(test=tested), ks, classifier._rule()
    )


def suspects(training: Training, classifier: KNeighborsClassifier) -> Suspects:
    """Wilson's rule. Of equal votes, the row whose neighbours are nearest comes first."""
    numbers, rows = training.numbers, np.arange(len(training.numbers))
    distances, indices = classifier.kneighbors(None, min(SUSPECT_NEIGHBOURS, len(rows) - 1))
    voters = voting.Voters(numbers, len(training.classes))
    votes = voting.vote(
        voting.Rule(ties="nearest"), voters, voting.Ballots(rows, distances, indices)
    )
    ranked = np.lexsort((distances[:, 0], -votes.confidence))
    ranked = ranked[votes.winners[ranked] != numbers[ranked]]
    return Suspects(ranked, votes.winners[ranked], votes.confidence[ranked], indices[ranked])
