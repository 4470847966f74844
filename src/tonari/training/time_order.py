"""Finds whether rows must be judged in the order of time, as they must if the future differs."""

import dataclasses
from typing import Any

import numpy as np

from tonari._utils import progress
from tonari._utils.arrays import Array
from tonari._utils.notices import Notices, listed, quoted
from tonari.data.examples import Examples
from tonari.data.names import find_column, fold
from tonari.encoding.columns.column_encoder import Batch, Use
from tonari.encoding.encoder import Encoder
from tonari.encoding.projection import with_scale
from tonari.encoding.schema import Schema, days_of
from tonari.encoding.survey import survey
from tonari.options.definitions import NO_TIME, Options
from tonari.selection.split_plan import split_plan
from tonari.statistics.error_intervals import paired_p_value
from tonari.targets import TARGETS

MIN_ORDER = 0.98  # the rank correlation of a date with the rows' own order
MIN_ROWS, MAX_ROWS = 100, 10_000
TREES, MAX_FEATURES = 20, 30
MIN_GAP, SIGNIFICANCE = 0.01, 0.01  # the gap is a share of the labels' variance


def _times(cells: Any) -> Array:
    return np.asarray(days_of(cells.to_numpy()) if cells.dtype.kind == "M" else cells)


def _rows_follow(cells: Any) -> bool:
    if cells.isna().any() or cells.nunique() < 4:
        return False
    steps = np.sign(np.diff(_times(cells)))
    is_sorted = not ((steps > 0).any() and (steps < 0).any())
    return is_sorted or abs(np.corrcoef(cells.rank(), np.arange(len(cells)))[0, 1]) >= MIN_ORDER


def _features(frame: Any, name: str) -> Array:
    schema = Schema(tuple(survey(frame, [name], Notices(is_logged=False))[0]))
    batch = Batch(schema.values(frame), np.arange(len(frame)) + 1)
    encoder = Encoder.fit(schema, batch).extended(batch.values, Use.DERIVED)
    return np.asarray(with_scale(encoder, batch.values, "range").unprojected(batch.values))


def _are_later_rows_harder(rows: Examples, name: str, options: Options) -> bool:
    """Predict half of each later stretch twice: from earlier rows, and from as many of any time.

    A small forest does it, since that finds the date's part with no tuning of a distance.
    """
    progress.begin("Checking whether time matters")
    from sklearn.ensemble import RandomForestRegressor

    order = np.argsort(times := _times(rows.features[name]), kind="stable")
    order, random = order[:: 1 + len(rows) // MAX_ROWS], np.random.default_rng(0)
    X, target = (
        _features(rows.features.iloc[order], name),
        TARGETS[options.task].of(rows.labels[order]),
    )
    forest = RandomForestRegressor(
        TREES,
        min_samples_leaf=3,
        max_features=min(X.shape[1], MAX_FEATURES),
        max_samples=0.5,
        random_state=0,
    )
    y, losses = target.as_numbers().squeeze(), []

    def errors(train: Array, test: Array) -> Array:
        misses = forest.fit(X[train], y[train]).predict(X[test]) - y[test]
        return np.asarray(np.square(misses).reshape(len(test), -1).sum(axis=1))

    for split in split_plan(target.strata(), times=times[order]).tuning_splits():
        test = random.permutation(split.test)[::2]
        anytime = random.permutation(np.delete(np.arange(len(order)), test))[: split.size]
        losses.append([errors(split.training_rows(), test), errors(anytime, test)])
    forward, shuffled = np.hstack(losses)
    is_larger = np.mean(forward - shuffled) > MIN_GAP * y.var(axis=0).sum()
    return bool(is_larger and paired_p_value(forward - shuffled, None) < SIGNIFICANCE)


def _named_time(rows: Examples, given: str) -> str:
    if not rows.layout.kinds or rows.layout.is_of_photos:
        raise ValueError("--time names a table's column, but these rows are no table.")
    name = find_column(list(rows.layout.columns), given, "--time")
    if name not in rows.features:
        raise ValueError(
            f"--time names {quoted(name)}, so it cannot be the label or be named by --drop. "
            "The model needs it to know its rows' order."
        )
    if (cells := rows.features[name]).dtype.kind not in "fM":
        raise ValueError(f"--time names {quoted(name)}, which holds neither dates nor numbers.")
    if (is_missing := cells.isna().to_numpy()).any():
        raise ValueError(
            f"Row {rows.ids[is_missing.argmax()]} has no value for --time. Give it one, "
            "or remove it."
        )
    return name


def _found_time(rows: Examples, options: Options, notices: Notices) -> str | None:
    dates = [name for name, kind in rows.layout.kinds.items() if kind == "date"]
    followed = next((name for name in dates if _rows_follow(rows.features[name])), None)
    if followed and len(rows) >= MIN_ROWS and rows.groups is None:
        if not _are_later_rows_harder(rows, followed, options):
            return None
        notices.say(
            "split-by-time",
            f"The rows follow {quoted(followed)}, and later ones are harder to predict than "
            "shuffled ones. So each is judged by earlier rows alone; --time none shuffles them.",
        )
        return followed
    if dates:
        notices.say(
            "unused-date",
            f"The rows were split with no regard to {listed(dates)}. If the model is for rows that "
            "come later, name the date with --time.",
        )
    return None


def with_times(rows: Examples, options: Options, notices: Notices) -> Examples:
    """The rows with their times, if `--time` names a column or they turn out to need one."""
    if options.time is not None and fold(options.time) == NO_TIME:
        return rows
    name = (
        _found_time(rows, options, notices)
        if options.time is None
        else _named_time(rows, options.time)
    )
    return (
        rows
        if name is None
        else dataclasses.replace(rows, times=_times(rows.features[name]), time_column=name)
    )
