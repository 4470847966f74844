"""How the view of a user's data colours its rows, and names its mistakes."""

from typing import NamedTuple

import numpy as np

from tonari._utils.arrays import Array
from tonari.data.cells import as_text
from tonari.evaluation.evidence import Evidence

NO_VERDICT, REJECT = -1, -2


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
        return str(self.answers[row - self.trained])


def labelling_of(evidence: Evidence) -> Labelling:
    training, answers, trained = evidence.training, evidence.answers, len(evidence.training.kept)
    legend = training.target.scorer(training.tuned.options).legend(
        training.kept, evidence.rows, answers
    )
    ids = (*training.predictor.contents.ids, *evidence.rows.ids)
    verdicts = np.full(len(ids), NO_VERDICT)
    if legend.verdicts is not None:
        verdicts[trained:] = np.where(answers.is_rejected, REJECT, legend.verdicts)
    return Labelling(
        names=legend.names,
        trained=trained,
        ids=np.array(list(map(as_text, ids)), object),
        indices=legend.indices,
        labels=legend.labels,
        verdicts=verdicts,
        wrong=trained + legend.wrong,
        answers=legend.answers,
    )
