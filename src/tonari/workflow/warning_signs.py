"""Gathers the reasons to doubt an evaluation, and says when `--cv` would be steadier."""

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array, sample_of
from tonari._utils.notices import counted
from tonari.encoding.schema import Values
from tonari.model.examples import Examples
from tonari.model.options import Options
from tonari.voting.rule import Rule
from tonari.voting.tally import REJECTED
from tonari.workflow import advice, leaks
from tonari.workflow.evidence import Evidence
from tonari.workflow.training import Training

FEW_GROUPS = 5
POOR_ACCURACY = 0.8
SAMPLE_IMAGES, MIN_BACKGROUND = 100, 0.1
SMALL_TEST_ROWS, SMALL_TEST_GROUPS = 200, 30


def of_leaks(
    training: Training, test: Values, fold_of: Array | None, groups: Array | None
) -> list[str]:
    """`fold_of` and `groups` are those of the `test` rows."""
    found = list(training.predictor.contents.history["warnings"])
    if fold_of is not None:
        return found + leaks.of_duplicates(test, fold_of)
    values = training.values.followed_by(test)
    is_test = np.arange(values.size) >= training.values.size
    found += leaks.of_duplicates(values, is_test, is_test)
    return found + leaks.of_groups(training.rows.groups, groups)


def warnings_of(
    evidence: Evidence, groups: Array | None, least_accuracy: float, options: Options
) -> list[str]:
    """All warnings but those on the Bayes error.

    `groups` are those of the test rows that have a class, and `least_accuracy` is the lower end of
    the interval with nothing rejected.
    """
    training, known = evidence.training, evidence.answers.take(evidence.answers.truth >= 0)
    trained = training.classes, training.class_indices
    found = [
        *of_leaks(training, evidence.values, evidence.fold_of, groups),
        *advice.on_answers(known.truth, known.winners, *trained, options, least_accuracy),
        *advice.on_rejects(known.truth, known.choices() == REJECTED, training.classes),
    ]
    if groups is not None and (count := len(pd.unique(groups))) < FEW_GROUPS:
        remedy = "More groups would help." if options.cv else "Try --cv, which tests every group."
        found.append(
            f"The test rows come from only {counted(count, 'group')}, so the accuracy is "
            f"uncertain. {remedy}"
        )
    if (
        options.unknown_label is not None
        and not Rule.of(training.predictor.contents.options).can_reject
    ):
        found.append("No reject rule is on, so no row was rejected. Try --reject-rate 0.05.")
    if np.mean(known.truth == known.winners) < POOR_ACCURACY and _are_photographs(training):
        found.append(
            "These images look like photographs, whose pixels say little of what they show. Try a "
            "pretrained encoder, as in --embed facebook/dinov2-small."
        )
    return found


def _are_photographs(training: Training) -> bool:
    """Whether the rows are pixels, with colour or with no plain background."""
    if not (shape := training.predictor.contents.encoder.image_shape):
        return False
    images = training.values.numbers[sample_of(training.values.size, SAMPLE_IMAGES)]
    is_background = images == np.median(images, axis=1, keepdims=True)
    return len(shape) > 2 or bool(is_background.mean() < MIN_BACKGROUND)


def on_small_test(test: Examples) -> list[str]:
    """Suggest `--cv` if few rows or groups were held out."""
    count, unit, small = len(test), "row", SMALL_TEST_ROWS
    if test.groups is not None and (groups := len(pd.unique(test.groups))) < SMALL_TEST_GROUPS:
        count, unit, small = groups, "group", SMALL_TEST_GROUPS
    if not FEW_GROUPS * (unit == "group") <= count < small:  # with fewer, there is a warning
        return []
    return [
        f"With only {counted(count, unit)} to test on, the score moves with --seed. "
        "--cv 5 tests every row, and is steadier."
    ]
