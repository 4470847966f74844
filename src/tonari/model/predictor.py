"""A model at work: encodes rows, searches and decides. `Model` is its public face."""

import dataclasses
import functools
import threading
from collections.abc import Mapping
from typing import Any

import numpy as np

from tonari._numba import handover
from tonari._utils.arrays import Array, Table, is_zero_row
from tonari._utils.recent import Recent
from tonari._utils.workers import PIECE_VALUES, spans
from tonari.encoding.pretrained import checkpoints
from tonari.encoding.schema import Values
from tonari.model import classes, examples
from tonari.model.contents import Contents
from tonari.model.deciding import new_reference_set, new_voters, reference_set_of
from tonari.model.explaining import Explanation, explanations
from tonari.model.intake import Intake
from tonari.model.options import DECIDING, SEARCHING, given_options
from tonari.search.filtering import recent_filters
from tonari.search.searcher import Searcher
from tonari.voting import prediction_sets, tally
from tonari.voting.averaging import Averager, Estimates, averager_of
from tonari.voting.decider import Decider, Decisions, Output
from tonari.voting.neighbors import Neighbors
from tonari.voting.reference_set import ReferenceSet
from tonari.voting.rule import Rule

WARM_UP_ROWS = 256  # enough to be put in order, which takes kernels of its own
# Held-out scores say nothing of a vote in which one of these options has changed.
_OF_THE_VOTE = ("k", "weights", "temperature", "prior", "class_weight", "tied_neighbors")


def _with_encoder_at(contents: Contents, name: str) -> Contents:
    """The same model, with its pretrained encoder under another name, or fetched."""
    documents = contents.encoder.documents
    if not (documents and documents.checkpoint):
        raise ValueError("This model was trained without --embed, and so cannot take one.")
    found = checkpoints.named_by_user(name, like=documents.checkpoint)
    documents = dataclasses.replace(documents, checkpoint=found)
    return contents._replace(encoder=dataclasses.replace(contents.encoder, documents=documents))


