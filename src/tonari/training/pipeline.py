"""The steps of training, in order: read, encode, tune, reduce, and set the threshold."""

import dataclasses
import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tonari._utils import progress
from tonari._utils.arrays import Array
from tonari._utils.notices import Notices
from tonari._utils.spliced_rows import Spliced
from tonari.data.examples import Examples
from tonari.data.label_text import texts_of
from tonari.data.rows import Layout
from tonari.encoding.columns.column_encoder import Batch
from tonari.encoding.schema import Schema, Values
from tonari.model import example_reader
from tonari.model.calibrator import Calibrator
from tonari.model.contents import Contents, History
from tonari.model.predictor import Predictor
from tonari.model.stored_rows import StoredRows
from tonari.options.definitions import Options
from tonari.selection.split_plan import split_plan
from tonari.targets import TARGETS, choose_target
from tonari.targets.row_weights import RowWeights
from tonari.targets.target import Target
from tonari.training import features, thresholds
from tonari.training.kept_rows import kept_rows
from tonari.training.repeated_rows import repeated_share, tuning_groups
from tonari.training.spaces import TrainingSpace
from tonari.training.time_order import with_times
from tonari.training.tuned_space import Tuned, tune
from tonari.voting.rule import Rule

MAX_UNJUDGED = 0.5  # of the rows; past this, tuning has too little to go by


@dataclass(frozen=True, eq=False, kw_only=True)
class Training:
    """A model, and all the rows behind it, of which a reduction may have dropped some."""

    predictor: Predictor
    rows: Examples
    values: Values
    tuned: Tuned
    kept: Array  # the positions of the model's own rows

    @property
    def target(self) -> Target:
        return self.tuned.space.target


class Columns(NamedTuple):
    """The columns that were chosen, and the rows' values in them."""

    schema: Schema
    layout: Layout
    dropped: dict[str, str]
    batch: Batch


def load_examples(
    data: Any, label: Any, options: Options, notices: Notices
) -> tuple[Examples, Examples | None, Options]:
    """Read labelled rows and any test split of their own, and settle the task."""
    progress.begin("Reading the data")
    embedder = features.embedder_for(options)
    rows, own_test = example_reader.read_examples(data, label, options, notices, embedder=embedder)
    progress.begin("Checking the labels")
    is_named = label is not None or rows.layout.label is None
    plain = functools.partial(features.standardised, whole=rows, options=options)
    kind, options = choose_target(rows, options, notices, is_named=is_named, features_of=plain)
    rows = kind.read(rows, options, notices)
    own_test = own_test and kind.read(own_test, options, notices, rows.layout)
    rows = with_times(rows, options, notices)
    return rows, own_test, options.changed(time=rows.time_column)


def trainable(rows: Examples, options: Options, notices: Notices) -> Examples:
    """The rows that may be trained on. Labels that cannot be predicted are refused."""
    rows = example_reader.in_scope(rows, options, notices)
    TARGETS[options.task].of(rows.labels).check(rows, options, notices)
    return rows


def _with_checked_k(options: Options, rows: int, notices: Notices) -> Options:
    if options.k and options.k > rows:
        raise ValueError(f"-k is {options.k}; use 1 to {rows:,}, the number of training rows.")
    if options.reduce not in ("condense", "both") or options.k == 1:
        return options
    ending = ", not more." if options.k else ", so k is 1."
    notices.say("condensed-k", f"A condensed set is meant for k = 1{ending}")
    return options.changed(k=options.k or 1)


def _final_options(tuned: Tuned, kept: Array, notices: Notices) -> Options:
    options = tuned.options
    if options.k and options.k > len(kept):
        notices.say("smaller-k", f"k is {len(kept)}, not {options.k}, since no more rows are left.")
        options = options.changed(k=len(kept))
    if (
        options.reduce
        and options.positive is None
        and len((target := tuned.space.target).classes) == 2
    ):
        # The rarer class of all rows may be the commoner among those that are kept.
        rarer = int(target.y.mean() <= 0.5)
        options = options.changed(positive=texts_of(target.classes)[rarer])
    if options.reject_rate is None:
        return options
    distance = thresholds.distance_for_rate(tuned, kept, notices)
    return options.changed(reject_distance=distance, reject_rate=None)


