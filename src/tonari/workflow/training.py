"""From labelled rows to a model: encode, tune, reduce, and set the threshold."""

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.notices import Notices, quoted
from tonari._utils.splicing import Spliced
from tonari.data.names import find_column
from tonari.data.rows import Layout
from tonari.encoding.columns import survey
from tonari.encoding.encoder import Encoder
from tonari.encoding.learning import with_fill
from tonari.encoding.schema import Schema, Values
from tonari.evaluation.intervals import accuracy_interval
from tonari.model import classes, examples, targets
from tonari.model.contents import Contents
from tonari.model.deciding import new_voters
from tonari.model.examples import Examples
from tonari.model.model import Model
from tonari.model.options import FOR_TRAINING, Options, parse_options
from tonari.model.predictor import Predictor
from tonari.model.rows import StoredRows
from tonari.selection.average_tuning import AverageTrial
from tonari.selection.vote_tuning import Trial
from tonari.voting.prediction_sets import conformity_scores, least_spread
from tonari.workflow import advice, leaks, reducing, thresholds, tuning
from tonari.workflow.spaces import Space

MAX_DENSIFIED = 1 << 22  # values. Few sparse rows are made dense, which every option can take.


class Training(NamedTuple):
    """A model, and all the rows behind it, of which a reduction may have dropped some."""

    predictor: Predictor
    rows: Examples
    values: Values
    classes: Array
    class_indices: Array
    tuned: tuning.Tuned


def _as_images(rows: Examples, notices: Notices) -> tuple[int, ...]:
    layout = rows.layout
    width = layout.width or len(layout.kinds)
    side = math.isqrt(width)
    if side < 2 or side * side != width or set(layout.kinds.values()) - {"number"}:
        raise ValueError(
            f"--deskew and --denoise are for images, but these {width:,} columns are not the "
            "pixels of a square. Remove other columns with --drop, or give a folder of images."
        )
    notices.add(f"Read the {width:,} columns as images of {side} × {side} pixels.")
    return side, side


def _encoder(
    rows: Examples, options: Options, notices: Notices
) -> tuple[Encoder, Layout, dict[str, str]]:
    """Choose the columns. Return an encoder of them, the layout it wants, and those dropped."""
    layout, is_cleaned = rows.layout, options.deskew or options.denoise
    if is_cleaned and not layout.image_shape:
        shape, white = _as_images(rows, notices), float(rows.features.max().max())
        layout = dataclasses.replace(layout, image_shape=shape, white=white if white > 0 else 1.0)
    dropped: dict[str, str] = {}
    if layout.kinds:
        names = list(layout.kinds)
        forced = (
            names if is_cleaned else [find_column(names, name, "--use") for name in options.use]
        )
        columns, dropped = survey(rows.features, set(forced), notices, rows.whole)
        schema = Schema(tuple(columns))
        kinds = {column.name: layout.kinds[column.name] for column in columns}
        units = {
            name: unit
            for name, unit in layout.units.items()
            if name in (*kinds, layout.label or "label")
        }
        layout = dataclasses.replace(layout, kinds=kinds, units=units)
        roles: dict[str | None, str] = dict.fromkeys(rows.tags, "a tag")
        roles |= {rows.id_column: "the ID", rows.group_column: "the group"}
        aside = (name for name in layout.columns if name not in names and name != layout.label)
        dropped |= {name: roles.get(name, "named by --drop") for name in aside}
    else:
        is_large = math.prod(rows.features.shape) > MAX_DENSIFIED and not is_cleaned
        is_sparse = is_large and not isinstance(rows.features, np.ndarray)
        schema = Schema(width=layout.width, is_sparse=is_sparse)
    encoder = Encoder(
        schema, image_shape=layout.image_shape, deskew=options.deskew, denoise=options.denoise
    )
    return encoder, layout, dropped


def _conformal(tuned: tuning.Tuned) -> tuple[Array | None, float]:
    """The scores that sets and intervals rest on, and the least spread of the latter."""
    trial = tuned.trial
    if trial is None or tuned.options.reduce:  # the trial says nothing of a reduced model's vote
        return None, 0.0
    if isinstance(trial, AverageTrial):
        errors = trial.means - trial.truth
        least = least_spread(errors, trial.spreads)
        return np.sort(-np.abs(errors) / (trial.spreads + least)), least
    scores = conformity_scores(trial.true_probabilities[:, None], tuned.features[trial.rows])
    return np.sort(scores[:, 0]), 0.0


