"""Adds, removes and relabels training rows. Each change makes a new predictor from an old one.

They share the rows and the index, so the cost follows the change. Only the labels, a few bytes a
row, are copied whole.
"""

import dataclasses
import functools
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array, dense
from tonari._utils.notices import Notices, Remarks, listed, quoted
from tonari._utils.spliced_rows import Spliced
from tonari._utils.torch_input import on_host
from tonari.data import label_text
from tonari.data.examples import Examples
from tonari.encoding.schema import Values
from tonari.model import example_reader
from tonari.model.contents import Contents
from tonari.model.intake import Intake
from tonari.model.predictor import Predictor
from tonari.model.stored_rows import NO_ROWS, StoredRows, find
from tonari.options.definitions import Options
from tonari.search import spliced
from tonari.search.searcher import Searcher
from tonari.targets.target import Target

FIRST_BATCH_ROWS = 64  # most of a removed row's categories are found again in so few


def _changed(contents: Contents, searcher: Searcher, notices: Notices) -> Predictor:
    if contents.options.coverage is not None:
        notices.say(
            "stale-coverage",
            "The coverage still rests on the rows of training. If the new rows are unlike "
            "those, or the changes many, train again.",
        )
    history = dataclasses.replace(
        contents.history, validation=None, warnings=[*contents.history.warnings]
    )
    return Predictor(contents.changed(history=history), searcher=searcher)


def _appended(old: Contents, labels: Array, notices: Notices) -> Target:
    target = old.target.appended(labels, notices)
    if len(target.classes) > len(old.target.classes) and old.encoder.learned is not None:
        notices.say(
            "stale-distance", "The learned distance stays, and has not seen the new classes."
        )
    return target


def _with_target(old: Contents, target: Target, notices: Notices) -> Contents:
    """The contents with new labels, and no mention of a class that has lost all its rows."""
    target, options = target.compacted(notices), old.options
    if target.classes is old.target.classes:
        return old.changed(target=target)
    gone = set(label_text.texts_of(old.target.classes)) - set(label_text.texts_of(target.classes))
    if isinstance(weights := options.class_weight, dict):
        options = options.changed(class_weight={c: weights[c] for c in weights if c not in gone})
    warnings = [w for w in old.history.warnings if not any(quoted(c) in w for c in gone)]
    history = dataclasses.replace(old.history, warnings=warnings)
    return old.changed(target=target, options=options, history=history)


def _in_growing_batches(rows: Spliced[StoredRows]) -> Iterator[Values]:
    start, stop = 0, FIRST_BATCH_ROWS
    while start < len(rows):
        yield rows.take(np.arange(start, min(stop, len(rows)))).values
        start, stop = stop, 4 * stop


def _as_column(given: Any, what: str) -> Array:
    given = on_host(given)
    if not isinstance(given, np.ndarray):
        given = list(given) if pd.api.types.is_list_like(given) else [given]
    column = np.asarray(given, None if isinstance(given, np.ndarray) else object)
    if column.ndim != 1:
        raise ValueError(f"{what} has shape {column.shape}; give a flat list.")
    return column


def _rows_of(contents: Contents, ids: Array) -> list[Array]:
    """The rows of each ID. One that is spelt otherwise, as 7 for 007, goes by its value."""
    found = find(contents.rows, ids)
    if lost := [at for at, rows in enumerate(found) if not len(rows)]:
        known, texts = pd.unique(contents.ids), np.array(label_text.texts_of(ids[lost]), object)
        places = label_text.indices_among(known, texts)
        if len(unknown := pd.unique(texts[places < 0])):
            raise ValueError(
                f"The model has no row with the ID {listed(unknown)}, so nothing was changed. "
                f"Its IDs are like {listed(known[:3])}."
            )
        for at, rows in zip(lost, find(contents.rows, known[places]), strict=True):
            found[at] = rows
    return found


def _has_equal_row(old: Contents, new: StoredRows, found: list[Array]) -> bool:
    at = next(at for at, rows in enumerate(found) if len(rows))
    known, added = old.rows.take(found[at][:1]).values, new.take([at]).values
    fields = zip(known[:3], added[:3], strict=True)
    return all(np.array_equal(dense(a), dense(b)) for a, b in fields if a is not None)


def _with_unused_ids(old: Contents, new: StoredRows, source: Any, notices: Notices) -> StoredRows:
    """Refuse IDs that are taken. Different images with one name are told apart by their folder."""
    if repeated := [id for id, count in Counter(new.ids.tolist()).items() if count > 1]:
        raise ValueError(f"Several new rows have the ID {listed(repeated)}.")
    found = find(old.rows, new.ids)
    if not len(taken := new.ids[[len(rows) > 0 for rows in found]]):
        return new
    if source is not None and not _has_equal_row(old, new, found):
        folder = Path(source).resolve().name
        notices.say(
            "renamed-images",
            f"The model has images of these names, so the new IDs start with {folder}/.",
        )
        renamed = dataclasses.replace(new, ids=f"{folder}/" + new.ids)
        return _with_unused_ids(old, renamed, None, notices)
    raise ValueError(
        f"The model already has a row with the ID {listed(taken)}. Give the new rows other IDs, "
        "or remove or relabel the old ones."
    )


