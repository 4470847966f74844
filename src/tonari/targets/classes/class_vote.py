"""A model's vote among classes: labels, probabilities, prediction sets, and the vote in words."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from tonari._utils.arrays import Array, Table
from tonari._utils.notices import listed, quoted
from tonari._utils.number_text import amount, percent
from tonari._utils.workers import PIECE_VALUES, spans
from tonari.data.cells import as_text
from tonari.data.label_text import texts_of
from tonari.options.definitions import Options
from tonari.targets.classes.costs import CostMatrix
from tonari.targets.target import Coverage
from tonari.voting import prediction_sets, tally
from tonari.voting.decider import Decider, Decisions, Output
from tonari.voting.labels import with_reject_label
from tonari.voting.neighbors import Neighbors
from tonari.voting.prediction_sets import Calibration
from tonari.voting.rule import Rule
from tonari.voting.tally import Voters, Votes

_TIE_RULES = {
    "smallest": "wins as the label that sorts first",
    "nearest": "wins by having the nearest row",
    "random": "wins by a seeded draw",
}


def with_reject(classes: Array, reject_label: Any) -> Array:
    """The classes, and then the label of rejected rows. The default is never a class."""
    taken = set(texts_of(classes))
    if reject_label is None:
        reject_label = "rejected" if classes.dtype.kind in "Ob" else -1
        while as_text(reject_label) in taken:
            is_text = isinstance(reject_label, str)
            reject_label = f"({reject_label})" if is_text else reject_label - 1
    elif as_text(reject_label) in taken:
        raise ValueError(f"--reject-label {quoted(reject_label)} is also a class; use another.")
    elif isinstance(reject_label, str) and classes.dtype.kind in "iuf":
        is_number = (
            reject_label.removeprefix("-").isdecimal() and str(int(reject_label)) == reject_label
        )
        reject_label = int(reject_label) if is_number else reject_label
    return with_reject_label(classes, reject_label)


def positive_class(classes: Array, voters: Voters, named: Any) -> int | None:
    """The class that rows are ranked by: the named one or, of two, the rarer or else the last."""
    if named is not None and as_text(named) in (texts := texts_of(classes)):
        return list(texts).index(as_text(named))
    return int(voters.class_indices.mean() <= 0.5) if len(classes) == 2 else None


class ClassVote:
    def __init__(self, classes: Array, voters: Voters, options: Options, rule: Rule) -> None:
        self.classes, self.voters, self.rule = classes, voters, rule
        self._answers = with_reject(classes, options.reject_label)
        self.reject_label = self._answers.tolist()[-1]
        self.costs = CostMatrix(options.costs, classes) if options.costs else None
        self._can_reject = rule.can_reject or bool(self.costs and self.costs.can_reject)
        self._positive = options.positive

    def _decider(self, neighbors: Neighbors) -> Decider:
        """Labels keep the classes' own type, unless there may be a reject among them."""
        may_reject = self._can_reject or neighbors.is_blank is not None
        answers = self._answers if may_reject else self.classes
        return Decider(self.rule, [Output(self.classes, answers, self.voters)])

    def votes(self, neighbors: Neighbors) -> Votes:
        """Each query's winner or, under costs, its cheapest answer. A correction always stands."""
        winners, confidence, reasons = votes = tally.vote(self.rule, self.voters, neighbors)
        if self.costs is None:
            return votes
        is_open = reasons != tally.NO_VOTES
        if neighbors.is_corrected is not None:
            is_open &= ~neighbors.is_corrected
        queries = np.flatnonzero(is_open)
        for span in spans(len(queries), 1 + PIECE_VALUES // len(self.classes)):
            probabilities = self.probabilities(neighbors.take(at := queries[span]))
            winners[at], is_costly = self.costs.cheapest(probabilities, winners[at])
            confidence[at] = probabilities[np.arange(len(at)), winners[at]]
            reasons[at[is_costly & (reasons[at] == tally.ACCEPTED)]] = tally.TOO_COSTLY
        return votes

    def predict(self, neighbors: Neighbors) -> Array:
        return self._decider(neighbors).labels(self.votes(neighbors).choices())

    def chances(self, neighbors: Neighbors, of_class: int) -> Array:
        """Each query's probability of one class."""
        asked = np.full(len(neighbors.indices), of_class, np.int32)
        return tally.true_probabilities(self.rule, self.voters, neighbors, asked)

    def ranking(self, neighbors: Neighbors) -> tuple[str, Array]:
        if (positive := positive_class(self.classes, self.voters, self._positive)) is None:
            raise ValueError(
                f"Name the class to rank rows by with --positive: one of {listed(self.classes)}."
            )
        return f"proba_{self.classes.tolist()[positive]}", self.chances(neighbors, positive)

    def decide(self, neighbors: Neighbors) -> Decisions:
        return self._decider(neighbors).decisions(self.votes(neighbors), neighbors)

    def probabilities(self, neighbors: Neighbors) -> Array:
        """Each class's probability, (queries, classes), even for a query with no votes."""
        return tally.probabilities(self.rule.without_thresholds(), self.voters, neighbors)

    def sets(self, features: Table, neighbors: Neighbors, coverage: Coverage) -> list[Array]:
        """Each query's prediction set, as class indices, the most probable first."""
        least, found = prediction_sets.least_score(coverage.calibration.scores, coverage.rate), []
        for span in spans(features.shape[0], 1 + PIECE_VALUES // len(self.classes)):
            probabilities = self.probabilities(neighbors.take(span))
            scores = prediction_sets.conformity_scores(probabilities, features[span])
            if neighbors.is_blank is not None:  # nothing rules any class out
                scores[neighbors.is_blank[span]] = np.inf
            if neighbors.is_corrected is not None:
                at = np.flatnonzero(neighbors.is_corrected[span])
                scores[at, probabilities[at].argmax(axis=1)] = np.inf
            queries, members = np.nonzero(scores >= least)
            order = np.lexsort((-scores[queries, members], queries))
            ends = np.bincount(queries, minlength=len(scores)).cumsum()
            found += np.split(members[order], ends[:-1])
        return found

    def intervals(self, neighbors: Neighbors, coverage: Coverage) -> Array:
        raise ValueError("Intervals are for --task regress, but this model predicts classes.")

    def columns(
        self, features: Table, neighbors: Neighbors, coverage: Coverage | None
    ) -> dict[str, Array]:
        decider, votes = self._decider(neighbors), self.votes(neighbors)
        labels, is_rejected = decider.labels(votes.choices()), votes.reasons != tally.ACCEPTED
        if labels.dtype != self.classes.dtype and not self._can_reject:
            # A column has one type in every batch, so a blank row's cell is left empty.
            labels = np.ma.array(self.classes[votes.winners], mask=is_rejected)
        columns = {"prediction": labels, "confidence": votes.confidence, "rejected": is_rejected}
        if coverage:
            sets = self.sets(features, neighbors, coverage)
            each = (tuple(self.classes[members].tolist()) for members in sets)
            columns["prediction_set"] = np.fromiter(each, object)
        return columns

    def calibration(self, found: Sequence[Neighbors], features: Table) -> Calibration:
        rule, y = self.rule.without_thresholds(), self.voters.class_indices
        true = [tally.true_probabilities(rule, self.voters, n, y[n.queries]) for n in found]
        return Calibration.of_classes(np.concatenate(true), features)

    def factors(self, rows: Array) -> Array:
        return self.voters.factors_of(rows)

    def parts(self, neighbors: Neighbors) -> tuple[Array, Array]:
        tied = neighbors.tied
        beyond = np.zeros(len(neighbors.indices)) if tied is None else tied.sum(axis=1)
        return tally.class_vote_parts(self.rule, self.voters, neighbors), beyond

    def in_words(self, neighbors: Neighbors, beyond: int) -> str:
        rule, y, (rows,), tied = (
            self.rule,
            self.voters.class_indices,
            neighbors.indices,
            neighbors.tied,
        )
        plain = dataclasses.replace(rule, prior=0.0, curve=None)
        winner, vote, _ = (field.item() for field in tally.vote(plain, self.voters, neighbors))
        count = int((y[rows] == winner).sum())
        count += 0 if tied is None else int(tied.data[y[tied.indices] == winner].sum())
        label, total = quoted(self.classes[winner]), len(rows) + beyond
        text = (
            f"{count:,} of the {total:,} most similar rows {'is' if count == 1 else 'are'} {label}"
        )
        is_weighted = self.voters.vote_factors() is not None or self.voters.row_weights is not None
        if total == 1:
            text = f"The most similar row is {label}"
        elif rule.weights != "uniform" or is_weighted or beyond:
            text += f", with {percent(vote, 0)} of the weighted vote"
        (probabilities,) = self.probabilities(neighbors)
        confidence = probabilities[winner]
        level = np.setdiff1d(np.flatnonzero(probabilities == probabilities[winner]), winner)
        if rule.ties != "reject" and len(level):
            text += f"; it ties with {listed(self.classes[level], 3)}, and {_TIE_RULES[rule.ties]}"
        if round(vote, 2) != round(confidence, 2):
            text += f"; allowing for surprises, the confidence is {percent(confidence, 0)}"
        if rule.curve and confidence < probabilities.max():
            winner = probabilities.argmax()
            text += f", so {quoted(self.classes[winner])} is likelier"
        return text + self._of_costs(neighbors, probabilities, winner)

    def _of_costs(self, neighbors: Neighbors, probabilities: Array, winner: int) -> str:
        if self.costs is None or (chosen := self.votes(neighbors).winners[0]) == winner:
            return ""
        (expected,), _ = self.costs.expected(probabilities[None])
        return (
            f". But {quoted(self.classes[chosen])}, at {percent(probabilities[chosen], 0)}, has "
            f"the least expected cost: {amount(expected[chosen])} against "
            f"{amount(expected[winner])}"
        )