def load_examples(
    data: Any, label: Any, options: Options, notices: Notices
) -> tuple[Examples, Examples | None, Options]:
    """Read labelled rows and any test split of their own, and settle the task."""
    rows, own_test = examples.load(data, label, options, notices)
    is_named = label is not None or rows.layout.label is None
    options = targets.settle_task(rows, options, notices, is_named=is_named)
    if options.is_regression:
        rows = targets.as_numbers(rows, options, notices)
        own_test = own_test and targets.as_numbers(own_test, options, notices, rows.layout)
    return rows, own_test, options


def fit(rows: Examples, options: Options, notices: Notices, *, wants_trial: bool) -> Training:
    names, class_indices = classes.encode(rows.labels)
    if options.is_regression:
        targets.check_varied(rows)
    elif len(names) < 2:
        raise ValueError(f"All the training rows are {quoted(names[0])}; it takes two classes.")
    else:
        classes.answers(names, options.reject_label)  # a clash is refused before the long work
    if options.k and options.k > len(rows):
        raise ValueError(f"-k is {options.k}; use 1 to {len(rows):,}, the number of training rows.")
    if options.reduce in ("condense", "both") and options.k != 1:
        notices.add(
            "A condensed set is meant for k = 1" + (", not more." if options.k else ", so k is 1.")
        )
        options = options.changed(k=options.k or 1)

    encoder, layout, dropped = _encoder(rows, options, notices)
    values = encoder.schema.values(rows.features)
    encoder.check(values, rows.ids, is_learning=True)
    encoder = with_fill(encoder, values)
    groups = None if rows.groups is None else classes.encode(classes.plain(rows.groups))[1]
    cleaned, voters = (
        encoder.cleaned(values, options.jobs),
        new_voters(options, names, class_indices),
    )
    unscaled = Space(encoder, cleaned, voters, groups, options)
    tuned = tuning.tune(unscaled, notices, wants_trial=wants_trial or bool(options.coverage))
    kept, settled = reducing.kept_rows(tuned, names, notices), tuned.options
    if settled.k and settled.k > len(kept):
        notices.add(f"k is {len(kept)}, not {settled.k}, since no more rows are left.")
        settled = settled.changed(k=len(kept))
    if options.reject_rate is not None:
        distance = thresholds.distance_for_rate(tuned, kept, notices)
        settled = settled.changed(reject_distance=distance, reject_rate=None)

    trial, some = tuned.trial, kept if options.reduce else slice(None)
    history = {
        "dropped_columns": dropped,
        "reduce": options.reduce,
        "validation": trial
        and {"scoring": options.scoring, "score": abs(trial.score), "rows": len(trial.truth)},
        "distance_trial": tuned.distance_trial,
        "warnings": leaks.of_columns(encoder, values, targets.strata(rows.labels, options), groups),
    }
    contents = Contents(
        layout,
        tuned.space.encoder,
        settled,
        Spliced.of(StoredRows(values, rows.ids, rows.tags).take(some)),
        *classes.encode(rows.labels[some]),
        rows.id_column,
        examples.last_number(rows.rows_read, rows.ids),
        history,
        *_conformal(tuned),
    )
    return Training(
        Predictor(contents, tuned.features[some]), rows, values, names, class_indices, tuned
    )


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
        notices.add(f"Did not train on the {len(own_test):,} test rows that come with the data.")
    rows = examples.in_scope(rows, chosen, notices)
    if not chosen.is_regression:
        examples.check_labels(rows, chosen, notices)
    training = fit(rows, chosen, notices, wants_trial=True)
    model = Model(training.predictor)
    if isinstance(trial := training.tuned.trial, Trial):
        groups = None if rows.groups is None else rows.groups[trial.rows]
        least, _ = accuracy_interval(trial.truth == trial.choices, groups, trial.truth)
        trained = training.classes, training.class_indices
        found = advice.on_answers(trial.truth, trial.choices, *trained, chosen, least)
        model.warnings.extend(found)
    model.notices.extend(notices)
    return model
