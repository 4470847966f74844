"""A trained model's error against k, and against the number of rows. Nothing is rejected."""

import numpy as np

from tonari._utils import progress
from tonari._utils.arrays import Array
from tonari.evaluation.saved_model import lacks_reduced_rows
from tonari.selection.setting_grid import best_setting
from tonari.selection.splits import on_itself
from tonari.statistics.error_curve import ErrorCurve
from tonari.statistics.learning_curve import LearningCurve
from tonari.training.pipeline import Training
from tonari.training.spaces import TrainingSpace
from tonari.voting.rule import Rule

SHARES = 2.0 ** np.arange(-6, 0)
LEARNED_SHARES = SHARES[-3:]  # each learns a distance of its own, which takes time
MIN_ROWS, MAX_QUERIES = 10, 3000


def _errors(
    space: TrainingSpace, is_asked: Array, ks: Array, rule: Rule
) -> tuple[Array, Array, Array]:
    """For each k: the training error, and the held-out error with its standard error."""
    tuner, itself = space.tuner(), on_itself(len(space))._replace(test=np.flatnonzero(is_asked))
    trained, _ = tuner.errors(space.searched([itself], int(ks[-1])), ks, rule)
    return trained, *tuner.errors(space.held_out(is_asked, int(ks[-1])), ks, rule)


def can_hold_out(training: Training) -> bool:
    """A saved model's learned distance has seen every row's label, and so has its reduction."""
    has_map = training.predictor.contents.encoder.learned is not None
    return not lacks_reduced_rows(training) and (bool(training.tuned.space.folds) or not has_map)


def error_curve_of(training: Training) -> ErrorCurve:
    """The error for each k, on the same held-out rows as tuning."""
    space, options, is_asked = training.tuned.space, training.tuned.options, training.tuned.is_asked
    progress.begin("Measuring the error against k")
    ks = np.union1d(space.tuner().default_ks, [options.k or 1])
    ks = ks[ks <= space.largest_k(is_asked)]
    errors = _errors(space, is_asked, ks, Rule.of(options).without_rejects())
    best_k = int(ks[best_setting(-errors[1][:, None])[0]])
    return ErrorCurve(ks, *errors, reject_rate=np.zeros(len(ks)), best_k=best_k)


def _smaller_space(space: TrainingSpace, share: float, k: int) -> TrainingSpace | None:
    """A share of the rows, under a distance that owes nothing to the others' labels."""
    if len(rows := space.plan.subset(share)) < MIN_ROWS:
        return None
    fewer = space.unlearned(rows)
    if space.folds:
        with progress.part(f"With {len(rows):,} rows"):
            return None if fewer.why_too_small() else fewer.with_learned_distance()
    return fewer if len(fewer) >= 2 * k and fewer.plan.units.any() else None


def learning_curve_of(training: Training) -> LearningCurve | None:
    """The error against the number of rows, unless they are too few to take any away."""
    space, options, sizes, errors = training.tuned.space, training.tuned.options, [], []
    k, rule = options.k or 1, Rule.of(options).without_rejects()
    smaller = (
        _smaller_space(space, share, k) for share in (LEARNED_SHARES if space.folds else SHARES)
    )
    spaces = list(filter(None, [*smaller, space]))
    for each in progress.steps(spaces, "Measuring the error against the rows"):
        is_asked = each.few_queries(MAX_QUERIES)
        sizes.append(len(each))
        errors.append(_errors(each, is_asked, np.array([min(k, each.largest_k(is_asked))]), rule))
    trained, tested, deviation = np.hstack(errors)
    curve = LearningCurve(np.array(sizes), trained, tested, deviation, np.zeros(len(sizes)))
    return curve if len(sizes) > 1 else None
