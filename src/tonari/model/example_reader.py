"""Reads labelled rows from whatever the user gave, with their IDs, groups, weights and tags."""

import dataclasses
import os
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array, sample_of
from tonari._utils.file_access import Access
from tonari._utils.notices import Notices, counted, quoted
from tonari.data.cells import as_text
from tonari.data.examples import Examples
from tonari.data.formats import frames
from tonari.data.inference.numerals import proven_mark
from tonari.data.label_text import is_missing, plain
from tonari.data.names import fold
from tonari.data.options import ReadOptions
from tonari.data.reading import read
from tonari.data.rows import Layout, Request, Rows
from tonari.data.spellings import Spellings
from tonari.data.tables import table_rows
from tonari.encoding.pretrained.embedder import Embedder
from tonari.encoding.schema import Schema
from tonari.model.tags import as_tags
from tonari.options.definitions import NO_TIME, Options

ROW_OPTIONS = "id", "group", "weight"
MAX_WEIGHT = 1e30  # so that sums of weighted squares stay finite
MARK_CELLS = 5000  # of the weights may show their own decimal mark


def _is_name(column: Any) -> bool:
    """Whether this names a column, as opposed to holding its values."""
    return isinstance(column, str | int | np.integer)


def _given_values(values: Any, what: str, count: int) -> Array:
    cells = np.array(values, None if isinstance(values, np.ndarray) else object)
    if cells.shape not in ((count,), (count, 1)):
        raise ValueError(
            f"{what} has shape {cells.shape}; give a column's name, or one value for each of the "
            f"{count:,} rows."
        )
    return cells.ravel()


def _column(rows: Rows, given: Any, what: str) -> tuple[str | None, Array | None]:
    if given is not None and not _is_name(given):
        return None, _given_values(given, what, len(rows))
    return rows.kept.get(str(given), (None, None)) if given is not None else (None, None)


def _weights(
    rows: Rows, options: Options, is_used: Array, notices: Notices
) -> tuple[str | None, Array | None]:
    """The column that `--weight` names and its numbers, or else the file's own weights."""
    name, cells = _column(rows, options.weight, "weight")
    if cells is None and (cells := rows.weights) is not None:
        notices.say("row-weights", "The rows have the weights that the file gives them.")
    if cells is None:
        return None, None
    own_mark = proven_mark(c for c in cells[sample_of(len(cells), MARK_CELLS)] if type(c) is str)
    numbers = _numbers(cells, options.reading.decimal or own_mark or rows.layout.decimal or ".")
    if (is_bad := ~((numbers >= 0) & (numbers < MAX_WEIGHT)) & is_used).any():
        at = is_bad.argmax()
        raise ValueError(
            f"Row {rows.row_numbers[at]} has the weight {quoted(as_text(cells[at]))}. Give it a "
            "number of at least 0, or remove it."
        )
    if not numbers[is_used].any():
        raise ValueError("Every row has the weight 0.")
    if count := int((numbers[is_used] == 0).sum()):
        notices.say("weightless-rows", f"Left out {counted(count, 'row')} of weight 0.")
    return name, numbers


def _numbers(cells: Array, decimal: str) -> Array:
    """Cells as the table reader takes them, with NaN for what is no number."""
    request = Request(ReadOptions(decimal=decimal), is_labelled=False)
    table = frames.open_table(pd.DataFrame({"weight": cells}), request)
    (found,) = table_rows(dataclasses.replace(table, is_in_memory=False), request)
    if (column := found.features.iloc[:, 0]).dtype.kind == "M":
        return np.full(len(cells), np.nan)
    return np.asarray(pd.to_numeric(column, errors="coerce"), np.float64)


def _tags(rows: Rows, given: Any) -> dict[str, Array]:
    """The columns that `given` names, or else its own values for each name."""
    if isinstance(given, Mapping):
        return {
            name: as_tags(_given_values(v, f"tag {name!r}", len(rows))) for name, v in given.items()
        }
    return {kept.name: as_tags(kept.values) for name in given if (kept := rows.kept.get(name))}


def _with_codes(rows: Rows, names: tuple[str, ...]) -> Any:
    """The features, with these columns as they were typed: 02134 is a code, and not 2134."""
    features = rows.features
    for name, cells in filter(None, map(rows.kept.get, names)):
        if name in rows.layout.kinds and features[name].dtype == np.float64:
            codes = np.where(features[name].isna(), np.array(None), as_tags(cells))
            features = features.assign(**{name: pd.Series(codes, features.index, object)})
    return features


def last_number(rows_read: int, ids: Array) -> int:
    """The number after which further rows can be numbered, with no clash among these IDs."""
    return max(rows_read, int(ids.max())) if ids.dtype.kind in "iu" else rows_read


def _labels(rows: Rows, data: Any, label: Any) -> Array:
    if label is not None and not _is_name(label):
        return _given_values(label, "label", len(rows))
    if rows.labels is None:
        raise ValueError("An array has no labels in it; pass them as label=y, or pass (X, y).")
    # A reader gives whole numbers with missing cells as text.
    cells = frames.frame_column(data, rows.layout.label) if rows.labels.dtype == object else None
    if cells is not None and pd.api.types.infer_dtype(cells) in ("integer", "boolean"):
        return cells
    return rows.labels


