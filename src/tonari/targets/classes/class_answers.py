"""A classifier's answers for some rows, and the tables of figures that they give."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tonari._utils.arrays import Array
from tonari.targets.target import Answers
from tonari.voting.tally import REJECTED

MAX_MATRIX_CLASSES = 1000
LISTED_CONFUSIONS = 20
MAX_BINS, MIN_BIN_ROWS = 10, 25


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassAnswers(Answers):
    """`truth` is negative for a label that is no class. `predicted` holds rejects' winners too."""

    confidence: Array
    true_probabilities: Array
    chances: Array | None = None  # of the positive class, if there is one
    credits: Array | None = None  # in tuning: how right each vote is, with ties shared
    probabilities: Array | None = None  # (rows, classes); only if --scoring needs them
    is_covered: Array | None = None  # by its prediction set; only with --coverage
    set_sizes: Array | None = None

    @property
    def is_scored(self) -> Array:
        return self.truth >= 0

    @property
    def choices(self) -> Array:
        """Each row's winning class index, or `REJECTED`."""
        return np.where(self.is_rejected, REJECTED, self.predicted)

    def worst_rows(self) -> Array:
        """The surest come first, and of those the nearest."""
        is_wrong = self.is_scored & ~self.is_rejected & (self.predicted != self.truth)
        ranked = np.lexsort((np.asarray(self.nearest), -self.confidence))
        return np.asarray(ranked[is_wrong[ranked]])


def class_counts(truth: Array, choices: Array, class_count: int) -> tuple[Array, Array, Array]:
    """For each class: its rows, the rows that were given it, and the rows that were both."""
    parts = truth, choices[choices >= 0], truth[truth == choices]
    rows, given, right = (np.bincount(part, minlength=class_count) for part in parts)
    return rows, given, right


def per_class(names: list[Any], truth: Array, choices: Array) -> list[dict[str, Any]]:
    """Each class's rows, precision, recall and rejects, as `--json` prints them."""
    counts = (
        *class_counts(truth, choices, len(names)),
        np.bincount(truth[choices == REJECTED], minlength=len(names)),
    )
    return [
        {
            "label": name,
            "rows": rows,
            "precision": right / given if given else None,
            "recall": right / rows if rows else None,
            "rejected": rejected,
        }
        for name, (rows, given, right, rejected) in zip(
            names, np.transpose(counts).tolist(), strict=True
        )
    ]


def confusions(names: list[Any], truth: Array, choices: Array) -> dict[str, Any]:
    """The confusion matrix, and the commonest mistakes, as `--json` prints them."""
    count, is_accepted = len(names), choices != REJECTED
    pairs, sizes = np.unique(
        truth[is_accepted].astype(np.int64) * count + choices[is_accepted], return_counts=True
    )
    true, predicted = np.divmod(pairs, count)
    matrix = None
    if count <= MAX_MATRIX_CLASSES:
        matrix = np.zeros((count, count), np.int64)
        matrix[true, predicted] = sizes
    commonest = [at for at in np.argsort(-sizes, kind="stable") if true[at] != predicted[at]]
    return {
        "confusion": None if matrix is None else matrix.tolist(),
        "confusions": [
            {"label": names[true[at]], "prediction": names[predicted[at]], "rows": int(sizes[at])}
            for at in commonest[:LISTED_CONFUSIONS]
        ],
    }


def calibration(confidence: Array, is_right: Array) -> dict[str, Any]:
    """Compare confidence with accuracy, in bins of about as many rows each."""
    count = int(np.clip(len(confidence) // MIN_BIN_ROWS, 1, MAX_BINS))
    edges = np.quantile(confidence, np.arange(1, count) / count)
    bins = np.unique(np.searchsorted(edges, confidence), return_inverse=True)[1]
    rows = np.bincount(bins)
    claimed, reached = (np.bincount(bins, cells) / rows for cells in (confidence, is_right))
    return {
        "error": float(np.average(np.abs(claimed - reached), weights=rows)),
        "confidence": float(confidence.mean()),
        "accuracy": float(is_right.mean()),
        "bins": [
            {"confidence": c, "accuracy": a, "rows": n}
            for c, a, n in zip(claimed.tolist(), reached.tolist(), rows.tolist(), strict=True)
        ],
    }


def coverage_of(
    asked: float | None, known: ClassAnswers, names: list[Any]
) -> dict[str, Any] | None:
    """The coverage that sets reached, in all and for each of the classes called `names`."""
    truth, is_covered, sizes = known.truth, known.is_covered, known.set_sizes
    if is_covered is None or sizes is None:
        return None
    rows, covered = (
        np.bincount(t, minlength=len(names)).tolist() for t in (truth, truth[is_covered])
    )
    return {
        "asked": asked,
        "reached": float(is_covered.mean()),
        "mean_size": float(sizes.mean()),
        "empty": float(np.mean(sizes == 0)),
        "per_class": [
            {"label": name, "rows": count, "reached": held / count if count else None}
            for name, count, held in zip(names, rows, covered, strict=True)
        ],
    }
