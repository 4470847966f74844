"""The IDs that a user gives to a change: found among a model's, or checked to be new."""

import dataclasses
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari._utils.notices import Notices, listed
from tonari._utils.spliced_rows import Spliced
from tonari._utils.torch_input import on_host
from tonari.data import label_text
from tonari.encoding.schema import Values
from tonari.model.contents import Contents
from tonari.model.stored_rows import StoredRows, find


def as_column(given: Any, what: str) -> Array:
    given = on_host(given)
    if not isinstance(given, np.ndarray):
        given = list(given) if pd.api.types.is_list_like(given) else [given]
    column = np.asarray(given, None if isinstance(given, np.ndarray) else object)
    if column.ndim != 1:
        raise ValueError(f"{what} has shape {column.shape}; give a flat list.")
    return column


def rows_of(contents: Contents, ids: Array) -> list[Array]:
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


def is_same_row(contents: Contents, rows: Array, values: Values) -> bool:
    """Whether the first of these rows, if there is any, has these values."""
    return len(rows) > 0 and contents.rows.take(rows[:1]).values.equals(values)


def with_unused_ids(old: Contents, new: StoredRows, source: Any, notices: Notices) -> StoredRows:
    """Refuse IDs that are taken. Different images with one name are told apart by their folder."""
    if repeated := [id for id, count in Counter(new.ids.tolist()).items() if count > 1]:
        raise ValueError(f"Several new rows have the ID {listed(repeated)}.")
    found = find(old.rows, new.ids)
    if not len(taken := new.ids[[len(rows) > 0 for rows in found]]):
        return new
    at = next(at for at, rows in enumerate(found) if len(rows))
    if source is not None and not is_same_row(old, found[at], new.values.take([at])):
        folder = Path(source).resolve().name
        notices.say(
            "renamed-images",
            f"The model has images of these names, so the new IDs start with {folder}/.",
        )
        renamed = dataclasses.replace(new, ids=f"{folder}/" + new.ids)
        return with_unused_ids(old, renamed, None, notices)
    raise ValueError(
        f"The model already has a row with the ID {listed(taken)}. Give the new rows other IDs, "
        "or remove or relabel the old ones."
    )


def with_ids_like(rows: Spliced[StoredRows], ids: Array) -> tuple[Spliced[StoredRows], Array]:
    """Bring old and new IDs to one type. If that is not the old one, all rows are copied."""
    own = rows.pieces[0].source.ids
    if (joined := label_text.joined_labels(own[:0], ids)).dtype == own.dtype:
        return rows, joined
    old, new = np.split(label_text.joined_labels(rows.whole.ids, ids), [len(rows)])
    return Spliced.of(dataclasses.replace(rows.whole, ids=old)), new
