"""An evaluation of classes, in words."""

from collections.abc import Iterator

from tonari._utils.notices import counted, listed, quoted, shortened
from tonari._utils.number_text import amount, percent
from tonari.targets.score_text import Facts, Line, TextTable, folds_line, score

MAX_CLASSES, LISTED = 30, 15  # in the terminal, more classes are cut to the worst few
RANKING_SCORES = ("roc-auc", "average-precision", "lift")


def _reliability_lines(facts: Facts) -> Iterator[Line]:
    found = facts["calibration"]
    yield (
        "Calibration",
        f"confidence is {percent(found['confidence'])} on average, {percent(found['accuracy'])} of "
        f"the winners are right, and the calibration error is {percent(found['error'])}",
    )
    if sets := facts["coverage"]:
        text = f"{percent(sets['reached'])} hold the true label ({100 * sets['asked']:g}% asked)"
        text += f", with a mean size of {sets['mean_size']:.2f}"
        if sets["empty"]:
            text += f"; {percent(sets['empty'])} are empty, which a higher --coverage would mend"
        yield "Prediction sets", text


def constant_in_words(facts: Facts) -> str:
    """The constant answer that costs least."""
    label = facts["baseline_cost_label"]
    return "always rejecting" if label is None else f"always answering {quoted(label)}"


def _decision_lines(facts: Facts) -> Iterator[Line]:
    if facts["cost"] is not None:
        against = f"{amount(facts['baseline_cost'])} by {constant_in_words(facts)}"
        yield "Cost", f"{amount(facts['cost'])} a row, against {against}"
    if facts["positive"] is not None and (scores := facts["scores"])["lift"] is not None:
        found = ", ".join(score(name, scores[name]) for name in RANKING_SCORES[:2])
        lift = f"a lift of {scores['lift']:.2f} in the likeliest tenth"
        yield "Ranking", f"for {quoted(facts['positive'])}, {found}, and {lift}"


def class_table(facts: Facts, most: int) -> TextTable:
    """Each class's figures; of more than `most` classes, those with the lowest recall."""
    rows, title = facts["per_class"], "Classes"
    if facts["coverage"]:
        rows = [a | b for a, b in zip(rows, facts["coverage"]["per_class"], strict=True)]
    if len(rows) > most:
        rows = sorted((row for row in rows if row["rows"]), key=lambda row: row["recall"])[:most]
        title = f"The {most} classes with the lowest recall (--json has all)"
    keys = "precision", "recall", "reached"
    cells = [
        (
            shortened(str(row["label"])),
            f"{row['rows']:,}",
            *(percent(row[key]) for key in keys if key in row),
        )
        for row in rows
    ]
    header = ["class", "rows", "precision", "recall", *["coverage"] * bool(facts["coverage"])]
    return TextTable(title, header, cells)


def confusions_table(facts: Facts, most: int) -> TextTable:
    cells = [
        (*(shortened(str(each[key])) for key in ("label", "prediction")), f"{each['rows']:,}")
        for each in facts["confusions"][:most]
    ]
    return TextTable("The commonest confusions", ["true", "predicted", "rows"], cells)


class ClassSummary:
    template = "classes.html"
    compared_scores: tuple[str, ...] = ("accuracy",)
    compared_rows = "with nothing rejected"

    def label(self, facts: Facts) -> str:
        return counted(len(facts["classes"]), "class", "classes")

    def tables(self, facts: Facts) -> Iterator[list[TextTable]]:
        names = [shortened(str(name)) for name in facts["classes"]]
        yield [class_table(facts, LISTED if len(names) > MAX_CLASSES else MAX_CLASSES)]
        tables = [confusions_table(facts, LISTED)]
        if len(names) <= MAX_CLASSES:
            rows = [[name, *counts] for name, counts in zip(names, facts["confusion"], strict=True)]
            title = "Confusion matrix (columns are predictions)"
            tables.insert(0, TextTable(title, ["true", *names], rows))
        yield tables

    def lines(self, facts: Facts) -> Iterator[Line]:
        low, high = facts["accuracy_interval"]
        rows = counted(facts["n_test"], "test row")
        yield (
            "Accuracy",
            f"{percent(facts['accuracy'], 2)} of {rows} (95% interval: {percent(low)} to "
            f"{percent(high)})",
        )
        if facts["cv"]:
            yield folds_line(facts["cv"], "accuracy", percent)
        yield (
            "Baseline",
            f"{percent(facts['baseline'], 2)}, by always answering "
            f"{quoted(facts['baseline_label'])}",
        )
        yield from _decision_lines(facts)
        yield "Error", percent(facts["error"], 2)
        regret = facts["n_correct_without_rejecting"] - facts["n_correct"]
        rejected = percent(facts["reject_rate"], 2)
        if facts["n_rejected"]:
            rejected += f" ({facts['n_rejected']:,} of the rows; {regret:,} would have been right)"
        yield "Rejected", rejected
        if unknown := facts["unknown"]:
            yield (
                "Out of scope",
                f"{unknown['rejected']:,} of the {unknown['rows']:,} rows labelled "
                f"{quoted(unknown['label'])} were rejected; false rejections: "
                f"{unknown['false_rejections']:,} of {facts['n_test']:,}",
            )
        if unseen := facts["unseen_labels"]:
            rows = counted(sum(unseen.values()), "test row")
            yield "Counted apart", f"{rows} with a label that no training row has: {listed(unseen)}"
        shown = "accuracy", *(RANKING_SCORES if facts["positive"] is not None else ())
        others = (score(*each) for each in facts["scores"].items() if each[0] not in shown)
        yield "Other scores", ", ".join(others)
        yield from _reliability_lines(facts)
        bayes = facts["bayes"]
        doubt = " (see the warnings)" if bayes["warnings"] else ""
        yield (
            "Bayes error",
            f"{percent(bayes['lower'])} to {percent(bayes['upper'])}: the least error of any "
            "classifier on these features. The upper end is a bound, and the lower an estimate "
            f"that needs enough rows{doubt}",
        )
