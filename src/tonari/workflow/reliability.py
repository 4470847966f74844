"""Whether confidences and prediction sets held on the test rows as often as they claimed."""

from typing import Any

import numpy as np

from tonari._utils.arrays import Array
from tonari.model import classes
from tonari.workflow.evidence import Evidence

MAX_BINS, MIN_BIN_ROWS = 10, 25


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


def set_outcomes(evidence: Evidence, coverage: float) -> tuple[Array, Array]:
    """For each test row: whether its prediction set holds its label, and the set's size."""
    predictor = evidence.training.predictor
    truth = classes.indices_among(predictor.contents.classes, evidence.test.labels)
    sets = predictor.sets(evidence.features, evidence.neighbors, coverage)
    is_covered = [true in members for true, members in zip(truth, sets, strict=True)]
    return np.array(is_covered), np.array(list(map(len, sets)))


def coverage_of(
    asked: float, is_covered: Array, sizes: Array, truth: Array, names: list[Any]
) -> dict[str, Any]:
    """The coverage that sets reached, in all and for each of the classes called `names`."""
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
