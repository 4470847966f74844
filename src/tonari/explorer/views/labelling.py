"""How the view of a user's data colours its rows, and names its mistakes."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from tonari._utils.arrays import Array
from tonari.model import classes
from tonari.model.explaining import shown
from tonari.workflow import curves
from tonari.workflow.regression import curves as regression_curves
from tonari.workflow.regression.testing import worst_rows

VALUE_BANDS = 7
MISSED_SHARE = 0.05  # every number is a little wrong, so only the worst count as misses


class Labelling(NamedTuple):
    """For the model's training rows, and then the test rows."""

    names: list[str]  # of the classes, or of rising bands of values
    indices: Array  # each row's position in `names`
    labels: Array  # each row's own
    wrong: Array  # test rows, the worst first
    answers: Array  # of the test rows

    def text(self, row: int) -> str:
        label = self.labels[row]
        return shown(float(label)) if self.labels.dtype.kind == "f" else str(label)


def _of_classes(evidence: Any) -> Labelling:
    contents = evidence.training.predictor.contents
    truth = classes.respelt(contents.classes, evidence.rows.labels)
    labels = classes.joined_labels(contents.classes[contents.class_indices], truth)
    names, indices = classes.encode(labels)
    texts, answers = classes.texts_of(names), evidence.training.classes[evidence.answers.winners]
    labels, wrong = np.array(texts, object)[indices], evidence.answers.wrong_rows()
    return Labelling(texts, indices, labels, wrong, np.array(classes.texts_of(answers), object))


def _of_numbers(evidence: Any) -> Labelling:
    labels = np.append(evidence.training.rows.labels, evidence.rows.labels)
    edges = np.unique(np.quantile(labels, np.linspace(0, 1, VALUE_BANDS + 1), method="nearest"))
    names = [f"{low:.4g} to {high:.4g}" for low, high in itertools.pairwise(edges)]
    worst = worst_rows(evidence.predicted, evidence.rows.labels)
    worst = worst[: 1 + int(MISSED_SHARE * len(worst))]
    indices = np.searchsorted(edges[1:-1], labels, side="right")
    return Labelling(names, indices, labels, worst, evidence.predicted)


def labelling_of(evaluation: Any) -> Labelling:
    return (_of_numbers if evaluation.task == "regress" else _of_classes)(evaluation.evidence)


def error_curve_of(evaluation: Any) -> tuple[str, Array, Array, Array]:
    """What the errors are, the ks, and for each its training error and its held-out error."""
    training = evaluation.evidence.training
    if evaluation.task == "regress":
        ks, trained, held_out = regression_curves.error_curve_of(training)
        spread = training.rows.labels.std()
        return "RMSE, as a share of the mean's,", ks, trained / spread, held_out / spread
    curve = curves.error_curve_of(training)
    return "Error", curve.ks, curve.train_error, curve.cv_error
