"""Tests models of numbers: one on held-out rows, or one for each fold of `--cv`."""

import dataclasses
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.notices import Notices
from tonari.encoding.schema import Values
from tonari.model import targets
from tonari.model.examples import Examples
from tonari.model.options import Options
from tonari.selection.average_tuning import mean_error
from tonari.workflow import splitting
from tonari.workflow.cross_validating import Unsaid, in_row_order
from tonari.workflow.report import cases
from tonari.workflow.testing import values_to_test
from tonari.workflow.training import Training, fit


class Evidence(NamedTuple):
    """Test rows, and what was predicted for them."""

    training: Training  # with --cv, that of all rows, which itself is not tested
    rows: Examples
    values: Values
    predicted: Array  # NaN for a reject
    baseline: Array  # the mean of the rows that trained each row's model
    intervals: Array | None  # (rows, 2); only with --coverage
    rivals: list[Any]  # `RivalAnswers`, with those of k-NN first; only with --compare
    seconds: float
    misses: list[tuple[float, cases.Case]]  # the worst, each with its size
    fold_of: Array | None = None  # this and the next, only with --cv
    folds: tuple[dict[str, Any], ...] = ()


def worst_rows(predicted: Array, truth: Array) -> Array:
    """The rows that were answered, from the largest error down."""
    ranked = np.argsort(-np.abs(predicted - truth), kind="stable")
    return np.asarray(ranked[~np.isnan(predicted[ranked])])


def run_test(training: Training, rows: Examples, notices: Notices) -> Evidence:
    predictor, options = training.predictor, training.tuned.options
    values = values_to_test(training, rows, notices)
    features, start = predictor.encode(values), time.perf_counter()
    predictor.reference_set()
    indexed = time.perf_counter()
    neighbors = predictor.search(features)
    found, finished, rivals = predictor.estimate(neighbors), time.perf_counter(), []
    if options.compare:
        from tonari.workflow.comparing import RivalAnswers, rival_answers

        ours = RivalAnswers(
            "k-NN", len(training.rows), found.label, (finished - indexed) / len(rows)
        )
        rivals = [ours, *rival_answers(training, values, notices)]
    errors, worst = np.abs(found.label - rows.labels), worst_rows(found.label, rows.labels)
    return Evidence(
        training,
        rows,
        values,
        found.label,
        np.full(len(rows), training.rows.labels.mean()),
        predictor.intervals(found, options.coverage) if options.coverage else None,
        rivals,
        finished - start,
        [
            (errors[at], cases.case_of(training, rows, values, neighbors, at))
            for at in worst[: cases.CASES]
        ],
    )


def _facts(tested: Evidence) -> dict[str, Any]:
    errors, training = tested.predicted - tested.rows.labels, tested.training
    errors = errors[~np.isnan(errors)]
    return {
        "n_train": len(training.rows),
        "n_test": len(tested.rows),
        "rmse": float(mean_error("rmse", errors)) if len(errors) else None,
        "k": training.tuned.options.k,
        "distance": "learned" if training.tuned.space.folds else "plain",
    }


def cross_validate(rows: Examples, options: Options, notices: Notices) -> Evidence:
    """Repeat all of training without each fold, and test on it."""
    count, strata = options.cv or 0, targets.strata(rows.labels, options)
    fold_of = splitting.folds(strata, rows.groups, count, options.seed)
    whole, folds, facts = fit(rows, options, notices, wants_trial=False), [], []
    for fold in range(count):
        train = dataclasses.replace(rows.take(fold_of != fold), whole=rows.features)
        try:
            training = fit(train, options, Unsaid(), wants_trial=False)
            tested = run_test(training, rows.take(fold_of == fold), Unsaid())
        except ValueError as error:
            raise ValueError(f"In fold {fold + 1} of --cv: {error}") from error
        facts.append(_facts(tested))
        folds.append(tested._replace(training=whole))  # each model holds a copy of the rows

    def joined(parts: Sequence[Any]) -> Array:
        return np.asarray(np.concatenate(parts)[in_row_order(fold_of)])

    each_rival = zip(*(fold.rivals for fold in folds), strict=False)
    return Evidence(
        whole,
        rows,
        values_to_test(whole, rows, Unsaid()),
        joined([fold.predicted for fold in folds]),
        joined([fold.baseline for fold in folds]),
        joined([fold.intervals for fold in folds]) if options.coverage else None,
        [
            each[0]._replace(predicted=joined([one.predicted for one in each]))
            for each in each_rival
        ],
        sum(fold.seconds for fold in folds),
        sorted((miss for fold in folds for miss in fold.misses), key=lambda miss: -miss[0]),
        fold_of,
        tuple(facts),
    )
