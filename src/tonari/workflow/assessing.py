"""Trains a classifier on some rows, and reports on the others."""

from typing import Any

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari._utils.notices import Notices, counted, listed, quoted
from tonari.evaluation.intervals import accuracy_interval, difference_p_value
from tonari.model import classes, examples
from tonari.model.examples import Examples
from tonari.model.model import Model
from tonari.model.options import Options
from tonari.voting.tally import REJECTED
from tonari.workflow import advice, bayes, reliability, scores, warning_signs
from tonari.workflow.evaluation import OF_THE_MODEL, SIGNIFICANCE, Evaluation
from tonari.workflow.evidence import Contender, Evidence
from tonari.workflow.holding_out import is_in_scope, trained_and_test
from tonari.workflow.testing import run_test
from tonari.workflow.training import Training, fit


def _test_truth(training: Training, test: Examples, options: Options) -> Array:
    """Each test row's class index, which is negative if its label is no class."""
    truth = classes.indices_among(training.classes, test.labels)
    if options.unknown_label is not None and is_in_scope(test, options).all():
        raise ValueError(
            f"No test row has the --unknown-label {quoted(options.unknown_label)}. "
            f"They have {listed(classes.encode(test.labels)[0])}."
        )
    if (truth < 0).all():
        remedy = "Spell them the same way in both."
        raise ValueError(
            f"No test label is a training class. The test labels are "
            f"{listed(classes.encode(test.labels)[0])}; the training labels are "
            f"{listed(training.classes)}. "
            + (remedy if options.group is None else "Is each --group a class of its own?")
        )
    return truth


def _tested_once(
    training: Training, test: Examples, options: Options, notices: Notices
) -> Evidence:
    truth = _test_truth(training, test, options)
    tested, contenders = run_test(training, test, training.classes, truth, notices), []
    if options.compare:
        from tonari.workflow import comparing

        contenders = comparing.contenders(tested, training.classes, notices)
    seconds = tested.index_seconds + tested.predict_seconds
    return Evidence(training, test, tested.values, tested.answers, seconds, contenders, tested)


def _cross_validated(
    rows: Examples, known: Examples, options: Options, notices: Notices
) -> Evidence:
    from tonari.workflow.cross_validating import assign_folds, cross_validate

    fold_of = assign_folds(rows, is_in_scope(rows, options), options)
    whole = fit(known, options, notices, wants_trial=False)
    truth = _test_truth(whole, rows, options)
    return cross_validate(whole, rows, truth, fold_of, options, notices)


def _gather(
    rows: Examples, own_test: Examples | None, test: Any, options: Options, notices: Notices
) -> Evidence:
    """Split the rows, train and test."""
    known = examples.in_scope(rows, options, notices)
    examples.check_labels(known, options, notices)
    if options.cv:
        return _cross_validated(rows, known, options, notices)
    return _tested_once(
        *trained_and_test(rows, known, own_test, test, options, notices), options, notices
    )


def _unseen(test: Examples, is_unseen: Array, names: Array, notices: Notices) -> dict[str, int]:
    counts = pd.Series(classes.texts_of(test.labels[is_unseen])).value_counts().to_dict()
    if counts:
        notices.add(
            f"{counted(int(is_unseen.sum()), 'test row')} with labels that no training row has "
            f"({listed(counts)}) are counted apart. If they ought to be rejected, see "
            f"--unknown-label; the training labels are {listed(names)}."
        )
    return dict(counts)


def _unknown(options: Options, is_unknown: Array, is_known: Array, is_rejected: Array) -> Any:
    if options.unknown_label is None:
        return None
    return {
        "label": options.unknown_label,
        "rows": int(is_unknown.sum()),
        "rejected": int((is_rejected & is_unknown).sum()),
        "false_rejections": int((is_rejected & is_known).sum()),
    }


def _comparison(contenders: list[Contender], groups: Array | None) -> list[dict[str, Any]]:
    """Each model's figures, and whether it differs from the first by more than noise."""
    found: list[dict[str, Any]] = []
    for name, n_train, is_right, seconds in contenders:
        p_value = difference_p_value(is_right, contenders[0].is_right, groups) if found else None
        found.append(
            {
                "model": name,
                "n_train": n_train,
                "accuracy": float(is_right.mean()),
                "seconds_per_prediction": seconds,
                "p_value": p_value,
                "is_significant": None if p_value is None else p_value < SIGNIFICANCE,
            }
        )
    return found


def assess(
    rows: Examples, own_test: Examples | None, given_test: Any, options: Options, notices: Notices
) -> Evaluation:
    evidence = _gather(rows, own_test, given_test, options, notices)
    training, test, answers = evidence.training, evidence.rows, evidence.answers
    names, model = training.classes.tolist(), Model(training.predictor)
    is_known, is_unknown = answers.truth >= 0, ~is_in_scope(test, options)
    known = answers.take(is_known)
    groups = None if test.groups is None else test.groups[is_known]
    truth, choices = known.truth, known.choices()
    is_right, would_be_right = truth == choices, truth == known.winners
    rejected = int(np.sum(choices == REJECTED))
    interval, (least_accuracy, _) = (
        accuracy_interval(outcomes, groups, truth, is_cross_validated=bool(options.cv))
        for outcomes in (is_right, would_be_right)
    )
    errors = {each.name: float(np.mean(~each.is_right)) for each in evidence.contenders}
    bounds = bayes.bounds_of(training, {"k-NN": float(np.mean(~would_be_right))} | errors)
    commonest, baseline = advice.baseline(truth, training.class_indices)
    described = model.describe()
    return Evaluation(
        accuracy=float(is_right.mean()),
        accuracy_interval=list(interval),
        error=(len(truth) - int(is_right.sum()) - rejected) / len(truth),
        reject_rate=rejected / len(truth),
        baseline=baseline,
        baseline_label=names[commonest],
        scores=scores.scores_of(known, options.scoring, training.tuned.space.voters.factors),
        calibration=reliability.calibration(known.confidence, would_be_right),
        coverage=reliability.coverage_of(options.coverage, known, names),
        cv=list(evidence.folds) or None,
        n_train=len(training.rows),
        n_kept=len(training.kept),
        n_test=len(truth),
        n_correct=int(is_right.sum()),
        n_correct_without_rejecting=int(would_be_right.sum()),
        n_rejected=rejected,
        seconds=evidence.seconds,
        classes=names,
        per_class=scores.per_class(names, truth, choices),
        **scores.confusions(names, truth, choices),
        unseen_labels=_unseen(test, ~is_known & ~is_unknown, training.classes, notices),
        unknown=_unknown(options, is_unknown, is_known, answers.choices() == REJECTED),
        bayes={key: getattr(bounds, key) for key in ("lower", "upper", "space", "warnings")},
        comparison=_comparison(evidence.contenders, groups),
        warnings=warning_signs.warnings_of(evidence, groups, least_accuracy, options),
        notices=list(notices),
        model=model,
        evidence=evidence,
        bounds=bounds,
        **{key: described[key] for key in OF_THE_MODEL},
    )
