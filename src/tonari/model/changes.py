"""Adds, removes and relabels training rows. Each change makes a new predictor from an old one.

They share the rows and the index, so the cost follows the change. Only the class indices, four
bytes a row, are copied whole.
"""

import dataclasses
import os
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari._utils.notices import Notices, Remarks, listed, quoted
from tonari._utils.splicing import Spliced
from tonari._utils.tensors import on_host
from tonari.encoding.schema import dense
from tonari.model import classes, examples, forgetting, targets
from tonari.model.contents import Contents
from tonari.model.examples import Examples
from tonari.model.intake import Intake
from tonari.model.options import Options
from tonari.model.predictor import Predictor
from tonari.model.rows import NO_ROWS, StoredRows, find
from tonari.search import spliced
from tonari.search.searcher import Searcher


def _changed(contents: Contents, searcher: Searcher, notices: Notices) -> Predictor:
    if contents.options.coverage is not None:
        notices.add(
            "The coverage still rests on the rows of training. If the new rows are unlike "
            "those, or the changes many, train again."
        )
    history = contents.history | {"validation": None, "warnings": [*contents.history["warnings"]]}
    return Predictor(contents._replace(history=history), searcher=searcher)


def _with_classes(old: Contents, labels: Array, notices: Notices) -> tuple[Contents, Array]:
    """Make room for any new class among `labels`, and give their class indices."""
    if old.options.is_regression:
        names = np.union1d(old.classes, labels)
        own, indices = (names.searchsorted(each) for each in (old.classes, labels))
    elif (indices := classes.indices_among(old.classes, labels)).min() >= 0:
        return old, indices
    else:
        joined = classes.joined_labels(old.classes, classes.respelt(old.classes, labels))
        names, both = classes.encode(joined)
        own, indices = np.split(both, [len(old.classes)])
        examples.check_new_labels(old.classes, added := np.delete(names, own))
        notices.add(f"New classes: {listed(added)}.")
        if old.encoder.learned is not None:
            notices.add("The learned distance stays, and has not seen the new classes.")
        classes.remark_on(names, np.bincount(np.append(own[old.class_indices], indices)), notices)
    renumbered = own.astype(np.int32)[old.class_indices]
    return old._replace(classes=names, class_indices=renumbered), indices.astype(np.int32)


def _without_empty_classes(contents: Contents, notices: Notices) -> Contents:
    is_used = np.bincount(contents.class_indices, minlength=len(contents.classes)) > 0
    if is_used.all():
        return contents
    if not contents.options.is_regression:
        notices.add(f"No row is left of {listed(contents.classes[~is_used])}.")
    renumbered = (is_used.cumsum(dtype=np.int32) - 1)[contents.class_indices]
    return contents._replace(classes=contents.classes[is_used], class_indices=renumbered)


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
        known, texts = pd.unique(contents.ids), np.array(classes.texts_of(ids[lost]), object)
        places = classes.indices_among(known, texts)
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
        notices.add(f"The model has images of these names, so the new IDs start with {folder}/.")
        renamed = dataclasses.replace(new, ids=f"{folder}/" + new.ids)
        return _with_unused_ids(old, renamed, None, notices)
    raise ValueError(
        f"The model already has a row with the ID {listed(taken)}. Give the new rows other IDs, "
        "or remove or relabel the old ones."
    )


def _with_ids_like(rows: Spliced[StoredRows], ids: Array) -> tuple[Spliced[StoredRows], Array]:
    """Bring old and new IDs to one type. If that is not the old one, all rows are copied."""
    own = rows.pieces[0].source.ids
    if (joined := classes.joined_labels(own[:0], ids)).dtype == own.dtype:
        return rows, joined
    old, new = np.split(classes.joined_labels(rows.whole.ids, ids), [len(rows)])
    return Spliced.of(dataclasses.replace(rows.whole, ids=old)), new


def with_rows(
    predictor: Predictor, data: Any, label: Any, options: Options, notices: Notices
) -> Predictor:
    """Add labelled rows. `options` say how to read them, and where their IDs and tags are."""
    old = predictor.contents
    embedder = Intake(old, is_cached=True).embedder
    new, _ = examples.load(data, label, options, notices, like=old.layout, embedder=embedder)
    new = examples.with_text(new, old.encoder.schema, notices)
    if old.options.is_regression:
        new = targets.as_numbers(new, options, notices, old.layout)
    else:
        new = examples.in_scope(new, old.options, notices)
    if old.history["reduce"]:
        notices.add("The model was reduced, and the new rows are all kept beside the old.")
    is_unnamed = options.id is None
    is_numbered = is_unnamed and new.ids.dtype.kind == "i"
    rows, ids = _with_ids_like(old.rows, new.ids + old.rows_read if is_numbered else new.ids)
    values, remarks = old.encoder.schema.values(new.features), Remarks()
    old = old._replace(encoder=old.encoder.with_words_of(values, 1))
    values = Intake(old, is_cached=True).completed(values, new.ids, remarks)
    notices.add(*remarks.values())
    are_file_names = is_unnamed and not is_numbered and isinstance(data, str | os.PathLike)
    added = StoredRows(values, ids, dict(zip(old.tag_names, new.tags.values(), strict=True)))
    old = old._replace(rows=rows)
    added = _with_unused_ids(old, added, data if are_file_names else None, notices)
    contents, indices = _with_classes(old, new.labels, notices)
    contents = contents._replace(
        rows=rows.followed_by(added),
        class_indices=np.append(contents.class_indices, indices),
        rows_read=examples.last_number(old.rows_read + new.rows_read, ids),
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
    fewer = old._replace(
        rows=old.rows.without(rows), class_indices=np.delete(old.class_indices, rows)
    )
    contents = forgetting.forget(_without_empty_classes(fewer, notices), old, rows)
    searcher = spliced.without_rows(predictor.reference_set().searcher, rows)
    return _changed(contents, searcher, notices)


def _checked_labels(old: Contents, ids: Array, labels: Array) -> Array:
    if len(labels) != len(ids):
        raise ValueError(f"There are {len(ids):,} IDs and {len(labels):,} labels; give one each.")
    if (is_missing := examples.is_missing(labels)).any():
        raise ValueError(f"The new label of row {quoted(ids[is_missing.argmax()])} is empty.")
    given = Examples(ids, classes.plain(labels), ids, None, old.layout, None, None, len(ids))
    if old.options.is_regression:
        given = targets.as_numbers(given, old.options, Notices(), old.layout)
        if len(given) < len(ids):
            raise ValueError(
                f"The new label of row {listed(set(ids) - set(given.ids))} is no number."
            )
    elif (unknown := old.options.unknown_label) is not None and given.has_label(unknown).any():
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
    contents, indices = _with_classes(old, _checked_labels(old, ids, labels), notices)
    rows, owners = np.concatenate(found), np.arange(len(ids)).repeat(list(map(len, found)))
    relabelled = contents.class_indices.copy()
    relabelled[rows] = indices[owners]
    if len(clashing := owners[relabelled[rows] != indices[owners]]):
        raise ValueError(f"Row {quoted(ids[clashing[0]])} is given two different labels.")
    contents = _without_empty_classes(contents._replace(class_indices=relabelled), notices)
    return _changed(contents, predictor.reference_set().searcher, notices)
