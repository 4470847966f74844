"""What a model predicts: classes, or numbers. Nothing outside this package asks which."""

from collections.abc import Callable

from tonari._utils.arrays import Table
from tonari._utils.notices import Notices
from tonari.data.examples import Examples
from tonari.options.definitions import Options
from tonari.targets.classes import class_checks, label_order
from tonari.targets.classes.class_target import ClassTarget
from tonari.targets.numbers.number_target import NumberTarget
from tonari.targets.target import Target

TARGETS: dict[str, type[Target]] = {kind.task: kind for kind in (ClassTarget, NumberTarget)}


def _takes(kind: type[Target], options: Options) -> bool:
    try:
        kind.settled(options)
    except ValueError:
        return False
    return True


def choose_target(
    rows: Examples,
    options: Options,
    notices: Notices,
    *,
    is_named: bool,
    features_of: Callable[[Examples], Table],
) -> tuple[type[Target], Options]:
    """The kind of target that `--task` names or the labels show, and the options for it.

    By its looks alone, only a label that the user `is_named` is taken for a number.
    """
    if kind := TARGETS.get(options.task):
        return kind, kind.settled(options)
    classes, what = ClassTarget.of(rows.labels), rows.label_in_words
    looks_continuous = class_checks.why_not_classes(classes, rows) == class_checks.CONTINUOUS
    evidence, count = label_order.evidence(classes, rows, features_of), len(classes.classes)
    if looks_continuous and evidence and evidence.shows_codes and _takes(ClassTarget, options):
        notices.say(
            "numbers-as-classes",
            f"{what} is taken as {count:,} classes: alike rows have the same number, and seldom "
            "a near one. If it is a quantity, add --task regress.",
        )
        return ClassTarget, ClassTarget.settled(options.changed(names_task=True))
    if looks_continuous and is_named:
        reason = "looks continuous"
    elif evidence and evidence.shows_quantity and _takes(NumberTarget, options):
        reason = "is near in rows that are alike, as a score is"
    else:
        return ClassTarget, ClassTarget.settled(options)
    notices.say(
        "continuous-label",
        f"{what} {reason}, so it is predicted as a number. If its {count:,} values are classes, "
        "add --task classify.",
    )
    return NumberTarget, NumberTarget.settled(options)