def _with_ids_like(rows: Spliced[StoredRows], ids: Array) -> tuple[Spliced[StoredRows], Array]:
    """Bring old and new IDs to one type. If that is not the old one, all rows are copied."""
    own = rows.pieces[0].source.ids
    if (joined := label_text.joined_labels(own[:0], ids)).dtype == own.dtype:
        return rows, joined
    old, new = np.split(label_text.joined_labels(rows.whole.ids, ids), [len(rows)])
    return Spliced.of(dataclasses.replace(rows.whole, ids=old)), new


def with_rows(
    predictor: Predictor, data: Any, label: Any, options: Options, notices: Notices
) -> Predictor:
    """Add labelled rows. `options` say how to read them, and where their IDs and tags are."""
    old = predictor.contents
    embedder = Intake(old, is_cached=True).embedder
    new, _ = example_reader.read_examples(
        data, label, options, notices, like=old.layout, embedder=embedder
    )
    new = example_reader.with_text(new, old.encoder.schema, notices)
    new = old.target.read(new, options, notices, old.layout)
    new = example_reader.in_scope(new, old.options, notices)
    if old.history.reduce:
        notices.say(
            "unreduced-rows", "The model was reduced, and the new rows are all kept beside the old."
        )
    is_unnamed = options.id is None
    is_numbered = is_unnamed and new.ids.dtype.kind == "i"
    rows, ids = _with_ids_like(old.rows, new.ids + old.rows_read if is_numbered else new.ids)
    values, remarks = old.encoder.schema.values(new.features), Remarks()
    old = old.changed(encoder=old.encoder.with_each(lambda each: each.with_rows(values)))
    values = Intake(old, is_cached=True).completed(values, new.ids, remarks)
    notices.add(*remarks.values())
    are_file_names = is_unnamed and not is_numbered and isinstance(data, str | os.PathLike)
    added = StoredRows(values, ids, dict(zip(old.tag_names, new.tags.values(), strict=True)))
    old = old.changed(rows=rows)
    added = _with_unused_ids(old, added, data if are_file_names else None, notices)
    contents = old.changed(
        rows=rows.followed_by(added),
        target=_appended(old, new.labels, notices),
        rows_read=example_reader.last_number(old.rows_read + new.rows_read, ids),
        access=old.access & new.access,
    )
    searcher = spliced.with_rows(predictor.reference_set().searcher, predictor.encode(values))
    return _changed(contents, searcher, notices)


def without_rows(predictor: Predictor, ids: Any, notices: Notices) -> Predictor:
    """Remove the rows of these IDs, and all that names them."""
    old = predictor.contents
    rows = np.unique(np.concatenate([NO_ROWS, *_rows_of(old, _as_column(ids, "ids"))]))
    if not len(rows):
        return predictor
    if (left := len(old.rows) - len(rows)) < predictor.k:
        raise ValueError(
            f"That would leave {left:,} of the {len(old.rows):,} rows, and k is {predictor.k}. "
            "Remove fewer, or train again."
        )
    removed, remaining = old.rows.take(rows).values, old.rows.without(rows)
    batches = functools.partial(_in_growing_batches, remaining)
    encoder = old.encoder.with_each(lambda each: each.without_rows(removed, batches))
    target = old.target.take(np.delete(np.arange(len(old.rows)), rows))
    contents = _with_target(old.changed(rows=remaining, encoder=encoder), target, notices)
    searcher = spliced.without_rows(predictor.reference_set().searcher, rows)
    return _changed(contents, searcher, notices)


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
    old, ids = predictor.contents, _as_column(ids, "ids")
    labels = _as_column(
        labels if pd.api.types.is_list_like(labels) else [labels] * len(ids), "labels"
    )
    if not len(ids) + len(labels):
        return predictor
    found = _rows_of(old, ids)
    both, count = _appended(old, _checked_labels(old, ids, labels), notices), len(old.rows)
    rows, owners = np.concatenate(found), np.arange(len(ids)).repeat(list(map(len, found)))
    sources = np.arange(count)  # of each row's label, among the old labels and then the new
    sources[rows] = count + owners
    if len(clashing := owners[both.y[sources[rows]] != both.y[count + owners]]):
        raise ValueError(f"Row {quoted(ids[clashing[0]])} is given two different labels.")
    contents = _with_target(old, both.take(sources), notices)
    return _changed(contents, predictor.reference_set().searcher, notices)
