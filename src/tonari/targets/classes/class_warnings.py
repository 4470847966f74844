"""What is wrong with a classifier's answers, and which option to try."""

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.notices import Notice, joined, quoted
from tonari._utils.number_text import amount, percent
from tonari.data.cells import as_text
from tonari.options.definitions import Options
from tonari.targets.classes.class_answers import ClassAnswers, class_counts
from tonari.targets.classes.class_summary import constant_in_words
from tonari.targets.score_text import Facts

POOR_RECALL = 0.5
RARE_SHARE = 0.8  # of the largest class; above this, balancing changes little
MIN_ROWS = 4  # of a class, for its recall to be worth a warning


def on_rejects(truth: Array, is_rejected: Array, classes: Array) -> list[Notice]:
    """Warn of classes whose rows are mostly rejected, even by a rule that rejects few in all."""
    rows, rejected = (np.bincount(t, minlength=len(classes)) for t in (truth, truth[is_rejected]))
    rates = rejected / np.maximum(rows, 1)
    poor = np.flatnonzero((rows >= MIN_ROWS) & (rates > 1 - POOR_RECALL))
    shown = (
        f"{quoted(classes[at])} ({rejected[at]:,} of {rows[at]:,})"
        for at in poor[np.argsort(-rates[poor], kind="stable")]
    )
    if not len(poor):
        return []
    text = (
        f"Poor recall: most rows of {joined(shown, 5)} are rejected. Try a lower --reject-rate or "
        "--reject-confidence, a larger --reject-distance, or more varied rows to train on."
    )
    return [Notice("rejected-class", text)]


def _remedy(poor: int, classes: Array, trained: Array, options: Options) -> str:
    sizes, weights, name = np.bincount(trained), options.class_weight, as_text(classes[poor])
    if not weights and sizes[poor] < RARE_SHARE * sizes.max():
        other = as_text(classes[sizes.argmax()])
        example = quoted(f"{name}:{other}=5,{other}:{name}=1")
        return (
            f"--costs to say what a miss costs, as in {example}"
            if len(classes) == 2
            else "--class-weight balanced, or --costs to say what each mistake costs"
        )
    if weights and options.scoring == "accuracy":
        return "--scoring balanced-accuracy"
    if isinstance(weights, dict):
        weight = weights.get(name, 1.0)
    else:
        weight = round(sizes.max() / sizes[poor]) if weights else 1
    return f"more rows, or more weight, as in --class-weight {quoted(f'{name}={3 * weight:g}')}"


def on_recall(
    truth: Array, winners: Array, classes: Array, trained: Array, options: Options
) -> list[Notice]:
    """Warn of classes that are seldom found. `trained` are the training rows' class indices."""
    rows, _, right = class_counts(truth, winners, len(classes))
    recalls = right / np.maximum(rows, 1)
    if not len(poor := np.flatnonzero((rows >= MIN_ROWS) & (recalls < POOR_RECALL))):
        return []
    shown = (
        f"{quoted(classes[at])} ({right[at]:,} of {rows[at]:,})"
        for at in poor[np.argsort(recalls[poor], kind="stable")]
    )
    remedy = _remedy(int(poor[recalls[poor].argmin()]), classes, trained, options)
    text = f"Poor recall: the model finds few rows of {joined(shown, 5)}. Try {remedy}."
    return [Notice("poor-recall", text)]


def on_accuracy(
    scored: ClassAnswers, classes: Array, commonest: int, options: Options, least_accuracy: float
) -> list[Notice]:
    """Warn if the lower end of the accuracy's interval is no better than the baseline."""
    rows, _, right = class_counts(scored.truth, scored.predicted, len(classes))
    plain, accuracy = (scored.mean(scored.truth == each) for each in (commonest, scored.predicted))
    # Weighted classes give up accuracy on purpose, so then only chance itself is a warning.
    recalls = right[rows > 0] / rows[rows > 0]
    is_near_chance = recalls.mean() < 1.2 / max(2, len(recalls))
    if least_accuracy > plain or (options.class_weight and not is_near_chance):
        return []
    text = (
        f"The model is {'not clearly' if accuracy > plain else 'no'} better than the baseline "
        f"of always answering {quoted(classes[commonest])} ({percent(accuracy)} against "
        f"{percent(plain)}). Try --drop on columns that say little, or --compare svm in evaluate "
        "to see if another model does better."
    )
    return [Notice("near-baseline", text)]


def on_cost(facts: Facts) -> list[Notice]:
    if facts["cost"] < facts["baseline_cost"]:
        return []
    text = (
        f"The model costs no less than {constant_in_words(facts)} ({amount(facts['cost'])} a row "
        f"against {amount(facts['baseline_cost'])}). Check the --costs, or try more rows."
    )
    return [Notice("near-baseline", text)]