class Predictor:
    """Answers by a model's `contents`. It takes its rows' `features` or `searcher`, if at hand."""

    def __init__(
        self, contents: Contents, features: Table | None = None, *, searcher: Searcher | None = None
    ) -> None:
        options = contents.options
        self.contents, self.k, self.size = contents, options.k or 1, len(contents.rows)
        if self.k > self.size:
            raise ValueError(f"-k is {self.k}, but the model has {self.size:,} rows.")
        rule, answers, self.reject_label = Rule.of(options), contents.classes, None
        if contents.encoder.can_be_blank and not rule.can_reject:
            rule = dataclasses.replace(rule, reject_confidence=0)  # it rejects only blank rows
        if not options.is_regression:
            with_reject_label = classes.answers(contents.classes, options.reject_label)
            self.reject_label = with_reject_label.tolist()[-1]
            answers = with_reject_label if rule.can_reject else answers
        voters = new_voters(options, contents.classes, contents.class_indices)
        self.decider = Decider(rule, [Output(contents.classes, answers, voters)])
        if options.coverage is not None:
            self.least_score(options.coverage)  # refused now, before any row is read
        self.intake = Intake(contents)
        self._features, self._lock = features, threading.Lock()
        self._reference = reference_set_of(options, searcher, voters) if searcher else None
        self.filters: Recent[Predictor] = recent_filters(self.size, lambda each: each.size)

    def with_options(self, given: Mapping[str, Any]) -> "Predictor":
        """The same rows, with a user's options of deciding and searching in place of these."""
        changes = given_options(given, DECIDING, SEARCHING)
        contents, options = self.contents, self.contents.options.changed(**changes)
        if "class_weight" in changes:
            examples.check_class_weights(options, contents.classes)
        if options.embed and "embed" in changes:
            contents = _with_encoder_at(contents, options.embed)
        if changes.keys() & {"k", "weights"}:  # the user asks for the plain vote
            options = options.changed(prior=0.0)
        if any(getattr(options, name) != getattr(contents.options, name) for name in _OF_THE_VOTE):
            contents = contents._replace(held_out_scores=None)
            options = options.changed(coverage=changes.get("coverage"))
        return Predictor(contents._replace(options=options))

    def reference_set(self) -> ReferenceSet:
        """The training rows with their index, which the first call builds."""
        with self._lock:
            if self._reference is None:
                contents, features = self.contents, self._features
                features = self.encode(contents.values) if features is None else features
                self._reference = new_reference_set(contents.options, features, self.decider.voters)
                self._reference.searcher.engine()
                self._features = None  # the searcher holds them now, perhaps in a smaller type
            return self._reference

    def encode(self, values: Values) -> Table:
        return self.contents.encoder.encode(values, self.contents.options.jobs)

    def search(self, features: Table) -> Neighbors:
        """Each row's neighbors. Every row is equally far from a blank one, so that gets none."""
        if not (self.contents.encoder.can_be_blank and (is_blank := is_zero_row(features)).any()):
            return self._nearest(features)
        is_asked = ~is_blank
        is_asked[0] = True  # so that there is a result to stand in for the blank rows'
        found = self._nearest(features[is_asked]).take(is_asked.cumsum() - 1)
        found.distances[is_blank], found.indices[is_blank] = np.nan, -1
        return found._replace(queries=np.arange(len(is_blank)), is_blank=is_blank)

    def _nearest(self, features: Table) -> Neighbors:
        reference = self.reference_set()
        return reference.neighbors(reference.searcher.checked_queries(features, "X"), self.k)

    def neighbors(self, values: Values) -> Neighbors:
        return self.search(self.encode(values))

    @functools.cached_property
    def _averager(self) -> Averager:
        return averager_of(self.decider.voters)

    def estimate(self, neighbors: Neighbors) -> Estimates:
        return self._averager.decide(self.decider.rule, neighbors)

    def decide(self, neighbors: Neighbors) -> Decisions:
        is_regression = self.contents.options.is_regression
        return self.estimate(neighbors) if is_regression else self.decider.decide(neighbors)

    def check_task(self, task: str, asked: str) -> None:
        """Refuse what was `asked`, unless the model's task is this one."""
        if self.contents.options.task != task:
            what = "a number" if self.contents.options.is_regression else "classes"
            raise ValueError(f"{asked} is for --task {task}, but this model predicts {what}.")

    def intervals(self, found: Estimates, coverage: float) -> Array:
        """Each estimate's lower and upper end: (queries, 2). They are NaN for a reject."""
        radii = -self.least_score(coverage) * (found.spread + self.contents.least_spread)
        return np.column_stack([found.label - radii, found.label + radii])

    def probabilities(self, neighbors: Neighbors) -> Array:
        """Each class's probability, (queries, classes), even for a query with no votes."""
        rule = self.decider.rule.without_thresholds()
        return tally.probabilities(rule, self.decider.voters, neighbors)

    def least_score(self, coverage: float) -> float:
        """The score that puts a class in a prediction set of this coverage."""
        if self.contents.held_out_scores is None:
            raise ValueError(
                "A coverage needs held-out scores, and this model has none for its vote. Train "
                "it again with --coverage and without --reduce, and then leave -k, --weights, "
                "--temperature, --class-weight and --tied-neighbors as they are."
            )
        return prediction_sets.least_score(self.contents.held_out_scores, coverage)

    def sets(self, features: Table, neighbors: Neighbors, coverage: float) -> list[Array]:
        """Each query's prediction set, as class indices, the most probable first."""
        least, found = self.least_score(coverage), []
        for span in spans(features.shape[0], 1 + PIECE_VALUES // len(self.contents.classes)):
            probabilities = self.probabilities(neighbors.take(span))
            scores = prediction_sets.conformity_scores(probabilities, features[span])
            if neighbors.is_blank is not None:  # nothing rules any class out
                scores[neighbors.is_blank[span]] = np.inf
            queries, members = np.nonzero(scores >= least)
            order = np.lexsort((-scores[queries, members], queries))
            ends = np.bincount(queries, minlength=len(scores)).cumsum()
            found += np.split(members[order], ends[:-1])
        return found

    def explain(self, values: Values, neighbors: Neighbors) -> list[Explanation]:
        return explanations(self.contents, self.decider, values, neighbors, self.decide(neighbors))

    def warm_up(self) -> None:
        """Take every path that a prediction might, so that none has to compile."""
        if self.intake.embedder:
            self.intake.embedder.warm_up(is_for_photos=self.contents.layout.is_of_photos)
        searcher = self.reference_set().searcher
        searcher.prepare()
        some = searcher.rows[np.arange(WARM_UP_ROWS) % self.size]
        with handover.compiling():
            self.search(some[:1])  # one query may have a screen of its own
            neighbors = self.search(some)
            self.decide(neighbors)
            if not self.contents.options.is_regression:
                self.probabilities(neighbors)
            searcher.within(some[:1], 0)  # this runs the screen that takes over from a coarser one
