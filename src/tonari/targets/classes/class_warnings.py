"""What is wrong with a classifier's answers, and which option to try."""

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.notices import Notice, joined, quoted
from tonari.data.cells import as_text
from tonari.options.definitions import Options
from tonari.targets.classes.class_answers import class_counts

POOR_RECALL = 0.5
RARE_SHARE = 0.8  # of the largest class; above this, balancing changes little
MIN_ROWS = 4  # of a class, for its recall to be worth a warning


def baseline(truth: Array, trained: Array) -> tuple[int, float]:
    """The commonest training class, and the accuracy of always answering it."""
    commonest = int(np.bincount(trained).argmax())
    return commonest, float(np.mean(truth == commonest))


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
        return "--class-weight balanced"
    if weights and options.scoring == "accuracy":
        return "--scoring balanced-accuracy"
    if isinstance(weights, dict):
        weight = weights.get(name, 1.0)
    else:
        weight = round(sizes.max() / sizes[poor]) if weights else 1
    return f"more rows, or more weight, as in --class-weight {quoted(f'{name}={3 * weight:g}')}"


def on_answers(
    truth: Array,
    winners: Array,
    classes: Array,
    trained: Array,
    options: Options,
    least_accuracy: float,
) -> list[Notice]:
    """Warn of poor winners on held-out rows.

    `trained` are the training rows' class indices, and `least_accuracy` is the lower end of the
    accuracy's interval.
    """
    found = []
    rows, _, right = class_counts(truth, winners, len(classes))
    recalls = right / np.maximum(rows, 1)
    poor = np.flatnonzero((rows >= MIN_ROWS) & (recalls < POOR_RECALL))
    if len(poor):
        shown = (
            f"{quoted(classes[at])} ({right[at]:,} of {rows[at]:,})"
            for at in poor[np.argsort(recalls[poor], kind="stable")]
        )
        remedy = _remedy(int(poor[recalls[poor].argmin()]), classes, trained, options)
        text = f"Poor recall: the model finds few rows of {joined(shown, 5)}. Try {remedy}."
        found.append(Notice("poor-recall", text))

    commonest, plain = baseline(truth, trained)
    accuracy = np.mean(truth == winners)
    # Weighted classes give up accuracy on purpose, so then only chance itself is a warning.
    is_near_chance = recalls[rows > 0].mean() < 1.2 / max(2, int(np.count_nonzero(rows)))
    if least_accuracy <= plain and (is_near_chance or not options.class_weight):
        text = (
            f"The model is {'not clearly' if accuracy > plain else 'no'} better than the baseline "
            f"of always answering {quoted(classes[commonest])} ({accuracy:.1%} against "
            f"{plain:.1%}). Try --drop on columns that say little, --class-weight balanced if a "
            "rare class matters, or --compare svm in evaluate to see if another model does better."
        )
        found.append(Notice("near-baseline", text))
    return found
