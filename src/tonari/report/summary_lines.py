"""The lines of a summary, which the terminal and the page share."""

from collections.abc import Iterable, Iterator

from tonari._utils.notices import counted, joined, quoted, shortened
from tonari._utils.number_text import SECONDS_IN, amount, duration, full_amount, percent, told_apart
from tonari.targets import TARGETS
from tonari.targets.score_text import LOSSES, SCORE_NAMES, Facts, Line, figure, score
from tonari.targets.target import Summary

LISTED_COLUMNS, LISTED_NAMES = 8, 20


def summary_of(facts: Facts) -> Summary:
    return TARGETS[facts["task"]].summary


def _importance_cells(facts: Facts) -> list[tuple[str, str]]:
    prefix = "" if facts["columns"] else "column "
    return [
        (prefix + shortened(name), percent(part))
        for name, part in (facts["column_importance"] or {}).items()
    ]


def _distance_line(facts: Facts, trial: Facts) -> Line:
    """Which distance won on held-out training rows, and by how much."""
    scoring, winner = trial["scoring"], facts["distance"]
    loser = "plain" if winner == "learned" else "learned"
    won, lost = trial[winner], trial[loser]
    leads = [f"{score(scoring, won['score'])} against {figure(scoring, lost['score'])}"]
    if scoring not in LOSSES:
        losses = told_apart([won["log_loss"], lost["log_loss"]], 3)
        leads.append(f"log loss {' against '.join(losses)}")
    verdict = "learned, which beat the plain one"
    if winner == "plain":
        verdict = "plain, since the learned one was not clearly better"
    return "Distance", f"{verdict} on {trial['rows']:,} held-out rows: {', '.join(leads)}"


def _reject_rules(facts: Facts) -> Iterator[str]:
    if (distance := facts["reject_distance"]) is not None:
        yield f"the nearest row is at {full_amount(distance)} or more"
    if (confidence := facts["reject_confidence"]) is not None:
        yield f"the winner has under {amount(100 * confidence)}% of the vote"


def half_life(facts: Facts) -> str:
    age, unit = facts["half_life"], facts["half_life_unit"]
    if unit == "days":
        return duration(age * SECONDS_IN["day"])
    return f"{amount(age)} {unit or 'in the unit of ' + quoted(facts['time'])}"


def _names(names: Iterable[str]) -> str:
    return joined(map(shortened, names), LISTED_NAMES)


def model_lines(facts: Facts) -> Iterator[Line]:
    vote = f"k = {facts['k']}, {facts['weights']} weights"
    if facts["weights"] == "softmax":
        vote += f" at temperature {amount(facts['temperature'])}"
    space = f"scale {facts['scale']}, {facts['metric']}"
    space = "learned" if facts["distance"] == "learned" else space
    rows = "trained on all {:,} rows" if facts.get("cv") else "{:,} training rows"
    rows = rows.format(facts["n_train"])
    if facts.get("n_kept", facts["n_train"]) < facts["n_train"]:
        rows = f"{counted(facts['n_kept'], 'training row')}, reduced from {facts['n_train']:,}"
    yield "Model", f"{vote}, {space} distance, {rows}"
    if facts["distance_trial"]:
        yield _distance_line(facts, facts["distance_trial"])
    if cells := _importance_cells(facts)[:LISTED_COLUMNS]:
        yield "Relies on", ", ".join(f"{name} ({part})" for name, part in cells)
    if rules := list(_reject_rules(facts)):
        yield "Rejects", f"if {', or if '.join(rules)}"
    kind = summary_of(facts).label(facts)
    yield "Label", f"{quoted(facts['label'])}, {kind}" if facts["label"] else kind
    if facts["time"]:
        text = f"{quoted(facts['time'])}; each row is judged by earlier rows alone"
        fading = facts["half_life"] and f", and votes have a half-life of {half_life(facts)}"
        yield "Time", text + (fading or "")
    if facts["columns"]:
        yield "Columns", _names(facts["columns"])
    if facts["text"] or facts["embed"]:
        how = f"the encoder {facts['embed']['name']}" if facts["embed"] else "TF-IDF"
        weight = f", at weight {amount(facts['text_weight'])}" if facts["text_weight"] else ""
        yield "Vectors", f"of {_names(facts['text']) or 'the images'}, by {how}{weight}"
    if dropped := facts["dropped_columns"]:
        reasons = (f"{shortened(name)} ({reason})" for name, reason in dropped.items())
        yield "Dropped", joined(reasons, LISTED_NAMES)


def held_out_score(trial: Facts) -> str:
    return f"{score(trial['scoring'], trial['score'])} on {trial['rows']:,} held-out rows"


def result_lines(facts: Facts) -> Iterator[Line]:
    first, *others = summary_of(facts).lines(facts)
    yield first
    if trial := facts["expected"]:
        text = f"{held_out_score(trial)} in training"
        if trial["scoring"] != next(iter(facts["scores"])):
            text += f", and {figure(trial['scoring'], facts['scores'].get(trial['scoring']))} here"
        yield "Expected", text
    yield from others


def warnings_of(facts: Facts) -> list[str]:
    doubts = facts.get("bayes", {}).get("warnings", [])
    return [*facts["warnings"], *(f"Bayes error: {text}" for text in doubts)]


def comparison_header(facts: Facts) -> list[str]:
    names = (SCORE_NAMES.get(name, name) for name in summary_of(facts).compared_scores)
    return ["model", "rows", *names, "per prediction"]


def comparison_cells(facts: Facts) -> list[tuple[str, ...]]:
    return [
        (
            row["model"],
            f"{row['n_train']:,}",
            *(figure(name, row[name]) for name in summary_of(facts).compared_scores),
            duration(row["seconds_per_prediction"]),
        )
        for row in facts["comparison"]
    ]


def plain_verdicts(facts: Facts) -> Iterator[str]:
    """As `verdicts`, with no figures."""
    (ours, *others), key = facts["comparison"], summary_of(facts).compared_scores[0]
    for row in others:
        side = "better" if (row[key] > ours[key]) != (key in LOSSES) else "worse"
        verdict = f"did clearly {side}" if row["is_significant"] else "was not clearly different"
        yield f"{row['model']} {verdict}"


def verdicts(facts: Facts) -> Iterator[str]:
    """For each other model, whether it differs from k-NN by more than noise."""
    for row in facts["comparison"][1:]:
        name, key = row["model"], summary_of(facts).compared_scores[0]
        lead = row[key] - facts["comparison"][0][key]
        gap = f"{100 * abs(lead):.2f} points" if key == "accuracy" else score(key, abs(lead))
        p_value = "p < 0.001" if row["p_value"] < 0.001 else f"p = {row['p_value']:.2g}"
        size = "more than noise" if row["is_significant"] else "within noise"
        side = "above" if lead > 0 else "below"
        text = f"{gap} {side} k-NN, which is {size} ({p_value})"
        yield f"{name[0].upper()}{name[1:]}: {text if lead else 'level with k-NN'}."
