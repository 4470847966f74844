"""`tonari.train` and `tonari.evaluate`."""

import os
from collections.abc import Mapping
from typing import Any

from tonari._utils.notices import Notices
from tonari.api.model import Model, predictor_of
from tonari.api.result import Evaluation
from tonari.audit import doubts
from tonari.evaluation import folds, saved_model
from tonari.evaluation.evidence import gather
from tonari.model.example_reader import ROW_OPTIONS
from tonari.model.predictor import Predictor
from tonari.options.definitions import FOR_TRAINING, TESTING, parse_options
from tonari.options.keywords import for_python
from tonari.training.pipeline import Training, fit, load_examples, trainable
from tonari.training.retraining import fit_again


@for_python
def train(data: Any, label: Any = None, **options: Any) -> Model:
    """Choose the distance and the vote by cross-validation, and fit on all rows.

    Parameters
    ----------
    data : DataFrame, path, array, sparse matrix, or the pair (X, y)
    label : a column's name, or the labels themselves
        By default, a table's last column. Named labels that look continuous are regressed.
    **options
        The flags of `tonari train`, with "_" for "-": `k=5`, `drop=["name"]`, `reject_rate=0.05`.

    Returns
    -------
    Model

    Examples
    --------
    >>> import tonari
    >>> tonari.train("digits", k=3)
    <Model: k = 3, 1,797 rows, 10 classes>
    """
    chosen, notices = parse_options(options, *FOR_TRAINING), Notices()
    rows, own_test, chosen = load_examples(data, label, chosen, notices)
    if own_test:
        text = f"Did not train on the {len(own_test):,} test rows that come with the data."
        notices.say("unused-test-rows", text)
    rows = trainable(rows, chosen, notices)
    return Model(_with_warnings(fit(rows, chosen, notices, wants_trial=True), notices), notices)


def retrained(predictor: Predictor, given: Mapping[str, Any], notices: Notices) -> Predictor:
    """Train anew from a model's own rows, with these options in place of its first ones."""
    return _with_warnings(fit_again(predictor.contents, given, notices), notices)


def _with_warnings(training: Training, notices: Notices) -> Predictor:
    warnings = [*doubts.of_rows(training, notices), *doubts.of_tuning(training)]
    training.predictor.contents.history.warnings.extend(warnings)
    return training.predictor


@for_python
def evaluate(
    data: Any,
    label: Any = None,
    *,
    test: Any = None,
    model: Model | str | os.PathLike[str] | None = None,
    **options: Any,
) -> Evaluation:
    """Hold out test rows, train on the rest as `train` does, and say how far to trust the model.

    Parameters
    ----------
    data, label
        As for `tonari.train`.
    test : DataFrame, path, or the pair (X, y), optional
        By default, the data's own test split, or else a stratified quarter of its rows.
    model : Model or path, optional
        Train nothing, and score this model on all of `data`.
    **options
        The flags of `tonari evaluate`, with "_" for "-": `group="patient"`, `seed=1`.
        With `cv=5`, all of training is repeated for each of 5 folds, and every row is tested once.

    Returns
    -------
    Evaluation
        With `accuracy`, `accuracy_interval`, `model` and each other key of `--json`. For numbers,
        `rmse`, `mae` and `r2` take the place of the accuracy.

    Examples
    --------
    >>> import tonari
    >>> result = tonari.evaluate("digits", k=3)
    >>> result.accuracy > 0.97 > result.baseline
    True
    """
    chosen, notices = parse_options(options, *FOR_TRAINING, TESTING), Notices()
    if model is not None:
        if test is not None:
            raise ValueError("With --model, all of the data is tested, so it takes no --test.")
        training = saved_model.training_of(predictor_of(model), chosen, options)
        own = [name for name in ROW_OPTIONS if options.get(name) is not None]
        evidence = gather(folds.tested_on(data, label, training, notices, own), notices)
        return Evaluation(Model(training.predictor), evidence, notices)
    for name, given in (("--test", test), ("--test-size", options.get("test_size"))):
        if chosen.cv and given is not None:
            raise ValueError(f"--cv tests every row, so it takes no {name}. Give only one of them.")
    rows, own_test, chosen = load_examples(data, label, chosen, notices)
    if chosen.cv and own_test:
        text = f"--cv leaves out the {len(own_test):,} test rows that come with the data."
        notices.say("unused-test-rows", text)
    evidence = gather(folds.plan_folds(rows, own_test, test, chosen, notices), notices)
    model = Model(evidence.training.predictor)
    model.warnings.extend(doubts.of_rows(evidence.training, notices))
    return Evaluation(model, evidence, notices, (rows, chosen))
