"""Whether labels are classes at all, and what is doubtful about them."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.notices import Notices, codes_of, counted, listed, quoted
from tonari.data.cells import as_text
from tonari.data.examples import Examples
from tonari.data.inference.numerals import MISSING, NO_VALUE
from tonari.data.label_text import numbers_of, texts_of
from tonari.data.names import fold
from tonari.options.cost_matrix import REJECT
from tonari.options.definitions import Options
from tonari.targets.classes.costs import CostMatrix

if TYPE_CHECKING:
    from tonari.targets.classes.class_target import ClassTarget

MAX_CLASSES = 100_000
FEW_DECIMALS, FEW_WHOLE_NUMBERS = 10, 20
CONTINUOUS = "looks continuous"
_SHOWN = 5


def why_not_classes(target: "ClassTarget", examples: Examples) -> str | None:
    """Say why these labels are probably not classes, or return None.

    Labels that were passed apart from a table were meant as labels, unless they are decimals.
    """
    classes, sizes, is_column = target.classes, target.sizes, examples.layout.label is not None
    count, rows = len(classes), len(target)
    values = numbers_of(texts_of(classes)) if classes.dtype == object else classes.astype(float)
    is_numeric = np.isnan(values).sum() <= count // FEW_WHOLE_NUMBERS
    values, is_sparse = values[~np.isnan(values)], 2 * count > rows
    if is_numeric and (values % 1).any() and (count > FEW_DECIMALS or is_sparse):
        return CONTINUOUS
    if count == rows or (is_column and is_sparse and count > FEW_WHOLE_NUMBERS):
        return CONTINUOUS if is_numeric else "looks like an ID"
    if not (is_column and is_numeric and count > FEW_WHOLE_NUMBERS):
        return None
    is_numbering = values.min() in (0, 1) and values.max() <= 1.1 * count
    # Codes are scattered. A run of numbers from elsewhere than 0 or 1 is more likely ages or years.
    are_codes = sizes.min() >= max(5, sizes.max() / 10) and np.ptp(values) > 2 * count
    is_peaked = sizes.max() > 100 * np.median(sizes)
    return None if are_codes or (is_numbering and not is_peaked) else CONTINUOUS


def _likely_label_columns(frame: Any) -> list[str]:
    """The names of the columns with few values, those of text first."""
    counts = frame.head(10_000).nunique()
    few = counts[(counts > 1) & (counts <= min(50, len(frame) / 2))]
    return sorted(few.index, key=lambda name: (frame[name].dtype != object, few[name]))


def remark_on(target: "ClassTarget", notices: Notices) -> None:
    texts = texts_of(target.classes)
    if odd := [t for t in texts if t.lower() in MISSING or t.lower() in NO_VALUE - {"-"}]:
        notices.say(
            "labels-like-missing",
            f"The labels {listed(odd)} look like missing values, and are taken as classes. "
            "Leave a cell empty for a row with no label.",
        )
    spellings: dict[Any, list[str]] = {}
    for text, value in zip(texts, numbers_of(texts), strict=True):
        spellings.setdefault(fold(text) if math.isnan(value) else value, []).append(text)
    for alike in [each for each in spellings.values() if len(each) > 1][:_SHOWN]:
        notices.say(
            "labels-spelt-alike",
            f"The labels {listed(alike)} differ only in letter case or spelling, and are taken as "
            "different classes.",
        )
    if len(lone := target.classes[target.sizes == 1]):
        verb = "has" if len(lone) == 1 else "have"
        notices.say(
            "classes-of-one-row",
            f"{counted(len(lone), 'class', 'classes')} {verb} only one row: {listed(lone)}.",
        )


def check_new_classes(known: Array, added: Array) -> None:
    had_decimals, has_decimals = (
        (numbers_of(texts_of(each)) % 1 > 0).any() for each in (known, added)
    )
    if has_decimals and not had_decimals:
        raise ValueError(
            f"The new labels look continuous: {listed(added, 3)}. The model's classes are "
            f"{listed(known)}. Name their column with --label."
        )


def check_named_classes(options: Options, names: Array, notices: Notices) -> None:
    """Refuse options that name a class which is none, and remark on costs that settle all."""
    weighted = options.class_weight if isinstance(options.class_weight, dict) else {}
    true, predicted, _ = zip(*options.costs or [(None,) * 3], strict=True)
    for name, labels in {
        "--class-weight": set(weighted),
        "--costs": {*true, *(set(predicted) - {REJECT})} - {None},
        "--positive": set() if options.positive is None else {as_text(options.positive)},
    }.items():
        if unseen := labels - set(texts_of(names)):
            raise ValueError(
                f"{name} names {quoted(min(unseen))}, but the classes are {listed(names)}."
            )
    if options.costs and (answer := CostMatrix(options.costs, names).constant_answer()):
        notices.say(
            "idle-costs",
            f"Under these --costs, no answer ever costs less than {quoted(answer)}. A mistake that "
            "is not listed costs 0, so list each one.",
        )


def check_labels(
    target: "ClassTarget", examples: Examples, options: Options, notices: Notices
) -> None:
    """Refuse labels that are not classes, and remark on doubtful ones."""
    names, column, what = target.classes, examples.layout.label, examples.label_in_words
    if len(names) == 1:
        problem = f"{what} is {quoted(names[0])} in every row, so there is nothing to tell apart."
    elif len(names) > MAX_CLASSES:
        problem = f"{what} has {len(names):,} values, and the limit is {MAX_CLASSES:,}."
    elif not options.names_task and (reason := why_not_classes(target, examples)):
        problem = (
            f"{what} {reason}: it has {len(names):,} values in {len(examples):,} rows, such as "
            f"{listed(examples.labels[:3])}. If they are classes, add --task classify."
        )
        problem += " To predict it as a number, add --task regress." * (reason == CONTINUOUS)
    else:
        is_many = len(names) > FEW_WHOLE_NUMBERS
        is_said = "numbers-as-classes" in codes_of(notices)
        if column and is_many and not is_said and not np.isnan(numbers_of(texts_of(names))).any():
            notices.say(
                "numbers-as-classes",
                f"{what} holds {len(names):,} different numbers. Each is taken as a class.",
            )
        remark_on(target, notices)
        check_named_classes(options, names, notices)
        return
    if column and (likely := _likely_label_columns(examples.features)):
        problem += f" Name another column with --label; likely ones are {listed(likely)}."
    raise ValueError(problem)
