"""Chooses the test rows of an evaluation, and trains a model without each fold of them."""

import dataclasses
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from tonari._utils import progress
from tonari._utils.arrays import Array
from tonari._utils.notices import Notices, quoted
from tonari.audit import doubts
from tonari.data.examples import Examples
from tonari.model import example_reader
from tonari.options.definitions import Options
from tonari.selection.split_plan import TEST_ONLY, SplitPlan, split_plan
from tonari.targets import TARGETS
from tonari.training.features import embedder_for
from tonari.training.pipeline import Training, fit, trainable


class TrainedFold(NamedTuple):
    training: Training
    is_test: Array  # for each of the evaluation's test rows
    name: str = "Testing"


def _plan(rows: Examples, known: Examples, options: Options) -> SplitPlan:
    strata = np.full(len(rows), TEST_ONLY)
    strata[~rows.has_label(options.unknown_label)] = TARGETS[options.task].of(known.labels).strata()
    return split_plan(strata, rows.group_indices(), options.seed, rows.times)


def _part(rows: Examples, is_train: Array, known: Examples) -> Examples:
    return dataclasses.replace(rows.take(is_train), whole=known.features)


def _cross_validated(
    rows: Examples, known: Examples, folds: list[tuple[Array, Array]], options: Options
) -> Iterator[TrainedFold]:
    is_tested = np.any([is_test for _, is_test in folds], axis=0)
    for number, (is_train, is_test) in enumerate(folds, 1):
        name = f"Fold {number} of {len(folds)}"
        try:
            with progress.part(name):
                training = fit(_part(rows, is_train, known), options, Notices(is_logged=False))
        except ValueError as error:
            raise ValueError(f"In fold {number} of --cv: {error}") from error
        yield TrainedFold(training, is_test[is_tested], name)


class Folds(NamedTuple):
    whole: Training  # the model to report
    test: Examples  # all the test rows
    each: Iterable[TrainedFold]  # they are trained as they are taken
    is_given: bool = False  # whether the user gave the test rows


def tested_on(
    given: Any, label: Any, training: Training, notices: Notices, own: Collection[str]
) -> Folds:
    """One fold, whose test rows are read as the training rows were, but for their `own` options."""
    progress.begin("Reading the test rows")
    options = training.tuned.options
    like, embedder = training.predictor.contents.layout, embedder_for(options)
    test, _ = example_reader.read_examples(
        given, label, options, notices, like=like, is_test=True, own=own, embedder=embedder
    )
    test = training.target.read(test, options, notices, like)
    return Folds(training, test, [TrainedFold(training, np.ones(len(test), bool))], is_given=True)


def plan_folds(
    rows: Examples, test: Examples | None, given_test: Any, options: Options, notices: Notices
) -> Folds:
    """Split the rows, and train the model to report.

    Without `--cv`, the test rows are those that the user gave, or the data's own `test` rows, or
    else a share of `rows`.
    """
    train = known = trainable(rows, options, notices)
    if options.cv:
        plan = _plan(rows, known, options)
        folds = plan.folds(options.cv)
        for labels in (rows.labels[is_train] for is_train, _ in folds):
            if (labels == labels[0]).all():
                raise ValueError(
                    f"--cv would leave a fold with only {quoted(labels[0])} to train on. Two "
                    f"labels need at least 2 {plan.unit}s each."
                )
        tested = rows.take(np.any([is_test for _, is_test in folds], axis=0))
        whole = fit(known, options, notices)
        return Folds(whole, tested, _cross_validated(rows, known, folds, options))
    if given_test is None and not test:
        is_train, is_test = _plan(rows, known, options).hold_out(options.test_size)
        train, test = _part(rows, is_train, known), rows.take(is_test)
        doubts.remark_on_size(test.take(~test.has_label(options.unknown_label)), notices)
    training = fit(train, options, notices)
    if given_test is not None or not test:
        return tested_on(given_test, None, training, notices, own=())
    return Folds(training, test, [TrainedFold(training, np.ones(len(test), bool))])