def _examples(rows: Rows, labels: Array, options: Options, notices: Notices) -> Examples:
    notices.add(*rows.notices)
    id_column, ids = _column(rows, options.id, "id")
    group_column, groups = _column(rows, options.group, "group")
    if ids is None:
        ids = rows.row_numbers if rows.file_names is None else rows.file_names
    is_labelled = ~is_missing(labels)
    if not is_labelled.any():
        raise ValueError("No row has a label. Name the column of labels with --label.")
    if not is_labelled.all():
        numbers = rows.row_numbers[~is_labelled]
        notices.say(
            "unlabelled-rows",
            f"Left out {counted(len(numbers), 'row')} with no label, from data row {numbers[0]}.",
        )
    if groups is not None and (lacks_group := is_missing(groups) & is_labelled).any():
        number = rows.row_numbers[lacks_group.argmax()]
        raise ValueError(f"Row {number} has no value for --group. Give it one, or remove it.")
    weight_column, weights = _weights(rows, options, is_labelled, notices)
    examples = Examples(
        weights=weights,
        weight_column=weight_column,
        features=_with_codes(rows, options.category),
        labels=labels,
        ids=plain(ids),
        groups=groups,
        tags=_tags(rows, options.tag),
        row_numbers=rows.row_numbers,
        layout=rows.layout,
        id_column=id_column,
        group_column=group_column,
        rows_read=len(rows),
    ).take(is_labelled if weights is None else is_labelled & (weights > 0))
    return dataclasses.replace(examples, labels=plain(examples.labels))


def read_examples(
    data: Any,
    label: Any,
    options: Options,
    notices: Notices,
    *,
    like: Layout | None = None,
    is_test: bool = False,
    optional: Iterable[str | None] = (),
    own: Collection[str] = (),
    embedder: Embedder | None = None,
) -> tuple[Examples, Examples | None]:
    """Read labelled rows, and any test split of the source's own.

    Test rows need no ID, group or weight, but for those of these options that were given as their
    `own`. No rows need the `optional` columns.
    """
    if isinstance(data, tuple) and len(data) == 2 and label is None:
        data, label = data
    if is_test:  # values that were given for the training rows say nothing of these
        options = options.changed(
            **{
                name: None
                for name in ROW_OPTIONS
                if name not in own and not _is_name(getattr(options, name))
            },
            tag=(),
        )
    aside = tuple(
        str(column) for column in (options.id, options.group, options.weight) if _is_name(column)
    )
    tags = () if isinstance(options.tag, Mapping) else options.tag
    unused = set(map(fold, tags)) - set(map(fold, (*options.use, *options.text, *options.category)))
    dropped = *aside, *(tag for tag in tags if fold(tag) in unused)
    if options.time and fold(options.time) != NO_TIME:  # a model keeps times among its columns
        dropped = tuple(name for name in dropped if fold(name) != fold(options.time))
    keep = *aside, *tags, *options.category
    needed = [str(column) for name in own if _is_name(column := getattr(options, name))]
    request = Request(
        options.reading,
        is_labelled=label is None or _is_name(label),
        label=str(label) if _is_name(label) else None,
        keep=keep,
        drop=() if like else (*options.drop, *dropped),
        like=like,
        is_test=is_test,
        may_lack=tuple(
            name for name in (keep if is_test else optional) if name and name not in needed
        ),
        embed=embedder.of_photos if embedder and (not like or like.is_of_photos) else None,
    )
    rows = read(data, request)
    if not isinstance(data, str | os.PathLike | pd.DataFrame):  # the caller may change it later
        rows = dataclasses.replace(rows, features=rows.features.copy())
    examples = _examples(rows, _labels(rows, data, label), options, notices)
    spellings = Spellings(data, request, rows.layout, len(rows))
    examples = dataclasses.replace(examples, spellings=spellings, access=Access.of(data))
    if rows.test is None:
        return examples, None
    return examples, _examples(rows.test, _labels(rows.test, None, None), options, notices)


def in_scope(rows: Examples, options: Options, notices: Notices) -> Examples:
    """Leave out the rows that have the `unknown_label`."""
    is_unknown = rows.has_label(options.unknown_label)
    if is_unknown.all():
        raise ValueError("Every row has the --unknown-label, so there is nothing to train on.")
    if is_unknown.any():
        notices.say(
            "unknown-label",
            f"Did not train on the {counted(int(is_unknown.sum()), 'row')} labelled "
            f"{quoted(options.unknown_label)}.",
        )
    return rows.take(~is_unknown)


def with_text(rows: Examples, schema: Schema, notices: Notices) -> Examples:
    """Leave out the rows that have nothing in any column, if all of those are free text."""
    if not schema.is_all_text:
        return rows
    has_text = rows.features[[column.name for column in schema.columns]].notna().any(axis=1)
    if not has_text.any():
        raise ValueError("No row has any text.")
    if len(blank := rows.ids[~has_text.to_numpy()]):
        notices.say(
            "rows-without-text",
            f"Left out {counted(len(blank), 'row')} with no text, such as row {blank[0]}.",
        )
    return rows.take(has_text.to_numpy())
