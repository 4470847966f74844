"""The one loop that predicts each fold's test rows, and pools the answers."""

import dataclasses
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import rankdata

from tonari._utils import progress
from tonari._utils.arrays import Array
from tonari._utils.notices import Notices, Remarks
from tonari.data.examples import Examples
from tonari.encoding.schema import Values
from tonari.evaluation import cases, folds
from tonari.evaluation.cases import Case
from tonari.evaluation.rivals import Contender, rivals_of
from tonari.model.drift import Drift
from tonari.model.empty_columns import EmptyColumns
from tonari.model.intake import Intake
from tonari.targets.target import Answers, Scorer
from tonari.training.pipeline import Training


@dataclass(frozen=True, eq=False, kw_only=True)
class _Tested:
    """What is kept of a fold. Its model is not, since each holds a copy of the rows."""

    rows: Array  # positions among all the test rows
    answers: Answers
    contenders: list[Contender]
    mistakes: dict[int, Case]  # the worst, by those positions
    seconds: float
    figures: dict[str, Any]
    drift: Drift | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Evidence:
    """Test rows and their answers: all that an evaluation rests on."""

    training: Training  # with --cv, that of all rows, which itself is not tested
    rows: Examples
    values: Values
    answers: Answers
    contenders: list[Contender]  # k-NN first; only with --compare
    mistakes: list[Case]  # the worst first
    seconds: float
    fold_of: Array  # each test row's
    folds: list[dict[str, Any]]  # as `--json` prints them
    drift: Drift | None


def _values(training: Training, rows: Examples, notices: Notices) -> Values:
    intake, remarks = Intake(training.predictor.contents, is_cached=True), Remarks()
    values = intake.checked_values(rows.features, rows.ids, remarks)
    notices.add(*remarks.values())
    return values


def _test(
    fold: folds.TrainedFold,
    test: Examples,
    values: Values,
    truth: Array,
    scorer: Scorer,
    notices: Notices,
) -> _Tested:
    training, predictor, rows = fold.training, fold.training.predictor, np.flatnonzero(fold.is_test)
    progress.begin("Indexing the rows")
    features, start = predictor.encode(values), time.perf_counter()
    predictor.reference_set()
    indexed = time.perf_counter()
    with progress.one_search("Predicting"):
        predictor.vote.predict(neighbors := predictor.neighbors(values, features))
    finished = time.perf_counter()
    answers = scorer.answers(predictor.vote, truth, features, neighbors, predictor.asked_coverage())
    # Each fold's model has its own space, so only the ranks of distances can be pooled.
    ranks = rankdata(neighbors.distances[:, 0], "max", nan_policy="omit") / len(rows)
    answers, contenders = dataclasses.replace(answers, nearest=ranks, weights=test.weights), []
    if training.tuned.options.compare:
        progress.begin("Training other models")
        ours = Contender(
            "k-NN", predictor.size, answers.predicted, (finished - indexed) / len(rows)
        )
        contenders = [ours, *rivals_of(training, values, scorer, notices)]
    return _Tested(
        rows=rows,
        answers=answers,
        contenders=contenders,
        mistakes={
            rows[at]: cases.beside_neighbors(
                training, cases.ShownRow.of(test, values, at), neighbors.take([at])
            )
            for at in answers.worst_rows()[: cases.MAX_CASES]
        },
        seconds=finished - start,
        drift=predictor.usual_rows.drift(values, neighbors.distances[:, 0]),
        figures={
            "n_train": len(training.rows),
            **scorer.fold_figures(answers),
            "k": training.tuned.options.k,
            "distance": "learned" if predictor.contents.encoder.learned else "plain",
        },
    )


def _pooled(each_fold: Sequence[Contender], order: Array) -> Contender:
    return Contender(
        name=each_fold[0].name,
        n_train=round(np.mean([fold.n_train for fold in each_fold])),
        predicted=np.concatenate([fold.predicted for fold in each_fold])[order],
        seconds_per_prediction=float(np.mean([fold.seconds_per_prediction for fold in each_fold])),
    )


def gather(planned: folds.Folds, notices: Notices) -> Evidence:
    """Train and test on each fold, and pool the answers in the rows' order."""
    whole, test, each_fold, is_given = planned
    scorer, tested = whole.target.scorer(whole.tuned.options), []
    progress.begin("Encoding the test rows")
    truth, values = scorer.truth(test), _values(whole, test, notices)
    if is_given:
        EmptyColumns(whole.predictor.contents).check(values)
    for fold in each_fold:
        own = test.take(fold.is_test)
        # A fold's notices would repeat those of all rows, with other counts.
        cells = (
            values
            if fold.training is whole
            else _values(fold.training, own, Notices(is_logged=False))
        )
        with progress.part(fold.name):
            tested.append(_test(fold, own, cells, truth[fold.is_test], scorer, notices))
    order = np.argsort(np.concatenate([each.rows for each in tested]))
    first, *others = (each.answers for each in tested)
    answers = first.followed_by(*others).take(order)
    mistakes = {row: case for each in tested for row, case in each.mistakes.items()}
    each_model = zip(*(each.contenders for each in tested), strict=False)  # those of every fold
    return Evidence(
        training=whole,
        rows=test,
        values=values,
        answers=answers,
        contenders=[_pooled(each, order) for each in each_model],
        mistakes=[mistakes[row] for row in answers.worst_rows()[: cases.MAX_CASES]],
        seconds=sum(each.seconds for each in tested),
        fold_of=np.repeat(np.arange(len(tested)), [len(each.rows) for each in tested])[order],
        folds=[each.figures for each in tested],
        drift=tested[0].drift if len(tested) == 1 else None,
    )
