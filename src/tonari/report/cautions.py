"""What to beware of, for a reader who never ran Tonari: no flags, no terms, and no one's row."""

from collections.abc import Iterator, Sequence

from tonari._utils.notices import Notice, counted, joined, quoted
from tonari.report.page_text import named
from tonari.targets.score_text import Facts

TOO_GOOD = "The score may be too good."
MAX_NAMED = 5
# By a warning's code. {columns} and {classes} are those that the warning itself names.
OF_WARNINGS = {
    "leaking-column": f"{TOO_GOOD} The answer is nearly given away by {{columns}}. If that is only "
    "known afterwards, the model will do worse in use.",
    "duplicate-rows": f"{TOO_GOOD} Many test rows are copies of rows that the model had learnt.",
    "near-copies": f"{TOO_GOOD} Many test rows are near-copies of rows that the model had learnt.",
    "shared-groups": f"{TOO_GOOD} Some groups were both learnt from and tested on.",
    "near-baseline": "The model does not clearly beat giving every row the same answer.",
    "poor-recall": "The model misses most rows that are truly {classes}.",
    "rejected-class": "The model declines to answer most rows that are truly {classes}.",
    "photographs": "The images look like photographs, whose pixels say little of what they show.",
    "absurd-label": "Some rows were left out, since their numbers lie far beyond all the others.",
    "drift": "The test rows are unlike those that the model learnt from{drifted}.",
    "few-groups": "The test rows come from very few groups, so the score is uncertain.",
    "no-reject-rule": "Some rows ought to get no answer, but the model answers every row.",
}
OF_NOTICES = {
    "small-test": "The test was small, so another choice of test rows would give another score.",
    "unused-date": "The rows have dates, but the test mixed old and new ones. The model may do "
    "worse on the future.",
}
# Their own text gives a row's ID, label or group.
QUOTING_ROWS = ("absurd-label", "shared-groups")


def _names_in(warning: str, names: Sequence[object], form: str, prefix: str = "") -> str:
    found = [name for name in names if form.format(quoted(name)) in warning]
    return joined((prefix + named(name) for name in found), MAX_NAMED)


def _in_plain_words(warning: Notice, facts: Facts, columns: Sequence[object]) -> str:
    drifted = joined(map(named, facts["drift"]["columns"] if facts["drift"] else ()), MAX_NAMED)
    # A warning that an old model file holds may have no code.
    return OF_WARNINGS.get(warning.code, "Training gave a warning; see the details.").format(
        columns=_names_in(warning, columns, "column {}", "column "),
        classes=_names_in(warning, facts.get("classes", []), "{} ("),
        drifted=drifted and f", above all in {drifted}",
    )


def _cautions(facts: Facts, columns: Sequence[object]) -> Iterator[str]:
    yield from (_in_plain_words(warning, facts, columns) for warning in facts["warnings"])
    yield from (OF_NOTICES[code] for code in facts["notice_codes"] if code in OF_NOTICES)
    if unseen := sum(facts.get("unseen_labels", {}).values()):
        yield (
            f"The figures leave out {counted(unseen, 'test row')} whose true answer the model "
            "has never seen, and cannot give."
        )


def cautions_of(facts: Facts, columns: Sequence[object]) -> list[str]:
    """A sentence or two for each reason to doubt. `columns` are the names of the model's own."""
    return list(dict.fromkeys(_cautions(facts, columns)))


def without_rows(facts: Facts) -> Facts:
    """The figures, less all the text that may quote a row. Any notice may."""
    safe = OF_WARNINGS.keys() - QUOTING_ROWS
    warnings = [each for each in facts["warnings"] if each.code in safe]
    return {**facts, "warnings": warnings, "notices": []}
