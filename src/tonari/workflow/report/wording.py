"""The lines of a summary, which the terminal and the page share."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from tonari._utils.notices import counted, joined, listed, quoted

Line: TypeAlias = tuple[str, str]  # a heading, and its text
Facts: TypeAlias = Mapping[str, Any]  # as `--json` prints them


def share(value: float | None) -> str:
    return "–" if value is None else f"{value:.1%}"


def duration(seconds: float) -> str:
    return f"{seconds * 1e3:.3g} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.3g} µs"


def score(name: str, value: float | None) -> str:
    shown = (
        "undefined" if value is None else f"{value:.2%}" if "accuracy" in name else f"{value:.4f}"
    )
    return f"{name.replace('-', ' ').replace('f1', 'F1').replace('roc auc', 'ROC AUC')} {shown}"


def model_lines(facts: Facts) -> Iterator[Line]:
    yield (
        "Model",
        f"k = {facts['k']}, {facts['weights']} weights, scale {facts['scale']}, {facts['metric']} "
        f"distance, {facts['n_train']:,} training rows",
    )
    limits = (
        (facts["reject_distance"], "the nearest row is at {:.6g} or more"),
        (facts["reject_confidence"], "the winner has under {:.0%} of the vote"),
    )
    if rules := [text.format(limit) for limit, text in limits if limit is not None]:
        yield "Rejects", f"if {', or if '.join(rules)}"
    classes = counted(len(facts["classes"]), "class", "classes")
    yield "Label", f"{quoted(facts['label'])}, {classes}" if facts["label"] else classes
    if facts["columns"]:
        yield "Columns", joined(facts["columns"], 20)
    if dropped := facts["dropped_columns"]:
        yield "Dropped", joined((f"{name} ({reason})" for name, reason in dropped.items()), 20)


def result_lines(facts: Facts) -> Iterator[Line]:
    low, high = facts["accuracy_interval"]
    rows = counted(facts["n_test"], "test row")
    yield "Accuracy", f"{facts['accuracy']:.2%} of {rows} (95% interval: {low:.1%} to {high:.1%})"
    yield (
        "Baseline",
        f"{facts['baseline']:.2%}, by always answering {quoted(facts['baseline_label'])}",
    )
    yield "Error", f"{facts['error']:.2%}"
    regret = facts["n_correct_without_rejecting"] - facts["n_correct"]
    rejected = f"{facts['reject_rate']:.2%}"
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
    others = (score(name, value) for name, value in facts["scores"].items() if name != "accuracy")
    yield "Other scores", ", ".join(others)
    bayes = facts["bayes"]
    doubt = " (see the warnings)" if bayes["warnings"] else ""
    yield (
        "Bayes error",
        f"{bayes['lower']:.1%} to {bayes['upper']:.1%}: the least error of any classifier on "
        f"these features{doubt}",
    )


def warnings_of(facts: Facts) -> list[str]:
    return [*facts["warnings"], *(f"Bayes error: {text}" for text in facts["bayes"]["warnings"])]


def class_cells(facts: Facts, most: int) -> list[tuple[str, ...]]:
    """The rows of the table of classes; of more than `most`, those with the lowest recall."""
    rows = facts["per_class"]
    if len(rows) > most:
        rows = sorted((row for row in rows if row["rows"]), key=lambda row: row["recall"])[:most]
    return [
        (str(row["label"]), f"{row['rows']:,}", share(row["precision"]), share(row["recall"]))
        for row in rows
    ]


def comparison_cells(facts: Facts) -> list[tuple[str, ...]]:
    return [
        (
            row["model"],
            f"{row['n_train']:,}",
            f"{row['accuracy']:.2%}",
            duration(row["seconds_per_prediction"]),
        )
        for row in facts["comparison"]
    ]
