"""Gathers the warnings about a trained model, and about its score on test rows."""

import numpy as np
import pandas as pd

from tonari._utils import progress
from tonari._utils.arrays import Array, sample_of
from tonari._utils.notices import Notice, Notices, counted
from tonari.audit import leaks
from tonari.data.examples import Examples
from tonari.encoding.schema import Values
from tonari.targets.target import Answers
from tonari.training.pipeline import Training
from tonari.voting.rule import Rule

FEW_GROUPS = 5
SAMPLE_IMAGES, MIN_BACKGROUND = 100, 0.1
SMALL_TEST_ROWS, SMALL_TEST_GROUPS = 200, 30


def of_rows(training: Training, notices: Notices) -> list[Notice]:
    """Warn of leaking columns, and of labels that were too absurd to train on."""
    progress.begin("Checking the columns for leaks")
    space = training.tuned.space
    found = leaks.of_columns(
        space.encoder.schema,
        training.values,
        space.plan.strata,
        space.plan.groups,
        space.options.time,
    )
    return [*found, *(notice for notice in notices if notice.code == "absurd-label")]


def of_tuning(training: Training) -> list[Notice]:
    """Warn of poor answers for the rows that tuning held out."""
    trial, groups = training.tuned.trial, training.rows.groups
    if trial is None or not (is_scored := trial.answers.is_scored).any():
        return []
    groups = None if groups is None else groups[trial.rows[is_scored]]
    return training.target.scorer(training.tuned.options).warnings(
        trial.answers.take(is_scored), groups
    )


def of_overlap(
    training: Training, test: Examples, values: Values, fold_of: Array | None
) -> list[Notice]:
    """Warn of test rows that training has seen in all but name. `fold_of` is for `--cv`."""
    encoder, jobs = training.tuned.plain.encoder, training.tuned.options.jobs
    if fold_of is not None:
        sides = values.take(fold_of != 0), values.take(fold_of == 0)
        return leaks.of_duplicates(values, fold_of) or leaks.of_near_copies(encoder, *sides, jobs)
    both = training.values.followed_by(values)
    is_test = np.arange(both.size) >= training.values.size
    return [
        *(
            leaks.of_duplicates(both, is_test, is_test)
            or leaks.of_near_copies(encoder, training.values, values, jobs)
        ),
        *leaks.of_groups(training.rows.groups, test.groups),
    ]


def of_answers(training: Training, scored: Answers, groups: Array | None) -> list[Notice]:
    """Warn of poor or uncertain answers for test rows."""
    options, found = training.predictor.contents.options, Notices(is_logged=False)
    scorer = training.target.scorer(options)
    found.add(*scorer.warnings(scored, groups))
    if groups is not None and (count := len(pd.unique(groups))) < FEW_GROUPS:
        remedy = "More groups would help." if options.cv else "Try --cv, which tests every group."
        found.say(
            "few-groups",
            f"The test rows come from only {counted(count, 'group')}, so the score is "
            f"uncertain. {remedy}",
        )
    if options.unknown_label is not None and not Rule.of(options).can_reject:
        found.say(
            "no-reject-rule",
            "No reject rule is on, so no row was rejected. Try --reject-rate 0.05.",
        )
    if _are_photographs(training) and scorer.is_poor(scored):
        found.say(
            "photographs",
            "These images look like photographs, whose pixels say little of what they show. Try a "
            "pretrained encoder, as in --embed facebook/dinov2-small.",
        )
    return found


def _are_photographs(training: Training) -> bool:
    """Whether the rows are pixels, with colour or with no plain background."""
    if not (shape := training.tuned.space.encoder.schema.image_shape):
        return False
    images = training.values.numbers[sample_of(training.values.size, SAMPLE_IMAGES)]
    is_background = images == np.median(images, axis=1, keepdims=True)
    return len(shape) > 2 or bool(is_background.mean() < MIN_BACKGROUND)


def remark_on_size(test: Examples, notices: Notices) -> None:
    """Suggest `--cv` if few rows or groups were held out."""
    count, unit, small = len(test), "row", SMALL_TEST_ROWS
    if test.groups is not None and (groups := len(pd.unique(test.groups))) < SMALL_TEST_GROUPS:
        count, unit, small = groups, "group", SMALL_TEST_GROUPS
    if FEW_GROUPS * (unit == "group") <= count < small:  # with fewer, there is a warning
        notices.say(
            "small-test",
            f"With only {counted(count, unit)} to test on, the score moves with --seed. "
            "--cv 5 tests every row, and is steadier.",
        )
