"""Adds, removes and relabels training rows. Each change makes a new predictor from an old one.

They share the rows and the index, so the cost follows the change. Only the labels, a few bytes a
row, are copied whole. A removal is the exception, wherever the encoder has fitted anything.
"""

import dataclasses
import functools
import itertools
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari._utils.checks import check_true_distance
from tonari._utils.notices import Notices, Remarks, counted, listed, quoted
from tonari._utils.number_text import amount
from tonari._utils.workers import spans
from tonari.data import label_text
from tonari.data.cells import as_text
from tonari.data.examples import Examples
from tonari.data.options import READING, ReadOptions
from tonari.encoding.pretrained.cache import VectorCache
from tonari.model import example_reader, removal, row_ids
from tonari.model.calibrator import can_measure
from tonari.model.contents import WEIGHT_ROLE, Contents
from tonari.model.empty_columns import EmptyColumns
from tonari.model.intake import Intake
from tonari.model.predictor import Predictor
from tonari.model.stored_rows import NO_ROWS, StoredRows, find
from tonari.options.cost_matrix import REJECT
from tonari.options.definitions import Options, given_options
from tonari.search import spliced
from tonari.search.searcher import Searcher
from tonari.targets.classes.costs import CostMatrix
from tonari.targets.row_weights import RowWeights
from tonari.targets.target import Target

ROWS_AT_ONCE = 4096


def _changed(
    old: Contents, contents: Contents, count: int, searcher: Searcher | None, notices: Notices
) -> Predictor:
    """The predictor of `contents`, in which `count` rows differ from the `old`."""
    has_new_class = len(contents.target.classes) > len(old.target.classes)  # no score is of it
    calibrator = contents.calibrator.after_change(
        len(old.rows) if has_new_class else count, len(old.rows)
    )
    history = dataclasses.replace(
        contents.history, validation=None, warnings=[*contents.history.warnings]
    )
    contents = contents.changed(history=history, calibrator=calibrator)
    contents = _with_usable_costs(old, contents, notices)
    predictor = Predictor(contents, searcher=searcher)
    try:
        if coverage := predictor.asked_coverage():
            contents = contents.changed(
                calibrator=calibrator.replaced(calibration=coverage.calibration)
            )
    except ValueError as error:
        notices.say("stale-coverage", f"The model no longer gives a coverage. {error}")
        contents = contents.changed(options=contents.options.changed(coverage=None))
    return predictor if contents is predictor.contents else Predictor(contents, searcher=searcher)


def _with_usable_costs(old: Contents, contents: Contents, notices: Notices) -> Contents:
    """A new class has no costs. As an answer that is always free, it would take every row."""
    costs, classes = contents.options.costs or (), contents.target.classes
    if all(cost.predicted == REJECT for cost in costs):
        return contents
    if not (
        new := set(label_text.texts_of(classes)) - set(label_text.texts_of(old.target.classes))
    ):
        return contents
    text = f"The model's --costs say nothing of {listed(sorted(new))}"
    if CostMatrix(costs, classes).constant_answer() in new:
        text += ", which would always be the cheapest answer. So they are dropped."
        contents = contents.changed(options=contents.options.changed(costs=None))
    else:
        text += ", whose cells are 0."
    notices.say("idle-costs", f"{text} Give predict the --costs of all classes.")
    return contents


def _appended(old: Contents, labels: Array, notices: Notices) -> Target:
    target = old.target.appended(labels, notices)
    if len(target.classes) > len(old.target.classes) and old.encoder.learned is not None:
        notices.say(
            "stale-distance", "The learned distance stays, and has not seen the new classes."
        )
    return target


def _joined_weights(old: Contents, new: Examples, notices: Notices) -> RowWeights:
    if (own := old.target.weights.given) is None and new.weights is None:
        return RowWeights()
    own, added = np.ones(len(old.rows)) if own is None else own, new.weights
    if added is None:
        added = np.full(len(new), usual := np.median(own))
        notices.say(
            "row-weights", f"The new rows have no weights, and get the median, {amount(usual)}."
        )
    return RowWeights(np.append(own, added))


def _with_target(old: Contents, target: Target, notices: Notices) -> Contents:
    """The contents with new labels, and no mention of a class that has lost all its rows."""
    target, options = target.compacted(notices), old.options
    if target.classes is old.target.classes:
        return old.changed(target=target)
    if not np.array_equal(target.classes, old.target.classes):
        options = options.changed(curve=None)
    gone = set(label_text.texts_of(old.target.classes)) - set(label_text.texts_of(target.classes))
    if isinstance(weights := options.class_weight, dict):
        options = options.changed(class_weight={c: weights[c] for c in weights if c not in gone})
    options = options.changed(
        costs=tuple(cost for cost in options.costs or () if not gone & set(cost[:2])) or None,
        positive=None if as_text(options.positive) in gone else options.positive,
    )
    warnings = [w for w in old.history.warnings if not any(quoted(c) in w for c in gone)]
    history = dataclasses.replace(old.history, warnings=warnings)
    return old.changed(target=target, options=options, history=history)


