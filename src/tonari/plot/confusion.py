"""The plot of a confusion matrix."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, PowerNorm

from tonari._utils import checks
from tonari._utils.arrays import Array
from tonari.plot import style
from tonari.voting import labels

DARK_FRACTION = 0.55  # a cell with more of its row than this needs white figures


class Confusion(NamedTuple):
    """A matrix of counts, with the titles of its rows and columns."""

    counts: Array
    rows: list[str]
    columns: list[str]  # the classes that are shown, and then any others and any rejects
    shown: int  # classes
    total: int


def _class_indices(y: Any, predicted: Any, rejected: Any) -> tuple[list[Any], Array, Array]:
    """Return all labels, and each row's true and predicted index among them; -1 for a reject."""
    predicted = np.asarray(predicted, None if hasattr(predicted, "dtype") else object)
    rejected = np.zeros(predicted.shape, bool) if rejected is None else np.asarray(rejected)
    if predicted.ndim != 1 or rejected.shape != predicted.shape or rejected.dtype != bool:
        raise ValueError(
            f"predicted has shape {predicted.shape}, and rejected {rejected.shape} of "
            f"{rejected.dtype}; give one label and one bool a row."
        )
    classes, truth = labels.encode(labels.as_one_output(y, len(predicted)))
    index_of = {label: index for index, label in enumerate(classes.tolist())}
    indices, names = pd.factorize(predicted[~rejected], use_na_sentinel=False)
    known = np.array([index_of.setdefault(name, len(index_of)) for name in names.tolist()], int)
    answers = np.full(len(truth), -1)
    answers[~rejected] = known[indices]
    return list(index_of), truth.astype(np.int64), answers


def _most_confused(truth: Array, answers: Array, count: int, limit: int) -> Array:
    """Return up to `limit` class indices, sorted, preferring those in the commonest mistakes."""
    is_wrong = (truth != answers) & (answers >= 0)
    pairs, sizes = np.unique(truth[is_wrong] * count + answers[is_wrong], return_counts=True)
    by_size = np.column_stack(np.divmod(pairs[np.argsort(-sizes, kind="stable")], count))
    return np.sort(pd.unique(np.append(by_size.ravel(), np.arange(count)))[:limit])


def _count_cells(
    truth: Array, answers: Array, class_count: int, kept: Array
) -> tuple[Array, Array, Array]:
    """Return the matrix of counts, and what each of its rows and columns stands for.

    That is a position in `kept`, or the next two: any other class, and a reject. Empty rows, and
    those two columns if empty, are left out.
    """
    other, reject = len(kept), len(kept) + 1
    cell_of = np.append(np.full(class_count, other), reject)  # -1 picks the last
    cell_of[kept] = np.arange(len(kept))
    counts = np.zeros((len(kept) + 1, len(kept) + 2), np.int64)
    np.add.at(counts, (cell_of[truth], cell_of[answers]), 1)
    rows = np.flatnonzero(counts[:other].any(axis=1))
    columns = np.flatnonzero(np.append(np.ones(other, bool), counts[rows, other:].any(axis=0)))
    return counts[np.ix_(rows, columns)], rows, columns


def counted_confusion(y: Any, predicted: Any, rejected: Any, max_classes: int) -> Confusion:
    names, truth, answers = _class_indices(y, predicted, rejected)
    kept = _most_confused(
        truth, answers, len(names), checks.check_count("max_classes", max_classes)
    )
    counts, rows, columns = _count_cells(truth, answers, len(names), kept)
    titles = np.array([*(style.short_label(names[at]) for at in kept), "(other)", "(rejected)"])
    return Confusion(counts, titles[rows].tolist(), titles[columns].tolist(), len(kept), len(names))


def _draw_cells(ax: Axes, counts: Array, font_size: float) -> None:
    fractions = counts / counts.sum(axis=1, keepdims=True)
    shades = LinearSegmentedColormap.from_list("tonari", ["white", style.SKY, "#003F66"])
    # The square root keeps rare mistakes visible beside a full diagonal.
    ax.imshow(fractions, cmap=shades, norm=PowerNorm(0.5, 0, 1), aspect="auto")
    for row, column in np.argwhere(counts):
        colour = "white" if fractions[row, column] > DARK_FRACTION else style.INK
        text = f"{counts[row, column]}"
        ax.text(column, row, text, color=colour, fontsize=font_size, ha="center", va="center")


def confusion_matrix(
    y: Any,
    predicted: Any,
    *,
    rejected: Any = None,
    max_classes: int = 20,
    ax: Axes | None = None,
) -> Axes:
    """Plot the number of rows by true and predicted label, shaded by fraction of the true class.

    Parameters
    ----------
    y, predicted : arrays of shape (rows,)
        The true and the predicted labels.
    rejected : bool array of shape (rows,), optional
        Rejected rows get a column of their own.
    max_classes : int
        With more classes, those in the commonest mistakes are shown, and one column holds all
        other predictions.
    ax : Axes, optional
        By default, the current axes.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import tonari
    >>> ax = tonari.plot.confusion_matrix(["cat", "cat", "dog"], ["cat", "dog", "dog"])
    """
    counts, rows, columns, shown, total = counted_confusion(y, predicted, rejected, max_classes)
    ax = style.axis_or_current(ax)
    font_size = float(np.clip(130 / len(columns), 4, 10))
    _draw_cells(ax, counts, font_size)

    has_long_titles = max(map(len, columns[:-1]), default=0) * len(columns) > 40
    is_crowded = has_long_titles or len(columns) > max(shown, 5)
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    font = {"fontsize": max(font_size, 7), **style.PLAIN_TEXT}
    ax.set_xticks(range(len(columns)), columns, **font, **(slant if is_crowded else {}))
    ax.set_yticks(range(len(rows)), rows, **font)
    ylabel = "true class"
    if shown < total:
        ylabel += f" (the {shown} most confused of {total})"
    ax.set(xlabel="predicted", ylabel=ylabel)
    return ax
