"""Reads labels as numbers, as any column would be: with units, decimal commas and missing cells."""

import dataclasses

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari._utils.notices import Notices, counted, listed
from tonari.data.examples import Examples
from tonari.data.formats import frames
from tonari.data.options import ReadOptions
from tonari.data.rows import Layout, Request
from tonari.data.tables import table_rows
from tonari.encoding.columns.number_columns import MAX_VALUE
from tonari.options.definitions import Options


def _read_column(
    rows: Examples, options: Options, notices: Notices, like: Layout | None
) -> tuple[Array, Layout]:
    own = rows.layout.of_label
    (name,) = own.columns
    # The reader of their table has found the labels' decimal mark.
    decimal = options.reading.decimal or own.decimals.get(name, own.decimal)
    like = like and dataclasses.replace(like.of_label, decimal=decimal, decimals={})
    request = Request(ReadOptions(decimal=options.reading.decimal), is_labelled=False, like=like)
    table = frames.open_table(pd.DataFrame({name: rows.labels}), request)
    table = dataclasses.replace(table, name="the labels", decimal=decimal, is_in_memory=False)
    (found,) = table_rows(table, request)
    cells = found.features.iloc[:, 0]
    if cells.dtype != np.float64 or found.layout.unit_columns:
        raise ValueError(
            f"{rows.label_in_words} holds {listed(pd.unique(rows.labels), 3)}, but regression "
            "predicts a number. Name another column with --label, or use --task classify."
        )
    notices.add(*found.notices)
    return cells.to_numpy(), found.layout


def read_numbers(
    rows: Examples, options: Options, notices: Notices, like: Layout | None = None
) -> Examples:
    """The rows whose label is a number, with it as a float. `like` is the layout of training."""
    targets, found = _read_column(rows, options, notices, like)
    if (is_missing := np.isnan(targets)).all():
        raise ValueError(f"{rows.label_in_words} is a number in no row.")
    if is_missing.any():
        notices.say(
            "unlabelled-rows",
            f"Left out {counted(int(is_missing.sum()), 'row')} with no number as a label, such as "
            f"row {rows.ids[is_missing.argmax()]}.",
        )
    if abs(targets[at := np.nanargmax(np.abs(targets))]) > MAX_VALUE:
        raise ValueError(
            f"Row {rows.ids[at]} has the label {targets[at]:g}, whose square could overflow. "
            f"Correct it, or rescale to within ±{MAX_VALUE:g}."
        )
    layout = dataclasses.replace(
        rows.layout,
        units={**rows.layout.units, **found.units},
        fractions={**rows.layout.fractions, **found.fractions},
        accounts=tuple(dict.fromkeys(rows.layout.accounts + found.accounts)),
    )
    return dataclasses.replace(rows, labels=targets, layout=layout).take(~is_missing)
