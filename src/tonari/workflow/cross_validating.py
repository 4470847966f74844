"""`--cv`: trains once for each fold, so that every row is tested once."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import rankdata

from tonari._utils.arrays import Array
from tonari._utils.notices import Notices, quoted
from tonari.model import classes
from tonari.model.examples import Examples
from tonari.model.options import Options
from tonari.workflow import splitting
from tonari.workflow.evidence import Contender, Evidence, Mistake
from tonari.workflow.report import cases
from tonari.workflow.testing import Answers, run_test, values_to_test
from tonari.workflow.training import Training, fit


class _Fold(NamedTuple):
    """What is kept of a fold. Its model is not, since each holds a copy of the rows."""

    answers: Answers
    seconds: float
    contenders: list[Contender]
    facts: dict[str, Any]
    mistakes: list[Mistake]


class Unsaid(Notices):
    """A fold's notices, which would repeat those of all rows with other counts."""

    def add(self, *messages: str) -> None:
        pass


def assign_folds(rows: Examples, is_known: Array, options: Options) -> Array:
    """Return each row's fold. Rows that are out of scope go with their group, or else in turn."""
    count, known = options.cv or 0, rows.take(is_known)
    names, class_indices = classes.encode(known.labels)
    fold_of = np.arange(len(rows)) % count
    fold_of[is_known] = splitting.folds(class_indices, known.groups, count, options.seed)
    if rows.groups is not None:
        groups = classes.encode(classes.plain(rows.groups))[1]
        of_group = np.arange(groups.max() + 1) % count
        of_group[groups[is_known]] = fold_of[is_known]
        fold_of = of_group[groups]
    for fold in range(count):
        others = class_indices[fold_of[is_known] != fold]
        if (others == others[0]).all():
            raise ValueError(
                f"--cv would leave a fold with only {quoted(names[others[0]])} to train on. Two "
                f"classes need at least 2 {'rows' if rows.groups is None else 'groups'} each."
            )
    return fold_of


def _run_fold(
    train: Examples, test: Examples, names: Array, truth: Array, options: Options, notices: Notices
) -> _Fold:
    training = fit(train, options, Unsaid(), wants_trial=False)
    tested, contenders = run_test(training, test, names, truth, Unsaid()), []
    if options.compare:
        from tonari.workflow import comparing

        contenders = comparing.contenders(tested, names, notices)
    answers, is_known = tested.answers, truth >= 0
    # Each fold's model has its own space, so only the ranks of distances can be pooled.
    ranks = rankdata(answers.nearest, "max", nan_policy="omit") / len(test)
    mistakes = [
        Mistake((-answers.confidence[row], ranks[row]), case)
        for row, case in zip(answers.wrong_rows(), cases.mistakes(tested), strict=False)
    ]
    facts = {
        "n_train": len(train),
        "n_test": int(is_known.sum()),
        "accuracy": float(np.mean((answers.choices() == truth)[is_known])),
        "k": training.tuned.options.k,
        "distance": "learned" if training.tuned.space.folds else "plain",
    }
    seconds = tested.index_seconds + tested.predict_seconds
    return _Fold(answers._replace(nearest=ranks), seconds, contenders, facts, mistakes)


def _pooled(each_fold: Sequence[Contender], order: Array) -> Contender:
    return Contender(
        each_fold[0].name,
        round(np.mean([fold.n_train for fold in each_fold])),
        np.concatenate([fold.is_right for fold in each_fold])[order],
        float(np.mean([fold.seconds_per_prediction for fold in each_fold])),
    )


def in_row_order(fold_of: Array) -> Array:
    """The positions that put the folds' joined results back in the order of the rows."""
    return np.argsort(np.argsort(fold_of, kind="stable"))


def cross_validate(
    whole: Training,
    rows: Examples,
    truth: Array,
    fold_of: Array,
    options: Options,
    notices: Notices,
) -> Evidence:
    """Repeat all of training without each fold, and test on it. `whole` is that of all rows."""
    folds, is_known = [], truth >= 0
    for fold in range(options.cv or 0):
        is_test = fold_of == fold
        train = dataclasses.replace(rows.take(is_known & ~is_test), whole=whole.rows.features)
        test = rows.take(is_test)
        try:
            folds.append(_run_fold(train, test, whole.classes, truth[is_test], options, notices))
        except ValueError as error:
            raise ValueError(f"In fold {fold + 1} of --cv: {error}") from error
    # A model that some fold left out is left out of all.
    each_model = zip(*(fold.contenders for fold in folds), strict=False)
    return Evidence(
        whole,
        rows,
        values_to_test(whole, rows, Unsaid()),
        Answers.joined([fold.answers for fold in folds]).take(in_row_order(fold_of)),
        sum(fold.seconds for fold in folds),
        [_pooled(each, in_row_order(fold_of[is_known])) for each in each_model],
        fold_of=fold_of,
        folds=tuple(fold.facts for fold in folds),
        mistakes=tuple(each for fold in folds for each in fold.mistakes),
    )
