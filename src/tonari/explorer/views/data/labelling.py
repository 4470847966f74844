"""How the view of a user's data colours its rows, and names its mistakes."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from tonari._utils.arrays import Array
from tonari.data.cells import as_text
from tonari.model import classes
from tonari.workflow import curves
from tonari.workflow.regression import curves as regression_curves
from tonari.workflow.regression.testing import worst_rows

NO_VERDICT, REJECT = -1, -2
VALUE_BANDS = 7
MISSED_SHARE = 0.05  # every number is a little wrong, so only the worst count as misses


class Labelling(NamedTuple):
    """Each array but the last two is for the model's training rows, and then the test rows."""

    names: list[str]  # of the classes, or of rising bands of values
    trained: int  # how many rows are the model's
    ids: Array  # as text
    indices: Array  # each row's position in `names`
    labels: Array  # each row's own
    verdicts: Array  # the position in `names` of a test row's answer, or REJECT or NO_VERDICT
    wrong: Array  # the numbers of test rows, the worst first
    answers: Array  # of the test rows

    def text(self, row: int) -> str:
        return as_text(self.labels[row])

    def answer(self, row: int) -> str:
        answer = self.answers[row - self.trained]
        return answer if isinstance(answer, str) else f"{answer:.6g}"


def _ids(evidence: Any) -> tuple[int, Array]:
    trained = evidence.training.predictor.contents.ids
    return len(trained), np.array(
        [*map(as_text, trained), *map(as_text, evidence.rows.ids)], object
    )


def _of_classes(evidence: Any) -> Labelling:
    training, (trained, ids) = evidence.training, _ids(evidence)
    truth = classes.respelt(training.classes, evidence.rows.labels)
    # A reduction may have dropped a class that a fold's model still answers.
    own = np.append(training.classes, training.classes[training.class_indices[training.kept]])
    names, indices = classes.encode(classes.joined_labels(own, truth))
    of_class, indices = np.split(indices, [len(training.classes)])
    texts, choices = np.array(classes.texts_of(names), object), evidence.answers.choices()
    verdicts = np.append([NO_VERDICT] * trained, np.where(choices < 0, REJECT, of_class[choices]))
    wrong, answers = (
        trained + evidence.answers.wrong_rows(),
        texts[of_class[evidence.answers.winners]],
    )
    return Labelling(
        texts.tolist(), trained, ids, indices, texts[indices], verdicts, wrong, answers
    )


def _of_numbers(evidence: Any) -> Labelling:
    labels, (trained, ids) = (
        np.append(evidence.training.rows.labels, evidence.rows.labels),
        _ids(evidence),
    )
    edges = np.unique(np.quantile(labels, np.linspace(0, 1, VALUE_BANDS + 1), method="nearest"))
    names = [
        f"{as_text(low)} to {as_text(high)}" for low, high in itertools.pairwise(_rounded(edges))
    ]
    worst = worst_rows(evidence.predicted, evidence.rows.labels)
    worst = trained + worst[: 1 + int(MISSED_SHARE * len(worst))]
    indices = np.searchsorted(edges[1:-1], labels, side="right")
    verdicts = np.full(len(labels), NO_VERDICT)
    return Labelling(names, trained, ids, indices, labels, verdicts, worst, evidence.predicted)


def _rounded(edges: Array) -> list[float]:
    """With as few digits as keep them apart, and at least four."""
    tries = ([float(f"{edge:.{digits}g}") for edge in edges] for digits in range(4, 18))
    return next(each for each in tries if len(set(each)) == len(edges))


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
