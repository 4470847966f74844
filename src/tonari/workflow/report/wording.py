"""The lines of a summary, which the terminal and the page share."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from tonari._utils.notices import counted, joined, listed, quoted

Line: TypeAlias = tuple[str, str]  # a heading, and its text
Facts: TypeAlias = Mapping[str, Any]  # as `--json` prints them

LISTED_COLUMNS = 8
ERRORS = ("rmse", "mae")
SCORE_NAMES = {
    "macro-f1": "macro F1",
    "roc-auc": "ROC AUC",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
}


def share(value: float | None) -> str:
    return "–" if value is None else f"{value:.1%}"


def duration(seconds: float) -> str:
    return f"{seconds * 1e3:.3g} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.3g} µs"


def figure(name: str, value: float | None) -> str:
    if value is None:
        return "undefined"
    return format(value, ".2%" if "accuracy" in name else ".4g" if name in ERRORS else ".4f")


def score(name: str, value: float | None) -> str:
    return f"{SCORE_NAMES.get(name, name.replace('-', ' '))} {figure(name, value)}"


def importance_cells(facts: Facts) -> list[tuple[str, str]]:
    """The columns that a learned distance relies on most, with their parts."""
    prefix = "" if facts["columns"] else "column "
    return [
        (prefix + name, share(part)) for name, part in (facts["column_importance"] or {}).items()
    ]


def _distance_line(facts: Facts, trial: Facts) -> Line:
    """Which distance won on held-out training rows, and by how much."""
    scoring, winner = trial["scoring"], facts["distance"]
    loser = "plain" if winner == "learned" else "learned"
    won, lost = trial[winner], trial[loser]
    leads = [f"{score(scoring, won['score'])} against {figure(scoring, lost['score'])}"]
    if scoring not in ("log-loss", *ERRORS):
        leads.append(f"log loss {won['log_loss']:.3f} against {lost['log_loss']:.3f}")
    verdict = "learned, which beat the plain one"
    if winner == "plain":
        verdict = "plain, since the learned one was not clearly better"
    return "Distance", f"{verdict} on {trial['rows']:,} held-out rows: {', '.join(leads)}"


def model_lines(facts: Facts) -> Iterator[Line]:
    vote = f"k = {facts['k']}, {facts['weights']} weights"
    if facts["weights"] == "softmax":
        vote += f" at temperature {facts['temperature']:g}"
    space = f"scale {facts['scale']}, {facts['metric']}"
    space = "learned" if facts["distance"] == "learned" else space
    rows = "trained on all {:,} rows" if facts.get("cv") else "{:,} training rows"
    rows = rows.format(facts["n_train"])
    if facts.get("n_kept", facts["n_train"]) < facts["n_train"]:
        rows = f"{counted(facts['n_kept'], 'training row')}, reduced from {facts['n_train']:,}"
    yield "Model", f"{vote}, {space} distance, {rows}"
    if facts["distance_trial"]:
        yield _distance_line(facts, facts["distance_trial"])
    if cells := importance_cells(facts)[:LISTED_COLUMNS]:
        yield "Relies on", ", ".join(f"{name} ({part})" for name, part in cells)
    limits = (
        (facts["reject_distance"], "the nearest row is at {:.6g} or more"),
        (facts["reject_confidence"], "the winner has under {:.0%} of the vote"),
    )
    if rules := [text.format(limit) for limit, text in limits if limit is not None]:
        yield "Rejects", f"if {', or if '.join(rules)}"
    is_number = facts["task"] == "regress"
    kind = "a number" if is_number else counted(len(facts["classes"]), "class", "classes")
    yield "Label", f"{quoted(facts['label'])}, {kind}" if facts["label"] else kind
    if facts["columns"]:
        yield "Columns", joined(facts["columns"], 20)
    if facts["text"] or facts["embed"]:
        how = f"the encoder {facts['embed']['name']}" if facts["embed"] else "TF-IDF"
        weight = f", at weight {facts['text_weight']:g}" if facts["text_weight"] else ""
        yield "Vectors", f"of {joined(facts['text']) or 'the images'}, by {how}{weight}"
    if dropped := facts["dropped_columns"]:
        yield "Dropped", joined((f"{name} ({reason})" for name, reason in dropped.items()), 20)


def _reliability_lines(facts: Facts) -> Iterator[Line]:
    found = facts["calibration"]
    yield (
        "Calibration",
        f"confidence is {found['confidence']:.1%} on average, {found['accuracy']:.1%} of the "
        f"winners are right, and the calibration error is {found['error']:.1%}",
    )
    if sets := facts["coverage"]:
        text = f"{sets['reached']:.1%} hold the true label ({100 * sets['asked']:g}% asked)"
        text += f", with a mean size of {sets['mean_size']:.2f}"
        if sets["empty"]:
            text += f"; {sets['empty']:.1%} are empty, which a higher --coverage would mend"
        yield "Prediction sets", text


def _span(values: list[Any], form: str) -> str:
    return " to ".join(dict.fromkeys(format(end(values), form) for end in (min, max)))


def _folds_line(folds: list[Facts], name: str, form: str) -> Line:
    found, ks = ([fold[key] for fold in folds if fold[key] is not None] for key in (name, "k"))
    text = f"{len(folds):,}, each with its own training: "
    text += f"{SCORE_NAMES.get(name, name)} {_span(found, form)}"
    text += f", k = {_span(ks, 'd')}"
    if learned := sum(fold["distance"] == "learned" for fold in folds):
        text += f", a learned distance in {learned:,}"
    return "Folds", text


def result_lines(facts: Facts) -> Iterator[Line]:
    return _lines_of_numbers(facts) if facts["task"] == "regress" else _lines_of_classes(facts)


def _lines_of_numbers(facts: Facts) -> Iterator[Line]:
    rows = f" on {counted(facts['n_test'] - facts['n_rejected'], 'test row')}"
    for name, value in facts["scores"].items():
        low, high = (
            "any" if end is None else figure(name, end) for end in facts[f"{name}_interval"]
        )
        yield SCORE_NAMES[name], f"{figure(name, value)}{rows} (95% interval: {low} to {high})"
        rows = ""
    if facts["cv"]:
        yield _folds_line(facts["cv"], "rmse", ".4g")
    errors = ", ".join(score(name, facts["baseline_scores"][name]) for name in ERRORS)
    yield "Baseline", f"{errors}, by always answering the mean, {facts['baseline_label']:.6g}"
    if facts["reject_distance"] is not None:
        yield "Rejected", f"{facts['reject_rate']:.2%} ({facts['n_rejected']:,} of the rows)"
    if found := facts["coverage"]:
        yield (
            "Intervals",
            f"{found['reached']:.1%} hold the true number ({100 * found['asked']:g}% asked), with "
            f"a mean width of {found['mean_width']:.4g}",
        )


def _lines_of_classes(facts: Facts) -> Iterator[Line]:
    low, high = facts["accuracy_interval"]
    rows = counted(facts["n_test"], "test row")
    yield "Accuracy", f"{facts['accuracy']:.2%} of {rows} (95% interval: {low:.1%} to {high:.1%})"
    if facts["cv"]:
        yield _folds_line(facts["cv"], "accuracy", ".1%")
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
    yield from _reliability_lines(facts)
    bayes = facts["bayes"]
    doubt = " (see the warnings)" if bayes["warnings"] else ""
    yield (
        "Bayes error",
        f"{bayes['lower']:.1%} to {bayes['upper']:.1%}: the least error of any classifier on "
        f"these features. The upper end is a bound, and the lower an estimate that needs enough "
        f"rows{doubt}",
    )


def warnings_of(facts: Facts) -> list[str]:
    doubts = facts["bayes"]["warnings"] if "bayes" in facts else []
    return [*facts["warnings"], *(f"Bayes error: {text}" for text in doubts)]


def class_header(facts: Facts) -> list[str]:
    return ["class", "rows", "precision", "recall", *["coverage"] * bool(facts["coverage"])]


def class_cells(facts: Facts, most: int) -> list[tuple[str, ...]]:
    """The rows of the table of classes; of more than `most`, those with the lowest recall."""
    rows = facts["per_class"]
    if facts["coverage"]:
        rows = [a | b for a, b in zip(rows, facts["coverage"]["per_class"], strict=True)]
    if len(rows) > most:
        rows = sorted((row for row in rows if row["rows"]), key=lambda row: row["recall"])[:most]
    keys = "precision", "recall", "reached"
    return [
        (str(row["label"]), f"{row['rows']:,}", *(share(row[key]) for key in keys if key in row))
        for row in rows
    ]


def _compared_scores(facts: Facts) -> tuple[str, ...]:
    return (*ERRORS, "r2") if facts["task"] == "regress" else ("accuracy",)


def comparison_header(facts: Facts) -> list[str]:
    names = (SCORE_NAMES.get(name, name) for name in _compared_scores(facts))
    return ["model", "rows", *names, "per prediction"]


def comparison_cells(facts: Facts) -> list[tuple[str, ...]]:
    return [
        (
            row["model"],
            f"{row['n_train']:,}",
            *(figure(name, row[name]) for name in _compared_scores(facts)),
            duration(row["seconds_per_prediction"]),
        )
        for row in facts["comparison"]
    ]


def verdicts(facts: Facts) -> Iterator[str]:
    """For each other model, whether it differs from k-NN by more than noise."""
    for row in facts["comparison"][1:]:
        name, key = row["model"], _compared_scores(facts)[0]
        lead = row[key] - facts["comparison"][0][key]
        gap = f"{100 * abs(lead):.2f} points" if key == "accuracy" else score(key, abs(lead))
        p_value = "p < 0.001" if row["p_value"] < 0.001 else f"p = {row['p_value']:.2g}"
        size = "more than noise" if row["is_significant"] else "within noise"
        side = "above" if lead > 0 else "below"
        text = f"{gap} {side} k-NN, which is {size} ({p_value})"
        yield f"{name[0].upper()}{name[1:]}: {text if lead else 'level with k-NN'}."
