"""A model at work: encodes rows, searches and decides. `Model` is its public face."""

import dataclasses
import functools
import threading
from collections.abc import Mapping
from typing import Any

import numpy as np

from tonari._numba import handover
from tonari._utils.arrays import Array, Table, is_zero_row
from tonari._utils.notices import Notices
from tonari._utils.recent import Recent
from tonari.encoding.pretrained import checkpoints
from tonari.encoding.schema import Values
from tonari.model import calibrator
from tonari.model.contents import Contents
from tonari.model.corrections import Corrections
from tonari.model.drift import UsualRows
from tonari.model.explanations import Explanation, explanations
from tonari.model.intake import Intake
from tonari.options.definitions import DECIDING, SEARCHING, SETTLED, Options, given_options
from tonari.search.filtering import recent_filters
from tonari.search.searcher import Searcher
from tonari.targets.classes.class_checks import check_named_classes
from tonari.targets.target import Coverage, Target
from tonari.voting.decider import Decisions
from tonari.voting.neighbors import Neighbors
from tonari.voting.prediction_sets import Calibration, least_score
from tonari.voting.reference_set import ReferenceRows
from tonari.voting.rule import Rule
from tonari.voting.tied_rows import TiedRows

WARM_UP_ROWS = 256  # enough to be put in order, which takes kernels of its own
EMBEDDING_NOISE = 1e-4  # a pretrained encoder's last digits depend on the batch
# Held-out scores say nothing of a vote in which one of these options has changed.
_OF_THE_VOTE = ("k", "weights", "temperature", "prior", "class_weight", "tied_neighbors")
KEPT_MATCHERS = 4
BLANK = "Rejected as blank: every value is missing."
NO_TEXT = "Rejected: there is no text to go by, or none with a known word."
_NAMING_CLASSES = ("class_weight", "costs", "positive")


def reference_rows(
    searcher: Searcher, target: Target, options: Options, rows: Array | None = None
) -> ReferenceRows:
    """What finds the neighbors that `options` ask for. `searcher` holds these `rows`, or all."""
    is_shared = options.tied_neighbors == "share"
    summarize = functools.partial(target.tie_summaries, rows)
    return ReferenceRows(
        searcher,
        eps=options.eps,
        seed=options.seed if options.ties == "random" else None,
        tied_rows=TiedRows(searcher, summarize) if is_shared else None,
    )


def _with_encoder_at(contents: Contents, name: str) -> Contents:
    """The same model, with its pretrained encoder under another name, or fetched."""
    if not (own := contents.encoder.checkpoint):
        raise ValueError("This model was trained without --embed, and so cannot take one.")
    checkpoint = checkpoints.named_by_user(name, like=own)
    return contents.changed(encoder=contents.encoder.with_documents(checkpoint=checkpoint))


