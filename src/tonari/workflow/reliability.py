"""Whether confidences and prediction sets held on the test rows as often as they claimed."""

from typing import Any

import numpy as np

from tonari._utils.arrays import Array
from tonari.workflow.testing import Answers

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


def coverage_of(asked: float | None, known: Answers, names: list[Any]) -> dict[str, Any] | None:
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
