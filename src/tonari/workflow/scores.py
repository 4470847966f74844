"""The figures of a model's answers: counts for each class, confusions and scores."""

import math
from typing import Any

import numpy as np

from tonari._utils.arrays import Array
from tonari.selection.scores import OF_CHOICES, log_loss, of_choices, of_probabilities
from tonari.voting.tally import REJECTED
from tonari.workflow.advice import class_counts
from tonari.workflow.testing import Answers

MAX_MATRIX_CLASSES = 1000
LISTED_CONFUSIONS = 20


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


def scores_of(known: Answers, scoring: str, factors: Array | None) -> dict[str, float | None]:
    """The usual scores and `scoring`, by name. `factors` are the class weights."""
    names = dict.fromkeys(("accuracy", "balanced-accuracy", "macro-f1", scoring))
    truth, choices = known.truth, known.choices()
    found = {n: of_choices(n, truth, choices, factors) for n in names if n in OF_CHOICES}
    found["log-loss"] = log_loss(known.true_probabilities)
    if known.probabilities is not None:
        found[scoring] = of_probabilities(scoring, truth, known.probabilities)
    return {name: None if math.isnan(score) else score for name, score in found.items()}
