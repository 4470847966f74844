"""What a training's rows say of k, of their own number and of their labels. Nothing is rejected."""

from typing import NamedTuple

import numpy as np

from tonari._utils.arrays import Array
from tonari.evaluation.error_curve import ErrorCurve, curve_over
from tonari.evaluation.learning_curve import LearningCurve, curve_by_size
from tonari.model import classes
from tonari.model.deciding import new_reference_set, new_voters
from tonari.selection.cross_validation import default_ks
from tonari.selection.splits import Split, held_out, on_itself
from tonari.voting import tally
from tonari.voting.reference_set import ReferenceSet
from tonari.voting.rule import Rule
from tonari.voting.tally import Voters
from tonari.workflow import splitting
from tonari.workflow.training import Training

SUSPECT_NEIGHBORS = 10
LEARNING_FOLDS = 5
MAX_FOLDED_ROWS = 5000  # for more, one split is steady enough
LEARNING_QUERIES = 3000


class Suspects(NamedTuple):
    """Training rows that their neighbours outvote, the most suspect first."""

    rows: Array
    suggested: Array  # class indices
    confidence: Array
    neighbors: Array  # (rows, k)


def _all_rows(training: Training) -> ReferenceSet:
    """All the training rows, of which a reduced model holds only some."""
    options = training.tuned.options
    voters = new_voters(options, training.classes, training.class_indices)
    return new_reference_set(options, training.tuned.features, voters)


def error_curve_of(training: Training) -> ErrorCurve:
    """The error for each k, on the same held-out rows as tuning."""
    reference, options = _all_rows(training), training.tuned.options
    splits = splitting.tuning_splits(reference, training.rows.groups, options.seed)
    tested = np.sort(np.concatenate([split.test for split in splits]))
    ks = np.union1d(default_ks(len(training.classes)), [options.k or 1])
    itself = on_itself(reference.size)._replace(test=tested)
    return curve_over(reference, splits, itself, ks, Rule.of(options).without_rejects())


def _learning_splits(training: Training) -> list[Split]:
    rows, groups = np.arange(len(training.rows)), training.rows.groups
    units = rows if groups is None else classes.encode(classes.plain(groups))[1]
    count = min(LEARNING_FOLDS, int(units.max()) + 1)
    folds = (np.random.default_rng(0).permutation(units.max() + 1) % count)[units]
    pairs = [(rows[folds != fold], rows[folds == fold]) for fold in range(count)]
    if len(rows) > MAX_FOLDED_ROWS:
        train, test = pairs[0]
        pairs = [(train, np.random.default_rng(0).permutation(test)[:LEARNING_QUERIES])]
    return [held_out(len(rows), train, test) for train, test in pairs]


def learning_curve_of(training: Training) -> LearningCurve | None:
    """The error against the number of rows, unless the splits have fewer than k."""
    options, splits = training.tuned.options, _learning_splits(training)
    k, rule = options.k or 1, Rule.of(options).without_rejects()
    if k > min(split.size for split in splits):
        return None
    return curve_by_size(_all_rows(training), splits, k, rule)


def suspects(training: Training) -> Suspects:
    """Find suspect labels by Wilson's rule. Of equal votes, the nearest neighbours come first."""
    truth, reference = training.class_indices, _all_rows(training)
    neighbors = reference.neighbors(None, min(SUSPECT_NEIGHBORS, len(truth) - 1))
    votes = tally.vote(Rule(ties="nearest"), Voters(truth, len(training.classes)), neighbors)
    ranked = np.lexsort((neighbors.distances[:, 0], -votes.confidence))
    ranked = ranked[votes.winners[ranked] != truth[ranked]]
    indices = neighbors.indices[ranked]
    return Suspects(ranked, votes.winners[ranked], votes.confidence[ranked], indices)
