"""What a model predicts: classes, or numbers. Nothing outside this package asks which."""

from tonari._utils.notices import Notices
from tonari.data.examples import Examples
from tonari.options.definitions import Options
from tonari.targets.classes import class_checks
from tonari.targets.classes.class_target import ClassTarget
from tonari.targets.numbers.number_target import NumberTarget
from tonari.targets.target import Target

TARGETS: dict[str, type[Target]] = {kind.task: kind for kind in (ClassTarget, NumberTarget)}


def choose_target(
    rows: Examples, options: Options, notices: Notices, *, is_named: bool
) -> type[Target]:
    """The kind of target that `--task` names, or else that the labels look like.

    Only a label that the user `is_named` is taken for a number unasked.
    """
    if options.task in TARGETS:
        return TARGETS[options.task]
    classes = ClassTarget.of(rows.labels)
    if not is_named or class_checks.why_not_classes(classes, rows) != class_checks.CONTINUOUS:
        return ClassTarget
    notices.say(
        "continuous-label",
        f"{rows.label_in_words} looks continuous, so it is predicted as a number. If its "
        f"{len(classes.classes):,} values are classes, add --task classify.",
    )
    return NumberTarget
