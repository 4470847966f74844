"""Presents a saved model as the result of training, so that it is evaluated as any other is."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tonari._utils import progress
from tonari._utils.option_fields import flag
from tonari.data.examples import Examples
from tonari.data.options import READING
from tonari.model.contents import WEIGHT_ROLE
from tonari.model.example_reader import ROW_OPTIONS
from tonari.model.predictor import Predictor
from tonari.options.definitions import DECIDING, SEARCHING, Options, names_in
from tonari.selection.split_plan import split_plan
from tonari.training.pipeline import Training
from tonari.training.spaces import TrainingSpace
from tonari.training.tuned_space import Tuned

_OF_NEW_ROWS = (*ROW_OPTIONS, "unknown_label", "compare")


def training_of(predictor: Predictor, chosen: Options, given: Mapping[str, Any]) -> Training:
    """The model under the `given` options, of which `chosen` is the checked form.

    A learned map has seen every row's label, so what holds rows out uses the plain distance.
    """
    given = {name: value for name, value in given.items() if value is not None}
    changes = {name: given[name] for name in names_in(DECIDING, SEARCHING) if name in given}
    if refused := sorted(given.keys() - {*changes, *names_in(READING), *_OF_NEW_ROWS}):
        raise ValueError(
            f"{flag(refused[0])} is for training or splitting, and so not for --model."
        )
    progress.begin("Preparing the model")
    predictor = predictor.with_options(changes)
    contents, count = predictor.contents, len(predictor.contents.rows)
    own = {name: getattr(chosen, name) for name in _OF_NEW_ROWS if name in given}
    usual = {
        "id": contents.id_column,
        "group": contents.group_column,
        "weight": contents.column_with(WEIGHT_ROLE),
    }
    # A model that `evaluate` has just made still has the options of that test.
    options = contents.options.changed(
        **usual | {"compare": None} | own, cv=None, reading=chosen.reading
    )
    groups = None if contents.groups is None else np.unique(contents.groups, return_inverse=True)[1]
    plain = TrainingSpace(
        encoder=contents.encoder,
        cleaned=contents.encoder.cleaned(contents.values, options.jobs),
        target=contents.voting_target,
        plan=split_plan(contents.target.strata(), groups, options.seed, contents.times),
        options=options,
    ).unlearned(np.arange(count))
    rows = Examples(
        labels=contents.target.labels,
        ids=contents.ids,
        layout=contents.layout,
        id_column=contents.id_column,
        access=contents.access,
    )
    tuned = Tuned(
        space=plain,
        features=plain.features(),
        options=options,
        trial=None,
        plain=plain,
        is_asked=plain.tuning_queries(),
        distance_trial=contents.history.distance_trial,
    )
    return Training(
        predictor=predictor, rows=rows, values=contents.values, tuned=tuned, kept=np.arange(count)
    )


def is_saved(training: Training) -> bool:
    return training.rows.features is None


def lacks_reduced_rows(training: Training) -> bool:
    """Whether the training rows are only those that a saved model's reduction picked."""
    return is_saved(training) and bool(training.predictor.contents.history.reduce)