class Predictor:
    """Answers by a model's `contents`. It takes its rows' `features` or `searcher`, if at hand."""

    allowed: Array | None = None  # the rows that may vote, if not all

    def __init__(
        self, contents: Contents, features: Table | None = None, *, searcher: Searcher | None = None
    ) -> None:
        options, rule = contents.options, Rule.of(contents.options)
        self.contents, self.k, self.size = contents, options.k or 1, len(contents.rows)
        if self.k > self.size:
            raise ValueError(f"-k is {self.k}, but the model has {self.size:,} rows.")
        if contents.encoder.schema.is_all_text and not rule.can_reject:
            rule = dataclasses.replace(rule, reject_confidence=0)  # it rejects only blank rows
        self.vote, self.intake = contents.voting_target.vote(options, rule), Intake(contents)
        self._features, self._lock = features, threading.Lock()
        self._reference = (
            reference_rows(searcher, contents.voting_target, options) if searcher else None
        )
        self.filters: Recent[Predictor] = recent_filters(self.size, lambda each: each.size)
        self.matchers: Recent[Any] = Recent(KEPT_MATCHERS, lambda _: 1)  # see `MatchingPredictor`

    def with_options(self, given: Mapping[str, Any]) -> "Predictor":
        """The same rows, with a user's options of deciding and searching in place of these."""
        changes, contents = given_options(given, DECIDING, SEARCHING), self.contents
        options = contents.target.settled(contents.options.changed(**changes))
        if named := {key: changes[key] for key in changes.keys() & _NAMING_CLASSES}:
            check_named_classes(Options(**named), contents.target.classes, Notices())
        if options.embed and "embed" in changes:
            contents = _with_encoder_at(contents, options.embed)
        if changes.keys() & {"k", "weights"}:  # the user asks for the plain vote
            options = options.changed(prior=0.0, curve=None)
        if any(getattr(options, name) != getattr(contents.options, name) for name in _OF_THE_VOTE):
            contents = contents.changed(
                calibrator=contents.calibrator.replaced(calibration=None),
                history=dataclasses.replace(contents.history, validation=None),
            )
            options = options.changed(coverage=changes.get("coverage"), curve=None)
        asked = contents.asked | {n: getattr(options, n) for n in SETTLED if n in changes}
        if "reject_distance" in changes:
            asked["reject_rate"] = None
        predictor = Predictor(contents.changed(options=options, asked=asked))
        predictor.asked_coverage()  # refused now, before any row is read
        return predictor

    def reference_set(self) -> ReferenceRows:
        """The training rows with their index, which the first call builds."""
        with self._lock:
            if self._reference is None:
                contents, features = self.contents, self._features
                features = self.encode(contents.values) if features is None else features
                searcher = Searcher(features, copy=False, **contents.options.searching())
                searcher.engine()
                self._reference = reference_rows(searcher, contents.voting_target, contents.options)
                self._features = None  # the searcher holds them now, perhaps in a smaller type
            return self._reference

    def encode(self, values: Values) -> Table:
        return self.contents.encoder.encode(values, self.contents.options.jobs)

    def neighbors(self, values: Values, features: Table | None = None) -> Neighbors:
        """Each row's neighbors. A blank row says nothing of where it lies, so it gets none."""
        features = self.encode(values) if features is None else features
        is_text = self.contents.encoder.schema.is_all_text
        is_blank = is_zero_row(features) if is_text else values.are_blank()
        if not is_blank.any() or (not is_text and self._can_answer_blanks):
            return self._nearest(features)
        is_asked = ~is_blank
        is_asked[0] = True  # so that there is a result to stand in for the blank rows'
        found = self._nearest(features[is_asked]).take(is_asked.cumsum() - 1)
        found.distances[is_blank], found.indices[is_blank] = np.nan, -1
        if found.is_corrected is not None:
            found.is_corrected[is_blank] = False
        return found._replace(queries=np.arange(len(is_blank)), is_blank=is_blank)

    @functools.cached_property
    def usual_rows(self) -> UsualRows:
        return UsualRows(self.contents)

    @functools.cached_property
    def _can_answer_blanks(self) -> bool:
        """Whether blank training rows could fill the vote, as where an only column has gaps."""
        is_blank = self.contents.values.are_blank()
        count = (is_blank if self.allowed is None else is_blank[self.allowed]).sum()
        return bool(count >= max(self.k, 2))

    def _nearest(self, features: Table) -> Neighbors:
        reference = self.reference_set()
        queries = reference.searcher.checked_queries(features, "X")
        found = reference.neighbors(queries, self.k)
        if self.allowed is not None:
            found = found._replace(indices=self.allowed[found.indices])
        return self._corrections.applied(queries, found) if self._corrections else found

    @functools.cached_property
    def _corrections(self) -> Corrections | None:
        contents, rows, y = self.contents, self.contents.corrections, self.contents.target.y
        if self.allowed is not None:
            rows = rows[np.isin(rows, self.allowed)]
        if not len(rows):
            return None
        return Corrections(
            self.reference_set().searcher,
            y if self.allowed is None else y[self.allowed],
            rows=rows,
            own=self.encode(contents.rows.take(rows).values),
            labels=y[rows],
            noise=EMBEDDING_NOISE if contents.encoder.checkpoint else 0,
        )

    def why_unanswered(self, values: Values) -> tuple[Array, Array]:
        """For each row, in case it has no neighbors: the reason to reject it, and that in words."""
        why = (
            ("no votes", NO_TEXT) if self.contents.encoder.schema.is_all_text else ("blank", BLANK)
        )
        return np.full(values.size, why[0]), np.full(values.size, why[1], object)

    def decide(self, values: Values) -> Decisions:
        found = self.vote.decide(neighbors := self.neighbors(values))
        if neighbors.is_blank is None:
            return found
        reasons = np.where(neighbors.is_blank, self.why_unanswered(values)[0], found.reason)
        return dataclasses.replace(found, reason=reasons)

    @functools.cached_property
    def calibration(self) -> Calibration | None:
        """The stored scores if they still hold, or else new ones, if any can be measured."""
        contents, options = self.contents, self.contents.options
        if contents.calibrator.calibration or not calibrator.can_measure(contents):
            return contents.calibrator.calibration

        def reference_of(rows: Array, features: Table) -> ReferenceRows:
            searcher = Searcher(features, copy=False, **options.searching())
            return reference_rows(searcher, contents.voting_target, options, rows)

        return calibrator.measured(contents, self.vote, self._voter_sets(), reference_of)

    def _voter_sets(self) -> list[Array]:
        """The sets of training rows that vote together."""
        return [np.arange(self.size) if self.allowed is None else self.allowed]

    def coverage(self, rate: float) -> Coverage:
        """What sets or intervals of this rate need. One that cannot be kept is refused."""
        if (calibration := self.calibration) is None:
            remedy = "Run tonari train --update MODEL --retrain, or model.retrained()"
            if self.contents.history.reduce or self.contents.lacks_groups:
                remedy = "Train it again from its first file, without --reduce"
            raise ValueError(
                "A coverage needs held-out scores, and this model has none for the rows that now "
                f"vote. {remedy}, and then leave -k, --weights, --temperature, --class-weight and "
                "--tied-neighbors as they are."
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
        _, unanswered = self.why_unanswered(values)
        return explanations(self.contents, self.vote, values, neighbors, most, unanswered)

    def warm_up(self) -> None:
        """Take every path that a prediction might, so that none has to compile."""
        if self.intake.embedder:
            self.intake.embedder.warm_up(is_for_photos=self.contents.layout.is_of_photos)
        with handover.compiling():
            searcher = self.reference_set().searcher
        searcher.prepare()
        some = searcher.rows[np.arange(WARM_UP_ROWS) % self.size]
        with handover.compiling():
            self._nearest(some[:1])  # one query may have a screen of its own
            self.vote.decide(neighbors := self._nearest(some))
            if len(self.contents.target.classes):
                self.vote.probabilities(neighbors)
            searcher.within(some[:1], 0)  # this runs the screen that takes over from a coarser one
