"""Trains on some rows, and reports on the others."""

import dataclasses
import math
import time
from typing import Any

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari._utils.notices import Notices, counted, listed, quoted
from tonari.evaluation import bayes_bounds
from tonari.model import classes, examples
from tonari.model.deciding import new_voters
from tonari.model.examples import Examples
from tonari.model.model import Model
from tonari.model.options import (
    FOR_TRAINING,
    TESTING,
    Options,
    parse_options,
)
from tonari.search.searcher import Searcher
from tonari.selection.scores import OF_CHOICES, log_loss, of_choices, of_probabilities
from tonari.voting.tally import REJECTED
from tonari.workflow import advice, leaks, reliability, scores, splitting
from tonari.workflow.evaluation import Evaluation
from tonari.workflow.evidence import Evidence
from tonari.workflow.training import Training, fit

MAX_MATRIX_CLASSES = 1000
LISTED_CONFUSIONS = 20
BAYES_WORK_SHARE = 0.5  # of that of tuning
FEW_GROUPS = 5
# The keys that an evaluation takes from `Model.describe`.
OF_THE_MODEL = (
    *("k", "weights", "temperature", "prior", "tied_neighbors", "distance", "distance_trial"),
    *("scale", "metric", "algorithm", "reject_distance", "reject_confidence"),
    *("label", "columns", "column_importance", "dropped_columns"),
)


def _training_and_test(
    data: Any, label: Any, test: Any, options: Options, notices: Notices
) -> tuple[Examples, Examples | None]:
    """Read and split the rows. A separate `test` is read later, once the columns are chosen."""
    rows, own_test = examples.load(data, label, options, notices)
    known = examples.in_scope(rows, options, notices)
    examples.check_labels(known, options, notices)
    if test is not None or own_test:
        return known, own_test if test is None else None
    class_indices = classes.encode(known.labels)[1]
    is_test = np.ones(len(rows), bool)  # rows that are out of scope are all test rows
    is_known = is_test.copy() if known is rows else ~rows.has_label(options.unknown_label)
    is_test[is_known] = splitting.hold_out(
        class_indices, known.groups, options.test_size, options.seed
    )
    return dataclasses.replace(rows.take(~is_test), whole=known.features), rows.take(is_test)


def _bayes(training: Training) -> bayes_bounds.BayesBounds:
    features, groups = training.tuned.plain_features(), training.rows.groups
    options = training.tuned.options
    searcher = (
        Searcher(features, **options.searching())
        if options.reduce or training.tuned.space.folds
        else training.predictor.reference_set().searcher
    )
    folds = splitting.fold_count(groups)
    rows = bayes_bounds.shuffled(searcher, training.class_indices, groups, folds)
    tested = splitting.query_count(len(training.rows), int(features.size / BAYES_WORK_SHARE) + 1)
    return bayes_bounds.bracket(*rows, scores.CONFIDENCE, tested)


