"""Whether the labels are classes or numbers to predict, and reading them as numbers."""

import dataclasses

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari._utils.notices import Notices, counted, listed, quoted
from tonari.data.formats import frames
from tonari.data.options import ReadOptions
from tonari.data.rows import Layout, Request
from tonari.data.tables import table_rows
from tonari.encoding.encoder import LARGEST_VALUE
from tonari.model import classes
from tonari.model.examples import Examples
from tonari.model.options import Options

MAX_STRATA, MIN_STRATUM_ROWS = 10, 20


def settle_task(rows: Examples, options: Options, notices: Notices, *, is_named: bool) -> Options:
    """Choose the task. Only a label that the user `is_named` is regressed unasked."""
    if options.task == "classify":
        return options.changed(as_classes=True)
    if options.task == "auto" and is_named and not options.as_classes:
        names, indices = classes.encode(rows.labels)
        is_column = rows.layout.label is not None
        if (
            classes.why_not_classes(names, np.bincount(indices), is_column=is_column)
            == classes.CONTINUOUS
        ):
            notices.add(
                f"{rows.label_in_words} looks continuous, so it is predicted as a number. If its "
                f"{len(names):,} values are classes, add --task classify."
            )
            return options.changed(task="regress")
    return options if options.is_regression else options.changed(task="classify")


def _read_column(
    rows: Examples, options: Options, like: Layout | None
) -> tuple[Array, list[str], Layout]:
    """Read the labels as any column would be: with units, decimal commas and missing cells."""
    name, layout = rows.layout.label or "label", rows.layout
    if like:
        unit = like.units.get(like.label or name)
        like = Layout(
            {name: "number"}, (name,), units={name: unit} if unit else {}, decimal=like.decimal
        )
    reading = ReadOptions(decimal=options.reading.decimal)
    request = Request(reading, is_labelled=False, like=like)
    table = frames.open_table(pd.DataFrame({name: rows.labels}), request)
    decimal = reading.decimal or (table.decimal if like else layout.decimal)
    table = dataclasses.replace(table, name="the labels", decimal=decimal)
    (found,) = table_rows(table, request)
    cells = found.features.iloc[:, 0]
    if cells.dtype != np.float64:
        raise ValueError(
            f"{rows.label_in_words} holds {listed(pd.unique(rows.labels), 3)}, but regression "
            "predicts a number. Name another column with --label, or use --task classify."
        )
    return cells.to_numpy(), list(found.notices), found.layout


def as_numbers(
    rows: Examples, options: Options, notices: Notices, like: Layout | None = None
) -> Examples:
    """The rows whose label is a number, with it as a float. `like` is the layout of training."""
    targets, remarks, found = _read_column(rows, options, like)
    notices.add(*remarks)
    if (is_missing := np.isnan(targets)).all():
        raise ValueError(f"{rows.label_in_words} is a number in no row.")
    if is_missing.any():
        notices.add(
            f"Left out {counted(int(is_missing.sum()), 'row')} with no number as a label, such as "
            f"row {rows.ids[is_missing.argmax()]}."
        )
    if abs(targets[at := np.nanargmax(np.abs(targets))]) > LARGEST_VALUE:
        raise ValueError(
            f"Row {rows.ids[at]} has the label {targets[at]:g}, whose square could overflow. "
            f"Correct it, or rescale to within ±{LARGEST_VALUE:g}."
        )
    layout = dataclasses.replace(rows.layout, units={**rows.layout.units, **found.units})
    return dataclasses.replace(rows, labels=targets, layout=layout).take(~is_missing)


def check_varied(rows: Examples) -> None:
    if not np.ptp(rows.labels):
        raise ValueError(
            f"{rows.label_in_words} is {quoted(f'{rows.labels[0]:g}')} in every training row, so "
            "there is nothing to predict."
        )


def strata(labels: Array, options: Options) -> Array:
    """What splits keep in proportion: the classes, or equally large bands of the targets."""
    indices = classes.encode(labels)[1]
    if not options.is_regression:
        return indices
    bands = np.clip(len(labels) // MIN_STRATUM_ROWS, 1, MAX_STRATA)
    sizes = np.bincount(indices)
    return np.unique(
        ((sizes.cumsum() - sizes) * bands // len(labels))[indices], return_inverse=True
    )[1]
