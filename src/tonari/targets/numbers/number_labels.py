"""Reads labels as numbers, as any column would be: with units, decimal commas and missing cells."""

import dataclasses

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari._utils.notices import Notices, counted, joined, listed
from tonari._utils.number_text import full_amount
from tonari.data.cells import as_text
from tonari.data.examples import Examples
from tonari.data.formats import frames
from tonari.data.options import ReadOptions
from tonari.data.rows import Layout, Request
from tonari.data.tables import table_rows
from tonari.encoding.columns.number_columns import MAX_VALUE
from tonari.options.definitions import Options

ABSURD_GAP, MAX_ABSURD_SHARE, MIN_VARYING_ROWS = 20, 0.02, 30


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


def are_absurd(numbers: Array) -> Array:
    """Whether each number is one of a few that lie many times as far out as any other.

    Skewed labels thin out by degrees. A gap so wide means a slip, or a code for "unknown".
    """
    deviations = np.abs(numbers - np.nanmedian(numbers))
    ranked = np.sort(deviations[deviations > 0])[::-1]
    if len(ranked) < MIN_VARYING_ROWS:
        return np.zeros(len(numbers), bool)
    top = ranked[: 2 + int(MAX_ABSURD_SHARE * len(ranked))]
    return np.asarray(deviations >= top[:-1][top[:-1] > ABSURD_GAP * top[1:]].min(initial=np.inf))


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
    # Labels that come with no rows are a change to a model, and are judged beside its own.
    if rows.features is not None and (is_absurd := are_absurd(targets)).any():
        rest, is_missing = targets[~is_absurd & ~is_missing], is_missing | is_absurd
        shown = (
            f"row {id} ({as_text(y)})"  # as a search of the file would find it
            for id, y in zip(rows.ids[is_absurd], targets[is_absurd], strict=True)
        )
        notices.say(
            "absurd-label",
            f"Left out {joined(shown, 5)}, since every other label lies between "
            f"{full_amount(rest.min())} and {full_amount(rest.max())}, and one so far out would "
            "spread to all the rows near it. "
            "Correct it or, if it is true, predict the label's logarithm.",
        )
    layout = dataclasses.replace(
        rows.layout,
        units={**rows.layout.units, **found.units},
        fractions={**rows.layout.fractions, **found.fractions},
        accounts=tuple(dict.fromkeys(rows.layout.accounts + found.accounts)),
    )
    return dataclasses.replace(rows, labels=targets, layout=layout).take(~is_missing)