def fit(
    rows: Examples, options: Options, notices: Notices, *, wants_trial: bool = False
) -> Training:
    """Train a model. With `wants_trial`, its vote is scored even where nothing is tuned."""
    progress.begin("Choosing the columns")
    schema, layout, dropped = features.choose_columns(rows, options, notices)
    rows = example_reader.with_text(rows, schema, notices)
    columns = Columns(schema, layout, dropped, features.batch_of(rows, schema, options))
    return fit_columns(rows, columns, options, notices, wants_trial=wants_trial)


def fit_columns(
    rows: Examples, columns: Columns, options: Options, notices: Notices, *, wants_trial: bool
) -> Training:
    """As `fit`, once the columns are chosen."""
    target = TARGETS[options.task].of(rows.labels).weighted(RowWeights(rows.weights))
    asked = options.asked()
    target.check_varied(rows)
    target.vote(options, Rule())  # a reject label that is a class is refused before the long work
    options = _with_checked_k(options, len(rows), notices)

    progress.begin("Encoding the rows")
    encoder, values = features.fit_encoder(columns.batch, columns.schema, options, notices)
    if rows.time_column and not options.names_space:  # every new row is later than all of these
        encoder = encoder.without_column(rows.time_column)
    groups = tuning_groups(rows, values, notices)
    is_unjudged = target.unjudged_share(groups) > MAX_UNJUDGED
    if is_unjudged and options.k is None:
        notices.say(
            "nothing-to-tune",
            "Most rows have no other of their class to be judged by, so k is 1.",
        )
        options = options.changed(k=1)
    unscaled = TrainingSpace(
        encoder=encoder,
        cleaned=encoder.cleaned(values, options.jobs),
        target=target,
        plan=split_plan(target.strata(), groups, options.seed, rows.times),
        options=options,
        repeated=repeated_share(groups if rows.groups is None else None, target.y),
    )
    tuned = tune(unscaled, notices, wants_trial=wants_trial or bool(options.coverage))
    if is_unjudged and not options.coverage:  # such a score would be 0, whatever the model is worth
        tuned = dataclasses.replace(tuned, trial=None, distance_trial=None)
    kept, trial, encoder = kept_rows(tuned, notices), tuned.trial, tuned.space.encoder
    progress.begin("Finishing the model")
    some = kept if options.reduce else slice(None)
    if options.reduce and (documents := encoder.documents):
        fewer = documents.without_rows(values.take(np.delete(np.arange(len(rows)), kept)))
        encoder = encoder.with_each(lambda each: fewer if each is documents else each)
    validation, calibration = None, None
    if trial:
        validation = {
            "scoring": options.scoring,
            "score": abs(trial.score),
            "rows": len(trial.rows),
        }
    if trial and not options.reduce:  # the trial says nothing of a reduced model's vote
        calibration = unscaled.tuner().calibration(trial, tuned.features)
    calibrator = Calibrator(calibration=calibration)
    if calibration and (rows.tags or options.coverage):
        calibrator = calibrator.with_folds(tuned.space.folds, len(rows))
    hashes = rows.group_hashes()
    contents = Contents(
        layout=columns.layout,
        encoder=encoder,
        options=_final_options(tuned, kept, notices),
        rows=Spliced.of(StoredRows(values, rows.ids, rows.tags).take(some)),
        target=target.take(some).compacted(Notices(is_logged=False)),
        id_column=rows.id_column,
        rows_read=example_reader.last_number(rows.rows_read, rows.ids),
        history=History(
            dropped_columns=columns.dropped,
            reduce=options.reduce,
            validation=validation,
            distance_trial=tuned.distance_trial,
            held_out_distance=thresholds.held_out_distance(tuned, kept),
            warnings=[],
        ),
        asked=asked,
        calibrator=calibrator,
        groups=None if hashes is None else hashes[some],
        access=rows.access,
    )
    predictor = Predictor(contents, tuned.features[some])
    predictor.asked_coverage()
    return Training(predictor=predictor, rows=rows, values=values, tuned=tuned, kept=kept)
