"""Tests one trained model on some rows."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.notices import Notices, Remarks
from tonari.encoding.schema import Values
from tonari.model import classes
from tonari.model.examples import Examples
from tonari.model.intake import Intake
from tonari.selection.scores import OF_CHOICES
from tonari.voting.neighbors import Neighbors
from tonari.voting.tally import ACCEPTED, UNSEEN, Votes, true_probabilities
from tonari.workflow.training import Training


class Answers(NamedTuple):
    """What a model answered, with an entry for each test row. Those of folds can be joined."""

    truth: Array  # class indices; negative for a label that is no class
    winners: Array
    confidence: Array
    reasons: Array  # for rejecting
    nearest: Array  # the distance to the nearest training row
    true_probabilities: Array
    probabilities: Array | None  # (rows, classes); only if --scoring needs them
    is_covered: Array | None  # by its prediction set; only with --coverage
    set_sizes: Array | None

    @classmethod
    def joined(cls, parts: Sequence["Answers"]) -> "Answers":
        fields: Any = (
            None if each[0] is None else np.concatenate(each) for each in zip(*parts, strict=True)
        )
        return cls(*fields)

    def take(self, rows: Array) -> "Answers":
        fields: Any = (None if field is None else field[rows] for field in self)
        return Answers(*fields)

    def choices(self) -> Array:
        """Each row's winning class index, or `REJECTED`."""
        return Votes(self.winners, self.confidence, self.reasons).choices()

    def wrong_rows(self) -> Array:
        """The rows with a wrong answer: the surest first, and of those the nearest."""
        is_wrong = (self.truth >= 0) & (self.reasons == ACCEPTED) & (self.winners != self.truth)
        ranked = np.lexsort((self.nearest, -self.confidence))
        return np.asarray(ranked[is_wrong[ranked]])


class Tested(NamedTuple):
    """A model, its test rows, and how it answered them."""

    training: Training
    rows: Examples
    values: Values
    neighbors: Neighbors
    answers: Answers
    index_seconds: float
    predict_seconds: float


def values_to_test(training: Training, rows: Examples, notices: Notices) -> Values:
    intake, remarks = Intake(training.predictor.contents, is_cached=True), Remarks()
    values = intake.checked_values(rows.features, rows.ids, remarks)
    notices.add(*remarks.values())
    return values


def run_test(
    training: Training, rows: Examples, names: Array, truth: Array, notices: Notices
) -> Tested:
    """Predict the test `rows`, whose class indices among `names` are `truth`.

    A reduced model, or that of a fold, may lack some of those classes.
    """
    predictor, options = training.predictor, training.tuned.options
    values = values_to_test(training, rows, notices)
    features = predictor.encode(values)
    start = time.perf_counter()
    predictor.reference_set()
    indexed = time.perf_counter()
    neighbors = predictor.search(features)
    votes = predictor.decider.vote(neighbors)
    finished = time.perf_counter()

    own_classes = classes.indices_among(names, predictor.contents.classes)
    own_index = np.full(len(names) + 1, UNSEEN, np.int32)  # the last is for labels of no class
    own_index[own_classes] = np.arange(len(own_classes))
    own_truth = own_index[np.maximum(truth, -1)]
    probabilities = is_covered = set_sizes = None
    if options.scoring not in (*OF_CHOICES, "log-loss"):
        probabilities = np.zeros((len(rows), len(names)))
        probabilities[:, own_classes] = predictor.probabilities(neighbors)
    if options.coverage:
        sets = predictor.sets(features, neighbors, options.coverage)
        is_covered = np.array([true in each for true, each in zip(own_truth, sets, strict=True)])
        set_sizes = np.array(list(map(len, sets)))
    answers = Answers(
        truth,
        own_classes[votes.winners],
        votes.confidence,
        votes.reasons,
        neighbors.distances[:, 0].copy(),
        true_probabilities(predictor.decider.rule, predictor.decider.voters, neighbors, own_truth),
        probabilities,
        is_covered,
        set_sizes,
    )
    return Tested(training, rows, values, neighbors, answers, indexed - start, finished - indexed)