def _per_class(names: list[Any], truth: Array, choices: Array) -> list[dict[str, Any]]:
    counts = (
        *scores.class_counts(truth, choices, len(names)),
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


def _confusions(names: list[Any], truth: Array, choices: Array) -> dict[str, Any]:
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


def _test_truth(training: Training, test: Examples, options: Options) -> tuple[Array, Array]:
    """Each test row's class index, and whether it ought to be rejected."""
    truth = classes.indices_among(training.classes, test.labels)
    is_unknown = np.zeros(len(test), bool)
    if options.unknown_label is not None:
        is_unknown = test.has_label(options.unknown_label)
        if not is_unknown.any():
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
    return truth, is_unknown


def _warnings(evidence: Evidence, winners: Array, options: Options) -> list[str]:
    training, test, is_known = evidence.training, evidence.test, evidence.truth >= 0
    nearest, groups = evidence.neighbors[1:3], test.take(is_known).groups
    if options.reduce:
        searcher = Searcher(training.tuned.features, **options.searching())
        nearest = searcher.nearest(searcher.checked_queries(evidence.features), 1)[:2]
    truth, trained = evidence.truth[is_known], (training.classes, training.class_indices)
    found = [
        *training.predictor.contents.history["warnings"],
        *leaks.of_duplicates(training.tuned.features, evidence.features, *nearest),
        *leaks.of_groups(training.rows.groups, groups),
        *advice.on_answers(truth, winners[is_known], *trained, options, groups),
        *advice.on_rejects(truth, evidence.votes.choices()[is_known] == REJECTED, trained[0]),
    ]
    if groups is not None and (count := len(pd.unique(groups))) < FEW_GROUPS:
        found.append(
            f"The test rows come from only {counted(count, 'group')}, so the accuracy is "
            "uncertain. Try other values of --seed, or a larger --test-size."
        )
    if options.unknown_label is not None and not training.predictor.decider.rule.can_reject:
        found.append("No reject rule is on, so no row was rejected. Try --reject-rate 0.05.")
    return found


def _scores(evidence: Evidence, options: Options) -> dict[str, float | None]:
    is_known, training = evidence.truth >= 0, evidence.training
    truth, choices = evidence.truth[is_known], evidence.votes.choices()[is_known]
    factors = new_voters(options, training.classes, training.class_indices).factors
    names = dict.fromkeys(("accuracy", "balanced-accuracy", "macro-f1", options.scoring))
    found = {
        name: of_choices(name, truth, choices, factors) for name in names if name in OF_CHOICES
    }
    found["log-loss"] = log_loss(evidence.true_probabilities()[is_known])
    if options.scoring not in found:
        probabilities = evidence.probabilities()[is_known]
        found[options.scoring] = of_probabilities(options.scoring, truth, probabilities)
    return {name: None if math.isnan(score) else score for name, score in found.items()}


def _assess(training: Training, test: Examples, options: Options, notices: Notices) -> Evaluation:
    predictor, names = training.predictor, training.classes.tolist()
    model = Model(predictor)
    all_truth, is_unknown = _test_truth(training, test, options)
    values = predictor.checked_values(test.features, test.ids)
    notices.add(*predictor.contents.encoder.unseen_categories(values).values())
    features = predictor.encode(values)
    start = time.perf_counter()
    predictor.reference_set()
    fitted = time.perf_counter()
    neighbors = predictor.search(features)
    votes = predictor.decider.vote(neighbors)
    finished = time.perf_counter()

    # A reduced model may have lost a class, and then has other class indices.
    winners = classes.indices_among(training.classes, model.classes)[votes.winners]
    votes = votes._replace(winners=winners)
    is_known, is_rejected = all_truth >= 0, votes.choices() == REJECTED
    truth, choices = all_truth[is_known], votes.choices()[is_known]
    is_right, rejected = truth == choices, int(is_rejected[is_known].sum())
    bounds = _bayes(training)
    evidence = Evidence(training, test, values, features, all_truth, neighbors, votes, bounds)
    commonest, baseline = advice.baseline(truth, training.class_indices)
    comparison = []
    if options.compare:
        from tonari.workflow import comparing

        ours = {
            "model": "k-NN",
            "n_train": len(model.ids),
            "accuracy": float(np.mean(truth == winners[is_known])),
            "seconds_per_prediction": (finished - fitted) / len(test),
        }
        comparison = [ours, *comparing.compare(training, values.take(is_known), truth, notices)]

    coverage = None
    if options.coverage:
        is_covered, sizes = reliability.set_outcomes(evidence, options.coverage)
        coverage = reliability.coverage_of(
            options.coverage, is_covered[is_known], sizes[is_known], truth, names
        )

    described = model.describe()
    return Evaluation(
        accuracy=float(is_right.mean()),
        accuracy_interval=list(scores.accuracy_interval(is_right, test.take(is_known).groups)),
        error=(len(truth) - int(is_right.sum()) - rejected) / len(truth),
        reject_rate=rejected / len(truth),
        baseline=baseline,
        baseline_label=names[commonest],
        scores=_scores(evidence, options),
        calibration=reliability.calibration(votes.confidence[is_known], truth == winners[is_known]),
        coverage=coverage,
        n_train=len(training.rows),
        n_test=len(truth),
        n_correct=int(is_right.sum()),
        n_correct_without_rejecting=int((truth == winners[is_known]).sum()),
        n_rejected=rejected,
        seconds=finished - start,
        classes=names,
        per_class=_per_class(names, truth, choices),
        **_confusions(names, truth, choices),
        unseen_labels=_unseen(test, ~is_known & ~is_unknown, training.classes, notices),
        unknown=_unknown(options, is_unknown, is_known, is_rejected),
        bayes={"lower": bounds.lower, "upper": bounds.upper, "warnings": bounds.warnings},
        comparison=comparison,
        warnings=_warnings(evidence, winners, options),
        notices=list(notices),
        model=model,
        evidence=evidence,
        **{key: described[key] for key in OF_THE_MODEL},
    )


def evaluate(data: Any, label: Any = None, *, test: Any = None, **options: Any) -> Evaluation:
    """Hold out test rows, train on the rest as `train` does, and say how far to trust the model.

    Parameters
    ----------
    data, label
        As for `tonari.train`.
    test : DataFrame, path, or the pair (X, y), optional
        By default, the data's own test split, or else a stratified quarter of its rows.
    **options
        The flags of `tonari evaluate`, with "_" for "-": `group="patient"`, `seed=1`.

    Returns
    -------
    Evaluation
        With `accuracy`, `accuracy_interval`, `model` and each other key of `--json`.

    Examples
    --------
    >>> import tonari
    >>> result = tonari.evaluate("digits", k=3)
    >>> result.accuracy > 0.97 > result.baseline
    True
    """
    chosen, notices = parse_options(options, *FOR_TRAINING, TESTING), Notices()
    rows, held_out = _training_and_test(data, label, test, chosen, notices)
    training = fit(rows, chosen, notices, wants_trial=False)
    if held_out is None:
        like = training.predictor.contents.layout
        held_out, _ = examples.load(test, None, chosen, notices, like=like, is_test=True)
    return _assess(training, held_out, chosen, notices)
