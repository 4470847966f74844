"""The error of a model of numbers against k."""

import numpy as np

from tonari._utils.arrays import Array
from tonari.selection.average_tuning import errors_at
from tonari.selection.cross_validation import DEFAULT_KS
from tonari.selection.held_out import HeldOut, search_splits
from tonari.selection.splits import on_itself
from tonari.voting.rule import Rule
from tonari.workflow.training import Training


def error_curve_of(training: Training) -> tuple[Array, Array, Array]:
    """The ks, and for each the RMSE on the training rows, and on those that tuning held out."""
    space, options, is_asked = training.tuned.space, training.tuned.options, training.tuned.is_asked
    ks, rule = np.union1d(DEFAULT_KS, [options.k or 1]), Rule.of(options)
    ks = ks[ks <= space.largest_k(is_asked)]
    itself = on_itself(space.size)._replace(test=np.flatnonzero(is_asked))
    trained = HeldOut(list(search_splits(space.reference_set(), [itself], int(ks[-1]))))
    tested = space.held_out(is_asked, int(ks[-1]))
    return ks, errors_at(trained, ks, rule, "rmse"), errors_at(tested, ks, rule, "rmse")
