"""Chooses the test rows of an evaluation, and trains on the others."""

import dataclasses
from typing import Any

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.notices import Notices
from tonari.model import examples, targets
from tonari.model.examples import Examples
from tonari.model.options import Options
from tonari.workflow import splitting, warning_signs
from tonari.workflow.training import Training, fit


def is_in_scope(rows: Examples, options: Options) -> Array:
    if options.unknown_label is None:
        return np.ones(len(rows), bool)
    return ~rows.has_label(options.unknown_label)


def trained_and_test(
    rows: Examples,
    known: Examples,
    own_test: Examples | None,
    given_test: Any,
    options: Options,
    notices: Notices,
) -> tuple[Training, Examples]:
    """Test on what the user gave, or the data's own test rows, or else on a share of `rows`.

    `known` are those of `rows` that are in scope. The others are never trained on.
    """
    if given_test is not None:
        training = fit(known, options, notices, wants_trial=False)
        like = training.predictor.contents.layout  # so the test rows are read only now
        test, _ = examples.load(
            given_test, None, options, notices, like=like, is_test=True, embedder=rows.embedder
        )
        if options.is_regression:
            test = targets.as_numbers(test, options, notices, like)
        return training, test
    if not own_test:
        is_known = is_in_scope(rows, options)
        is_test = ~is_known
        is_test[is_known] = splitting.hold_out(
            targets.strata(known.labels, options), known.groups, options.test_size, options.seed
        )
        known = dataclasses.replace(rows.take(~is_test), whole=known.features)
        own_test = rows.take(is_test)
        notices.add(*warning_signs.on_small_test(rows.take(is_test & is_known)))
    return fit(known, options, notices, wants_trial=False), own_test
