"""How the view of a user's data colours its rows, and names its mistakes."""

from typing import NamedTuple

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.number_text import full_amount
from tonari.data.cells import as_text
from tonari.evaluation.evidence import Evidence
from tonari.model.explanations import shortened

NO_VERDICT, REJECT = -1, -2


def for_people(label: str | float) -> str:
    return shortened(label) if isinstance(label, str) else full_amount(label)


class Labelling(NamedTuple):
    """Each array but the last two is for the training rows, and then the test rows."""

    names: list[str]  # of the classes, or of rising bands of values
    is_ordered: bool  # whether they are bands
    trained: int  # how many are training rows
    is_reduced_away: Array
    ids: Array  # as text
    indices: Array  # each row's position in `names`
    labels: Array  # each row's own
    verdicts: Array  # the position in `names` of a test row's answer, or REJECT or NO_VERDICT
    wrong: Array  # the numbers of test rows, the worst first
    answers: Array  # of the test rows

    def check(self, row: int) -> None:
        if row >= len(self.ids):
            raise ValueError(f"There are only {len(self.ids):,} rows, numbered from 0.")

    def text(self, row: int) -> str:
        return for_people(self.labels[row])

    def answer(self, row: int) -> str:
        return str(self.answers[row - self.trained])


def labelling_of(evidence: Evidence) -> Labelling:
    training, answers, trained = evidence.training, evidence.answers, len(evidence.training.rows)
    legend = training.target.scorer(training.tuned.options).legend(
        np.arange(trained), evidence.rows, answers
    )
    ids = (*training.rows.ids, *evidence.rows.ids)
    is_reduced_away = np.arange(len(ids)) < trained
    is_reduced_away[training.kept] = False
    verdicts = np.full(len(ids), NO_VERDICT)
    if legend.verdicts is not None:
        verdicts[trained:] = np.where(answers.is_rejected, REJECT, legend.verdicts)
    return Labelling(
        names=legend.names,
        is_ordered=legend.verdicts is None,
        trained=trained,
        is_reduced_away=is_reduced_away,
        ids=np.array(list(map(as_text, ids)), object),
        indices=legend.indices,
        labels=legend.labels,
        verdicts=verdicts,
        wrong=trained + legend.wrong,
        answers=legend.answers,
    )