def read_rows(
    old: Contents, data: Any, label: Any, given: Mapping[str, Any], notices: Notices
) -> Examples:
    """Labelled rows for a model. `given` may hold `id`, `tag`, `weight` and options of files."""
    reading, names = dict(given), old.tag_names
    id, tag, weight = (reading.pop(name, None) for name in ("id", "tag", "weight"))
    if tag is not None and not (isinstance(tag, Mapping) and set(tag) == set(names)):
        wanted = f"a dict with values for {listed(names)}" if names else "None"
        raise ValueError(f"tag must be {wanted}, to match the model's tags.")
    tags: Any = names if tag is None else {name: tag[name] for name in names}
    options = Options(
        reading=ReadOptions(**given_options(reading, READING)),
        id=old.id_column if id is None else id,
        tag=tags,
        weight=weight,
    )
    embedder = Intake(old, is_cached=True).embedder
    read = functools.partial(
        example_reader.read_examples,
        data,
        label,
        notices=notices,
        like=old.layout,
        embedder=embedder,
    )
    own = {"group": old.group_column}
    own |= {"weight": old.column_with(WEIGHT_ROLE)} if weight is None else {}
    new, _ = read(options.changed(**own), optional=own.values())
    new = example_reader.with_text(new, old.encoder.schema, notices)
    new = old.target.read(new, options, notices, old.layout)
    new = example_reader.in_scope(new, old.options, notices)
    if options.id is None and new.ids.dtype.kind == "i":
        return dataclasses.replace(new, ids=new.ids + old.rows_read)
    is_folder = options.id is None and isinstance(data, str | os.PathLike)
    return dataclasses.replace(new, folder=data if is_folder else None)


def with_rows(predictor: Predictor, new: Examples, notices: Notices) -> Predictor:
    """Add rows that `read_rows` gave."""
    old = predictor.contents
    if old.history.reduce:
        notices.say(
            "unreduced-rows", "The model was reduced, and the new rows are all kept beside the old."
        )
    rows, ids = row_ids.with_ids_like(old.rows, new.ids)
    values, remarks = old.encoder.schema.values(new.features), Remarks()
    EmptyColumns(old).check(values)
    old = old.changed(encoder=old.encoder.with_each(lambda each: each.with_rows(values)))
    values = Intake(old, is_cached=True).completed(values, new.ids, remarks)
    notices.add(*remarks.values())
    added = StoredRows(values, ids, dict(zip(old.tag_names, new.tags.values(), strict=True)))
    old = old.changed(rows=rows)
    added = row_ids.with_unused_ids(old, added, new.folder, notices)
    groups = old.groups
    if groups is not None:
        own = new.group_hashes()  # with none, each row is a group of its own
        groups = np.append(groups, old.rows_read + np.arange(len(new)) if own is None else own)
    contents = old.changed(
        rows=rows.followed_by(added),
        groups=groups,
        calibrator=old.calibrator.with_rows(len(new), groups),
        target=_appended(old, new.labels, notices).weighted(_joined_weights(old, new, notices)),
        rows_read=example_reader.last_number(old.rows_read + new.rows_read, ids),
        access=old.access & new.access,
    )
    searcher = spliced.with_rows(predictor.reference_set().searcher, predictor.encode(values))
    return _changed(old, contents, len(new), searcher, notices)


def with_corrections(predictor: Predictor, new: Examples, notices: Notices) -> Predictor:
    """Add rows as corrections. One that the model has already, under its ID, becomes one."""
    old, found = predictor.contents, find(predictor.contents.rows, new.ids)
    check_true_distance(old.options.metric, "A correction")
    values = old.encoder.schema.values(new.features)
    is_own = np.array(
        [row_ids.is_same_row(old, own, values.take([at])) for at, own in enumerate(found)]
    )
    rows = len(old.rows) - 1 + (~is_own).cumsum()
    rows[is_own] = [own[0] for own in itertools.compress(found, is_own)]
    if not is_own.all():
        predictor = with_rows(predictor, new.take(~is_own), notices)
    predictor = with_labels(predictor, new.ids[is_own], new.labels[is_own], notices)
    contents = predictor.contents.changed(
        corrections=pd.unique(np.append(rows[::-1], old.corrections)),
        access=old.access & new.access,
    )
    predictor = Predictor(contents, searcher=predictor.reference_set().searcher)
    if len(failed := answered_otherwise(predictor, rows)):
        raise ValueError(
            f"Data row {np.asarray(new.row_numbers)[failed[0]]} cannot be a correction: it is "
            "blank, or a later one has another label and nothing that tells the two apart."
        )
    return predictor


