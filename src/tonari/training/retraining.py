"""Trains anew from a model's own rows."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from tonari._utils.notices import Notices
from tonari._utils.option_fields import flag
from tonari.data.examples import Examples
from tonari.encoding.columns.column_encoder import Batch
from tonari.model.contents import Contents
from tonari.model.intake import Intake
from tonari.model.predictor import Predictor
from tonari.options.definitions import FOR_TRAINING, SETTLED, Options, parse_options
from tonari.training.pipeline import Columns, Training, fit_columns


def _options_again(old: Contents, given: Mapping[str, Any]) -> Options:
    if other := given.keys() - set(SETTLED):
        raise ValueError(f"{flag(min(other))} cannot change in training from a model's own rows.")
    asked, thresholds = dict(old.asked), {"reject_rate", "reject_distance"}
    if given.keys() & thresholds:
        asked |= dict.fromkeys(thresholds)
    fresh = parse_options(asked | dict(given), *FOR_TRAINING)
    is_lost = fresh.reject_rate is None and fresh.reject_distance is None
    if is_lost and old.options.reject_distance is not None:
        raise ValueError(
            "The model's reject distance means nothing under a new distance, and its file does not "
            "say how it was found. Give --reject-rate."
        )
    options = old.options.changed(
        **{name: getattr(fresh, name) for name in (*SETTLED, "names_metric")},
        prior=0.0,
        curve=None,
        half_life=None,
        deskew=old.encoder.deskew,
        denoise=old.encoder.denoise,
    )
    return old.target.settled(options)


def fit_again(old: Contents, given: Mapping[str, Any], notices: Notices) -> Training:
    """Train on a model's own rows and columns, with its first options but for those `given`."""
    if old.history.reduce or old.lacks_groups:
        lacked = "the rows that --reduce dropped" if old.history.reduce else "its rows' groups"
        raise ValueError(f"The model does not keep {lacked}. Train again from its first file.")
    options, own, times = _options_again(old, given), old.rows.whole, old.times
    rows = Examples(
        labels=old.target.labels,
        ids=own.ids,
        layout=old.layout,
        groups=old.groups,
        weights=old.target.weights.given,
        times=times,
        tags=own.tags,
        id_column=old.id_column,
        time_column=None if times is None else options.time,
        rows_read=old.rows_read,
        access=old.access,
    )
    batch = Batch(own.values, own.ids, embedder=Intake(old).embedder)
    columns = Columns(old.encoder.schema, old.layout, old.history.dropped_columns, batch)
    training = fit_columns(rows, columns, options, notices, wants_trial=True)
    contents = training.predictor.contents.changed(corrections=old.corrections, groups=old.groups)
    return dataclasses.replace(training, predictor=Predictor(contents, training.tuned.features))
