"""Turns neighbors into labels, probabilities and decisions, wherever they were found."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tonari._utils.arrays import Array
from tonari.voting import labels, tally
from tonari.voting.neighbors import Neighbors
from tonari.voting.rule import Rule
from tonari.voting.tally import ACCEPTED, REASONS, REJECTED, Voters, Votes


@dataclass(frozen=True, eq=False)
class Decisions:
    """What `decide` found. For several outputs, the first four have shape (queries, outputs).

    Attributes
    ----------
    label : array of shape (queries,)
        As from `predict`.
    rejected : bool array of shape (queries,)
    reason : text array of shape (queries,)
        "" if accepted; else the first that holds of "distance", "no votes", "tie", "confidence".
        A `Model` may also give "cost" or "blank".
    confidence : float64 array of shape (queries,)
        The winner's probability, for rejected queries too.
    distances, indices : arrays of shape (queries, n_neighbors)
        As from `kneighbors`.
    """

    label: Array
    rejected: Array
    reason: Array
    confidence: Array
    distances: Array
    indices: Array


class Output(NamedTuple):
    """One column of labels."""

    classes: Array
    answers: Array  # the classes and then, if the rule can reject, the label of REJECTED
    voters: Voters


class Decider(NamedTuple):
    """A rule, and the labels that it chooses among.

    Results have one entry for each query or, for several outputs, a column for each.
    """

    rule: Rule
    outputs: Sequence[Output]

    @property
    def has_columns(self) -> bool:
        return len(self.outputs) > 1

    @property
    def voters(self) -> Voters:
        """Those of the first output."""
        return self.outputs[0].voters

    def vote(self, neighbors: Neighbors) -> Votes:
        each = [tally.vote(self.rule, output.voters, neighbors) for output in self.outputs]
        if not self.has_columns:
            return each[0]
        return Votes(*(np.column_stack(field) for field in zip(*each, strict=True)))

    def probabilities(self, neighbors: Neighbors) -> list[Array]:
        """An array (queries, classes) for each output."""
        return [tally.probabilities(self.rule, out.voters, neighbors) for out in self.outputs]

    def labels(self, choices: Array) -> Array:
        """The label of each of `Votes.choices()`."""
        return self._look_up([output.answers for output in self.outputs], choices)

    def decide(self, neighbors: Neighbors) -> Decisions:
        return self.decisions(self.vote(neighbors), neighbors)

    def decisions(self, votes: Votes, neighbors: Neighbors) -> Decisions:
        return Decisions(
            self.labels(votes.choices()),
            votes.reasons != ACCEPTED,
            np.array(REASONS)[votes.reasons],
            votes.confidence,
            neighbors.distances,
            neighbors.indices,
        )

    def is_right(self, choices: Array, y: Any) -> Array:
        """Whether each query has the label `y` in every output. A reject is never right."""
        winners = self._look_up([output.classes for output in self.outputs], choices)
        is_accepted = (choices != REJECTED).reshape(len(choices), -1).all(axis=1)
        matches = labels.matches(winners, labels.as_label_array(y, len(winners)))
        return np.asarray(matches & is_accepted)

    def _look_up(self, names: list[Array], choices: Array) -> Array:
        if not self.has_columns:
            return np.asarray(names[0][choices])
        return np.column_stack([each[at] for each, at in zip(names, choices.T, strict=True)])
