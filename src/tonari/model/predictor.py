"""A model at work: encodes rows, searches and decides. `Model` is its public face."""

import dataclasses
import threading
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from tonari._numba import handover
from tonari._utils.arrays import Array, Table, is_zero_row
from tonari._utils.recent import Recent
from tonari.encoding.pretrained import checkpoints
from tonari.encoding.schema import Values
from tonari.model.contents import Contents
from tonari.model.explanations import Explanation, explanations
from tonari.model.intake import Intake
from tonari.options.definitions import DECIDING, SEARCHING, Options, given_options
from tonari.search.filtering import recent_filters
from tonari.search.searcher import Searcher
from tonari.targets.classes.class_checks import check_class_weights
from tonari.targets.target import Coverage, Target
from tonari.voting.neighbors import Neighbors
from tonari.voting.prediction_sets import least_score
from tonari.voting.reference_set import ReferenceRows
from tonari.voting.rule import Rule
from tonari.voting.tied_rows import TiedRows

WARM_UP_ROWS = 256  # enough to be put in order, which takes kernels of its own
# Held-out scores say nothing of a vote in which one of these options has changed.
_OF_THE_VOTE = ("k", "weights", "temperature", "prior", "class_weight", "tied_neighbors")


def reference_rows(
    searcher: Searcher, target: Target, options: Options, rows: Array | None = None
) -> ReferenceRows:
    """What finds the neighbors that `options` ask for. `searcher` holds these `rows`, or all."""
    is_shared = options.tied_neighbors == "share"
    return ReferenceRows(
        searcher,
        eps=options.eps,
        seed=options.seed if options.ties == "random" else None,
        tied_rows=TiedRows(searcher, partial(target.tie_summaries, rows)) if is_shared else None,
    )


def _with_encoder_at(contents: Contents, name: str) -> Contents:
    """The same model, with its pretrained encoder under another name, or fetched."""
    if not (own := contents.encoder.checkpoint):
        raise ValueError("This model was trained without --embed, and so cannot take one.")
    checkpoint = checkpoints.named_by_user(name, like=own)
    return contents.changed(encoder=contents.encoder.with_documents(checkpoint=checkpoint))


class Predictor:
    """Answers by a model's `contents`. It takes its rows' `features` or `searcher`, if at hand."""

    def __init__(
        self, contents: Contents, features: Table | None = None, *, searcher: Searcher | None = None
    ) -> None:
        options, rule = contents.options, Rule.of(contents.options)
        self.contents, self.k, self.size = contents, options.k or 1, len(contents.rows)
        if self.k > self.size:
            raise ValueError(f"-k is {self.k}, but the model has {self.size:,} rows.")
        if contents.encoder.schema.is_all_text and not rule.can_reject:
            rule = dataclasses.replace(rule, reject_confidence=0)  # it rejects only blank rows
        self.vote, self.intake = contents.target.vote(options, rule), Intake(contents)
        self.asked_coverage()  # refused now, before any row is read
        self._features, self._lock = features, threading.Lock()
        self._reference = reference_rows(searcher, contents.target, options) if searcher else None
        self.filters: Recent[Predictor] = recent_filters(self.size, lambda each: each.size)

    def with_options(self, given: Mapping[str, Any]) -> "Predictor":
        """The same rows, with a user's options of deciding and searching in place of these."""
        changes, contents = given_options(given, DECIDING, SEARCHING), self.contents
        options = contents.target.settled(contents.options.changed(**changes))
        if "class_weight" in changes:
            check_class_weights(options, contents.target.classes)
        if options.embed and "embed" in changes:
            contents = _with_encoder_at(contents, options.embed)
        if changes.keys() & {"k", "weights"}:  # the user asks for the plain vote
            options = options.changed(prior=0.0)
        if any(getattr(options, name) != getattr(contents.options, name) for name in _OF_THE_VOTE):
            contents = contents.changed(calibration=None)
            options = options.changed(coverage=changes.get("coverage"))
        return Predictor(contents.changed(options=options))

    def reference_set(self) -> ReferenceRows:
        """The training rows with their index, which the first call builds."""
        with self._lock:
            if self._reference is None:
                contents, features = self.contents, self._features
                features = self.encode(contents.values) if features is None else features
                searcher = Searcher(features, copy=False, **contents.options.searching())
                searcher.engine()
                self._reference = reference_rows(searcher, contents.target, contents.options)
                self._features = None  # the searcher holds them now, perhaps in a smaller type
            return self._reference

    def encode(self, values: Values) -> Table:
        return self.contents.encoder.encode(values, self.contents.options.jobs)

    def search(self, features: Table) -> Neighbors:
        """Each row's neighbors. Every row is equally far from a blank one, so that gets none."""
        if not (
            self.contents.encoder.schema.is_all_text and (is_blank := is_zero_row(features)).any()
        ):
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

    def coverage(self, rate: float) -> Coverage:
        """What sets or intervals of this rate need. One that cannot be kept is refused."""
        if (calibration := self.contents.calibration) is None:
            raise ValueError(
                "A coverage needs held-out scores, and this model has none for its vote. Train "
                "it again with --coverage and without --reduce, and then leave -k, --weights, "
                "--temperature, --class-weight and --tied-neighbors as they are."
            )
        least_score(calibration.scores, rate)
        return Coverage(rate, calibration)

    def asked_coverage(self, rate: float | None = None) -> Coverage | None:
        """The coverage of this rate, or else of the model's own, if it has one."""
        rate = rate or self.contents.options.coverage
        return self.coverage(rate) if rate else None

    def explain(
        self, values: Values, neighbors: Neighbors, most: int | None = None
    ) -> list[Explanation]:
        """Each query's vote, with the nearest `most` of its neighbors, or with all."""
        return explanations(self.contents, self.vote, values, neighbors, most)

    def warm_up(self) -> None:
        """Take every path that a prediction might, so that none has to compile."""
        if self.intake.embedder:
            self.intake.embedder.warm_up(is_for_photos=self.contents.layout.is_of_photos)
        searcher = self.reference_set().searcher
        searcher.prepare()
        some = searcher.rows[np.arange(WARM_UP_ROWS) % self.size]
        with handover.compiling():
            self.search(some[:1])  # one query may have a screen of its own
            self.vote.decide(neighbors := self.search(some))
            if len(self.contents.target.classes):
                self.vote.probabilities(neighbors)
            searcher.within(some[:1], 0)  # this runs the screen that takes over from a coarser one
