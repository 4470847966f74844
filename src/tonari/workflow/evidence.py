"""The rows, neighbors and votes behind an evaluation, which the report and the explorer show."""

from typing import NamedTuple

import numpy as np

from tonari._utils.arrays import Array, Table
from tonari.encoding.schema import Values
from tonari.evaluation.bayes_bounds import BayesBounds
from tonari.model import classes
from tonari.model.examples import Examples
from tonari.voting.neighbors import Neighbors
from tonari.voting.tally import ACCEPTED, Votes, true_probabilities
from tonari.workflow.training import Training


class Evidence(NamedTuple):
    """A training, and how its model answered the test rows."""

    training: Training
    test: Examples
    values: Values
    features: Table
    truth: Array  # indices among the training classes; negative for a label that is none of them
    neighbors: Neighbors
    votes: Votes  # with winners among the training classes too; a reduced model may have fewer
    bounds: BayesBounds

    def probabilities(self) -> Array:
        """The probability of each training class: (test rows, classes)."""
        predictor, names = self.training.predictor, self.training.classes
        found = np.zeros((len(self.truth), len(names)))
        own = classes.indices_among(names, predictor.contents.classes)
        found[:, own] = predictor.probabilities(self.neighbors)
        return found

    def true_probabilities(self) -> Array:
        """The probability of each test row's own label."""
        predictor = self.training.predictor
        truth = classes.indices_among(predictor.contents.classes, self.test.labels)
        rule, voters = predictor.decider.rule, predictor.decider.voters
        return true_probabilities(rule, voters, self.neighbors, truth)

    def wrong_rows(self) -> Array:
        """The test rows with a wrong answer: the surest first, and of those the nearest."""
        is_answered = (self.truth >= 0) & (self.votes.reasons == ACCEPTED)
        is_wrong = is_answered & (self.votes.winners != self.truth)
        ranked = np.lexsort((self.neighbors.distances[:, 0], -self.votes.confidence))
        return np.asarray(ranked[is_wrong[ranked]])
