"""Fits a model's encoder anew to the rows that are left, so that its file gives no other away.

A mean, less the rows that are left, is the removed row. An extreme, a median or a bin's edge may
be its very value, and the counts behind an IDF spell its words.
"""

import dataclasses

import numpy as np

from tonari._utils.arrays import Array, sample_of
from tonari._utils.spliced_rows import Spliced
from tonari.encoding.columns.column_encoder import Batch
from tonari.encoding.encoder import Encoder
from tonari.encoding.importance import column_importance
from tonari.encoding.learned.transfer import Features, Transfer
from tonari.encoding.projection import with_scale
from tonari.encoding.schema import Values
from tonari.model.contents import Contents
from tonari.search.searcher import Searcher

SAMPLE_ROWS = 500


def _features(encoder: Encoder, cleaned: Values, jobs: int | None) -> Features:
    table = encoder.plain_features(cleaned, jobs)
    return Features(table, encoder.keys, encoder.is_numeric, encoder.is_level)


def _with_maps(old: Contents, new: Contents, cleaned: Values) -> Contents:
    """The new contents, with the learned map and those of its folds carried over."""
    assert old.encoder.learned is not None
    before = cleaned._replace(vectors=old.values.vectors)
    transfer = Transfer(
        _features(old.encoder, before, old.options.jobs),
        _features(new.encoder, cleaned, old.options.jobs),
        old.target.loss(old.options),
    )
    learned = transfer.of(old.encoder.learned, np.arange(cleaned.size))
    encoder = dataclasses.replace(new.encoder, learned=learned)
    encoder = dataclasses.replace(encoder, importance=column_importance(encoder, cleaned))
    calibrator, times, maps = new.calibrator, old.times, []
    for at, each in enumerate(calibrator.maps):
        is_seen = np.asarray(calibrator.fold_of != at)
        if times is not None and not is_seen.all():
            is_seen &= times <= times[~is_seen].min()
        maps.append(transfer.of(each, np.flatnonzero(is_seen if is_seen.any() else ~is_seen)))
    return new.changed(encoder=encoder, calibrator=calibrator.replaced(maps=tuple(maps)))


def _usual_distance(contents: Contents, rows: Array) -> float:
    features = contents.encoder.encode(contents.values.take(rows))
    distances = Searcher(features, metric=contents.options.metric).nearest(None, 1).distances
    return float(np.median(distances[distances > 0])) if (distances > 0).any() else 1.0


def _in_new_unit(old: Contents, new: Contents) -> Contents:
    """Restate the distances that training found, in a scaling that an outlier may have left."""
    options, rows = old.options, sample_of(len(old.rows), SAMPLE_ROWS)
    ratio = float(f"{_usual_distance(new, rows) / _usual_distance(old, rows):.2g}")
    names = ["temperature"] * (options.weights == "softmax")
    names += ["reject_distance"] * (options.reject_distance is not None)
    found = {name: ratio * getattr(options, name) for name in names if old.asked.get(name) is None}
    far = old.history.held_out_distance
    history = dataclasses.replace(old.history, held_out_distance=far and ratio * far)
    return new.changed(options=options.changed(**found), history=history)


def refitted(old: Contents) -> Contents:
    """Contents that have lost rows, with all that their encoder fits taken from the others."""
    encoder, jobs = old.encoder, old.options.jobs
    has_arrays = any(isinstance(each, np.ndarray) for each in encoder.stored().values())
    if not (has_arrays or encoder.schema.categorical):
        return old
    batch = Batch(old.values, old.ids)
    fresh = Encoder(
        encoder.schema,
        tuple(filter(None, (each.refitted(batch) for each in encoder.columns))),
        denoise=encoder.denoise,
        deskew=encoder.deskew,
    )
    cleaned = fresh.cleaned(batch.values, jobs)
    if encoder.learned is None or encoder.scale != "none":
        most = min(len(fresh.owners), cleaned.size) - fresh.is_sparse
        components = None if encoder.axes is None else min(encoder.axes.shape[1], most)
        fresh = with_scale(fresh, cleaned, encoder.scale, components)
    rows = Spliced.of(dataclasses.replace(old.rows.whole, values=batch.values))
    new = old.changed(encoder=fresh, rows=rows)
    if encoder.learned is not None:
        return _with_maps(old, new, cleaned)
    return _in_new_unit(old, new) if len(rows) > 1 else new
