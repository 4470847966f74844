"""The picture of which classes are taken for which."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, PowerNorm

from tonari._utils import checks
from tonari._utils.arrays import Array
from tonari.estimators import labels
from tonari.plot import style

DARK_SHARE = 0.55  # a cell with more of its row than this needs white figures


def _numbered(y: Any, predicted: Any, rejected: Any) -> tuple[list[Any], Array, Array]:
    """All labels in use, and each row's true and predicted place among them; -1 for a reject."""
    predicted = np.asarray(predicted, None if hasattr(predicted, "dtype") else object)
    rejected = np.zeros(predicted.shape, bool) if rejected is None else np.asarray(rejected)
    if predicted.ndim != 1 or rejected.shape != predicted.shape or rejected.dtype != bool:
        raise ValueError(
            f"predicted has shape {predicted.shape}, and rejected {rejected.shape} of "
            f"{rejected.dtype}; give one label and one bool a row."
        )
    classes, truth = labels.encode(labels.as_one_output(y, len(predicted)))
    places = {label: place for place, label in enumerate(classes.tolist())}
    numbers, names = pd.factorize(predicted[~rejected], use_na_sentinel=False)
    known = np.array([places.setdefault(name, len(places)) for name in names.tolist()], int)
    answers = np.full(len(truth), -1)
    answers[~rejected] = known[numbers]
    return list(places), truth.astype(np.int64), answers


def _most_confused(truth: Array, answers: Array, count: int, most: int) -> Array:
    """Both classes of the commonest mistakes, so that those show; then any others. In order."""
    is_wrong = (truth != answers) & (answers >= 0)
    pairs, sizes = np.unique(truth[is_wrong] * count + answers[is_wrong], return_counts=True)
    by_size = np.column_stack(np.divmod(pairs[np.argsort(-sizes, kind="stable")], count))
    return np.sort(pd.unique(np.append(by_size.ravel(), np.arange(count)))[:most])


def confusion_matrix(
    y: Any,
    predicted: Any,
    *,
    rejected: Any = None,
    max_classes: int = 20,
    ax: Axes | None = None,
) -> Axes:
    """Draw the number of rows by true and predicted label, shaded by share of the true class.

    Rows marked in `rejected` get a column of their own. Of more than `max_classes` classes, those
    in the commonest mistakes are shown, and one column holds all other answers.
    """
    names, truth, answers = _numbered(y, predicted, rejected)
    most = checks.check_count("max_classes", max_classes)
    kept = _most_confused(truth, answers, len(names), most)
    other, reject = len(kept), len(kept) + 1
    places = np.append(np.full(len(names), other), reject)
    places[kept] = np.arange(len(kept))
    counts = np.zeros((len(kept) + 1, len(kept) + 2), np.int64)
    np.add.at(counts, (places[truth], places[answers]), 1)
    rows = np.flatnonzero(counts[:other].any(axis=1))
    columns = np.flatnonzero(np.append(np.ones(other, bool), counts[rows, other:].any(axis=0)))
    counts = counts[np.ix_(rows, columns)]
    shares = counts / counts.sum(axis=1, keepdims=True)

    ax = style.axis_or_current(ax)
    shades = LinearSegmentedColormap.from_list("tonari", ["white", style.SKY, "#003F66"])
    # The square root keeps rare mistakes visible beside a full diagonal.
    ax.imshow(shares, cmap=shades, norm=PowerNorm(0.5, 0, 1), aspect="auto")
    size = float(np.clip(130 / len(columns), 4, 10))
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > DARK_SHARE else style.INK
        text = f"{counts[row, column]}"
        ax.text(column, row, text, color=colour, fontsize=size, ha="center", va="center")
    titles = np.array([*(style.shown(names[place]) for place in kept), "(other)", "(rejected)"])
    is_crowded = max(map(len, titles[columns[:-1]]), default=0) * len(columns) > 40
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    font = {"fontsize": max(size, 7), **style.PLAIN_TEXT}
    is_crowded |= columns[-1] >= other and len(columns) > 5
    ax.set_xticks(range(len(columns)), titles[columns], **font, **(slant if is_crowded else {}))
    ax.set_yticks(range(len(rows)), titles[rows], **font)
    part = f" (the {len(kept)} most confused of {len(names)})" * (len(kept) < len(names))
    ax.set(xlabel="predicted", ylabel="true class" + part)
    return ax
