"""From labelled rows to a model: encode, tune, reduce, and set the threshold."""

from typing import Any, NamedTuple

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.notices import Notices, quoted
from tonari._utils.splicing import Spliced
from tonari.encoding.pretrained import checkpoints
from tonari.encoding.pretrained.embedder import Embedder
from tonari.encoding.schema import Values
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
from tonari.workflow import advice, features, leaks, reducing, thresholds, tuning
from tonari.workflow.spaces import Space


class Training(NamedTuple):
    """A model, and all the rows behind it, of which a reduction may have dropped some."""

    predictor: Predictor
    rows: Examples
    values: Values
    classes: Array
    class_indices: Array
    tuned: tuning.Tuned
    kept: Array  # the positions of the model's own rows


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
    embedder = None
    if options.embed:
        checkpoint = checkpoints.named_by_user(options.embed)
        embedder = Embedder(checkpoint, options.device, options.jobs, is_cached=True)
    rows, own_test = examples.load(data, label, options, notices, embedder=embedder)
    is_named = label is not None or rows.layout.label is None
    options = targets.settle_task(rows, options, notices, is_named=is_named)
    if options.is_regression:
        rows = targets.as_numbers(rows, options, notices)
        own_test = own_test and targets.as_numbers(own_test, options, notices, rows.layout)
    return rows, own_test, options


def fit(rows: Examples, options: Options, notices: Notices, *, wants_trial: bool) -> Training:
    schema, layout, dropped = features.choose_columns(rows, options, notices)
    rows = examples.with_text(rows, schema, notices)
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

    encoder, values = features.fit_encoder(rows, schema, layout, options, notices)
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
    encoder = tuned.space.encoder
    if options.reduce and schema.documents:
        encoder = encoder.with_words_of(values.take(np.delete(np.arange(len(rows)), kept)), -1)
    contents = Contents(
        layout,
        encoder,
        settled,
        Spliced.of(StoredRows(values, rows.ids, rows.tags).take(some)),
        *classes.encode(rows.labels[some]),
        rows.id_column,
        examples.last_number(rows.rows_read, rows.ids),
        history,
        *_conformal(tuned),
    )
    predictor = Predictor(contents, tuned.features[some])
    return Training(predictor, rows, values, names, class_indices, tuned, kept)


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
    model, groups = Model(training.predictor), training.rows.groups
    if isinstance(trial := training.tuned.trial, Trial):
        groups = None if groups is None else groups[trial.rows]
        least, _ = accuracy_interval(trial.truth == trial.choices, groups, trial.truth)
        trained = training.classes, training.class_indices
        found = advice.on_answers(trial.truth, trial.choices, *trained, chosen, least)
        model.warnings.extend(found)
    model.notices.extend(notices)
    return model