def answered_otherwise(predictor: Predictor, rows: Array) -> Array:
    """The places in `rows` of those that the model does not answer with their own label."""
    found, contents = [NO_ROWS], predictor.contents
    for span in spans(len(rows), ROWS_AT_ONCE):
        own = contents.target.take(rows[span]).labels
        answers = predictor.decide(contents.rows.take(rows[span]).values).label
        is_same = (
            np.isclose(answers, own, 1e-12, 0) if answers.dtype.kind == "f" else answers == own
        )
        found.append(span.start + np.flatnonzero(~is_same))
    return np.concatenate(found)


def remark_on_answers(predictor: Predictor, rows: Array, notices: Notices) -> None:
    """Say how many of these added or relabelled rows the model does not yet follow."""
    if len(others := rows[answered_otherwise(predictor, rows)]):
        notices.say(
            "answered-otherwise",
            f"Of {counted(len(rows), 'added or relabelled row')}, the vote still answers "
            f"{len(others):,} otherwise: {listed(predictor.contents.ids[others], 5)}. A row that "
            "must get its label belongs in --correct.",
        )


def without_rows(predictor: Predictor, ids: Any, notices: Notices) -> Predictor:
    """Remove the rows of these IDs, and all that names them."""
    old = predictor.contents
    rows = np.unique(
        np.concatenate([NO_ROWS, *row_ids.rows_of(old, row_ids.as_column(ids, "ids"))])
    )
    if not len(rows):
        return predictor
    if (left := len(old.rows) - len(rows)) < predictor.k:
        raise ValueError(
            f"That would leave {left:,} of the {len(old.rows):,} rows, and k is {predictor.k}. "
            "Remove fewer, or give --update both --remove and --retrain."
        )
    if checkpoint := old.encoder.checkpoint:
        documents = set(np.ravel(old.rows.take(rows).values.documents)) - {None}  # type: ignore[arg-type]
        VectorCache(is_on=True).forget(checkpoint.fingerprint, documents)
    target = old.target.take(np.delete(np.arange(len(old.rows)), rows))
    corrections = old.corrections[~np.isin(old.corrections, rows)]
    corrections = corrections - rows.searchsorted(corrections)
    groups, fold_of = (
        None if each is None else np.delete(each, rows)
        for each in (old.groups, old.calibrator.fold_of)
    )
    contents = old.changed(
        rows=old.rows.without(rows),
        corrections=corrections,
        groups=groups,
        calibrator=old.calibrator.replaced(fold_of=fold_of),
    )
    contents, searcher = removal.refitted(_with_target(contents, target, notices)), None
    if can_measure(contents):  # the removed rows' own scores go too
        contents = contents.changed(calibrator=contents.calibrator.replaced(calibration=None))
    if contents.encoder is old.encoder:
        searcher = spliced.without_rows(predictor.reference_set().searcher, rows)
    return _changed(old, contents, len(rows), searcher, notices)


def _checked_labels(old: Contents, ids: Array, labels: Array) -> Array:
    if len(labels) != len(ids):
        raise ValueError(f"There are {len(ids):,} IDs and {len(labels):,} labels; give one each.")
    if (is_missing := label_text.is_missing(labels)).any():
        raise ValueError(f"The new label of row {quoted(ids[is_missing.argmax()])} is empty.")
    given = Examples(labels=label_text.plain(labels), ids=ids, layout=old.layout)
    given = old.target.read(given, old.options, Notices(is_logged=False), old.layout)
    if len(given) < len(ids):
        raise ValueError(f"The new label of row {listed(set(ids) - set(given.ids))} is no number.")
    if given.has_label(unknown := old.options.unknown_label).any():
        raise ValueError(
            f"{quoted(unknown)} is the --unknown-label, which is never trained on. Remove row "
            f"{listed(ids[given.has_label(unknown)])} instead."
        )
    return given.labels


def with_labels(predictor: Predictor, ids: Any, labels: Any, notices: Notices) -> Predictor:
    """Give the rows of each ID a new label. One label alone is for all of them."""
    old, ids = predictor.contents, row_ids.as_column(ids, "ids")
    labels = row_ids.as_column(
        labels if pd.api.types.is_list_like(labels) else [labels] * len(ids), "labels"
    )
    if not len(ids) + len(labels):
        return predictor
    found = row_ids.rows_of(old, ids)
    both, count = _appended(old, _checked_labels(old, ids, labels), notices), len(old.rows)
    rows, owners = np.concatenate(found), np.arange(len(ids)).repeat(list(map(len, found)))
    sources = np.arange(count)  # of each row's label, among the old labels and then the new
    sources[rows] = count + owners
    if len(clashing := owners[both.y[sources[rows]] != both.y[count + owners]]):
        raise ValueError(f"Row {quoted(ids[clashing[0]])} is given two different labels.")
    contents = _with_target(old, both.take(sources).weighted(old.target.weights), notices)
    return _changed(old, contents, len(rows), predictor.reference_set().searcher, notices)
