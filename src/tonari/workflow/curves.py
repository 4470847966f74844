"""What a training's rows say of k, of their own number and of their labels. Nothing is rejected."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tonari._utils.arrays import Array
from tonari.evaluation.error_curve import ErrorCurve
from tonari.evaluation.learning_curve import LearningCurve, curve_by_size
from tonari.selection.cross_validation import default_ks
from tonari.selection.grid import best_setting
from tonari.selection.outcomes import outcomes, spread
from tonari.selection.splits import Split, held_out, on_itself
from tonari.voting.rule import Rule
from tonari.workflow.spaces import Space
from tonari.workflow.training import Training

SUSPECT_NEIGHBORS = 10
LEARNING_FOLDS = 5
MAX_FOLDED_ROWS = 5000  # for more, one split is steady enough
LEARNING_QUERIES = 3000
RELEARNED_SHARES = (1 / 8, 1 / 4, 1 / 2)


class Suspects(NamedTuple):
    """Training rows that their neighbours outvote, the most suspect first."""

    checked: int  # the number of rows that were held out
    rows: Array
    suggested: Array  # class indices
    confidence: Array
    neighbors: Array  # (rows, k)


def _errors(space: Space, is_asked: Array, ks: Array, rule: Rule) -> tuple[Array, Array, Array]:
    """For each k: the training error, and the held-out error with its standard deviation."""
    splits, errors = [], []
    for reference, some in space.views(is_asked):
        splits += some
        errors.append(outcomes(reference, some, ks, [rule]).error[..., 0])
    itself = on_itself(space.size)._replace(test=np.flatnonzero(is_asked))
    training = outcomes(space.reference_set(), [itself], ks, [rule]).error[0, :, 0]
    return training, np.vstack(errors).mean(axis=0), spread(np.vstack(errors), splits)


def error_curve_of(training: Training) -> ErrorCurve:
    """The error for each k, on the same held-out rows as tuning."""
    space, options, is_asked = training.tuned.space, training.tuned.options, training.tuned.is_asked
    ks = np.union1d(default_ks(len(training.classes)), [options.k or 1])
    ks = ks[ks <= space.largest_k(is_asked)]
    errors = _errors(space, is_asked, ks, Rule.of(options).without_rejects())
    best_k = int(ks[best_setting(-errors[1][:, None])[0]])
    return ErrorCurve(ks, *errors, reject_rate=np.zeros(len(ks)), best_k=best_k)


def _learning_splits(space: Space) -> list[Split]:
    rows = np.arange(space.size)
    units = rows if space.groups is None else space.groups
    count = min(LEARNING_FOLDS, int(units.max()) + 1)
    folds = (np.random.default_rng(0).permutation(units.max() + 1) % count)[units]
    pairs = [(rows[folds != fold], rows[folds == fold]) for fold in range(count)]
    if len(rows) > MAX_FOLDED_ROWS:
        train, test = pairs[0]
        pairs = [(train, np.random.default_rng(0).permutation(test)[:LEARNING_QUERIES])]
    return [held_out(len(rows), train, test) for train, test in pairs]


def _relearned(space: Space) -> Iterator[Space]:
    """Yield spaces of more and more of the rows, each with a distance learned from those alone."""
    units = np.arange(space.size) if space.groups is None else space.groups
    ranks = np.random.default_rng(0).permutation(units.max() + 1)[units] / (units.max() + 1)
    for share in RELEARNED_SHARES:
        fewer = space.unlearned(np.flatnonzero(ranks < share))
        if not fewer.why_too_small():
            yield fewer.with_learned_distance()
    yield space


def learning_curve_of(training: Training) -> LearningCurve | None:
    """The error against the number of rows, unless the splits have fewer than k."""
    space, options = training.tuned.space, training.tuned.options
    k, rule = options.k or 1, Rule.of(options).without_rejects()
    if not space.folds:
        splits = _learning_splits(space)
        has_room = k <= min(split.size for split in splits)
        return curve_by_size(space.reference_set(), splits, k, rule) if has_room else None
    sizes, errors = [], []
    for each in _relearned(space):
        is_asked = each.is_testable()
        sizes.append(each.size)
        errors.append(_errors(each, is_asked, np.array([min(k, each.largest_k(is_asked))]), rule))
    trained, tested, deviation = np.hstack(errors)
    curve = LearningCurve(np.array(sizes), trained, tested, deviation, np.zeros(len(sizes)))
    return curve if len(sizes) > 1 else None


def suspects(training: Training) -> Suspects:
    """Find the held-out rows whose class has fewer votes than another. A tie is no suspicion."""
    options = training.tuned.options.changed(tied_neighbors="share", ties="nearest")
    space = training.tuned.space._replace(options=options)
    space = space._replace(voters=space.voters._replace(factors=None, sizes=None))
    is_asked, rule = space.is_testable(), Rule(ties="nearest", tied_neighbors="share")
    ks = np.array([min(SUSPECT_NEIGHBORS, space.largest_k(is_asked))])
    found = space.held_out(is_asked, int(ks[0]))
    winners, confidence, _ = (field[:, 0] for field in found.votes(ks, rule))
    nearest = np.concatenate([part.neighbors.distances[:, 0] for part in found.parts])
    indices = np.vstack([part.neighbors.indices for part in found.parts])
    ranked = np.lexsort((found.rows, nearest, -confidence))
    ranked = ranked[found.credits(ks, rule)[0][ranked, 0] == 0]
    fields = found.rows, winners, confidence, indices
    return Suspects(len(found.rows), *(field[ranked] for field in fields))
