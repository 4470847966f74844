"""Finds rows whose neighbors contradict their label."""

import dataclasses
from typing import NamedTuple

import numpy as np

from tonari._utils import progress
from tonari._utils.arrays import Array
from tonari._utils.notices import Notices
from tonari.data.examples import Examples
from tonari.encoding.learned import Fold
from tonari.model.example_reader import in_scope
from tonari.options.definitions import Options
from tonari.targets.target import SUSPECT_NEIGHBORS, Suspects
from tonari.training.pipeline import Training, fit
from tonari.training.spaces import TrainingSpace
from tonari.voting.rule import Rule

# A vote that is softer than the most accurate one ranks the rows more steadily.
SOFTER, MIN_SOFT_NEIGHBORS = 2, 30


class LabelAudit(NamedTuple):
    suspects: Suspects
    neighbors: Array  # (suspects, k): their row numbers
    checked: int  # how many rows could be held out


def audit_labels(training: Training) -> LabelAudit:
    """Judge the rows that can be held out by a vote like the tuned one, which suits the noise."""
    progress.begin("Looking for wrong labels")
    tuned = training.tuned.options
    space = training.tuned.space.changed(
        options=tuned.changed(tied_neighbors="share", ties="nearest")
    )
    is_asked = space.is_testable()
    # Under weights of 1 / distance, a wrong label's duplicate would clear it.
    rule, least = Rule(ties="nearest", tied_neighbors="share"), SUSPECT_NEIGHBORS
    if tuned.weights == "softmax":
        temperature, least = SOFTER * Rule.of(tuned).temperature, MIN_SOFT_NEIGHBORS
        rule = dataclasses.replace(rule, weights="softmax", temperature=temperature)
    k = min(max(least, tuned.k or 0), space.largest_k(is_asked))
    found, shown = space.held_out(is_asked, k), min(SUSPECT_NEIGHBORS, k)
    suspects, indices = space.tuner().suspects(found, rule), np.empty((len(space), shown), np.int64)
    for _, neighbors in found:
        indices[neighbors.queries] = neighbors.indices[:, :shown]
    return LabelAudit(suspects, indices[suspects.rows], int(is_asked.sum()))


def _with_every_row_testable(space: TrainingSpace) -> TrainingSpace:
    """Of very many rows, the learner holds out only some. Then each half gets the other's map."""
    if space.is_testable().all():
        return space
    folds = []
    for number, half in enumerate(space.plan.dealt(2), 1):
        with progress.part(f"Half {number}"):
            is_unseen = np.isin(np.arange(len(space)), half)
            learned = space.with_learned_distance(is_unseen).encoder.learned
        assert learned
        folds.append(Fold(half, learned))
    return space.changed(folds=folds)


def for_every_row(training: Training, rows: Examples, options: Options) -> Training:
    """A training that can hold out all the `rows`, even those that were tested or came first."""
    quiet = Notices(is_logged=False)
    rows = dataclasses.replace(in_scope(rows, options, quiet), times=None, time_column=None)
    if len(rows) > len(training.rows) or training.rows.times is not None:
        options = options.changed(reduce=None, reject_rate=None, coverage=None)
        training = fit(rows, options, quiet)
    space = _with_every_row_testable(training.tuned.space)
    return dataclasses.replace(training, tuned=dataclasses.replace(training.tuned, space=space))
