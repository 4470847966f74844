"""Chooses the columns of training rows, and fits the steps of an encoder that need no tuning."""

import dataclasses
import functools
import math
from typing import Any

import numpy as np

from tonari._utils.arrays import Table
from tonari._utils.notices import Notices, listed
from tonari.data import photos
from tonari.data.examples import Examples
from tonari.data.names import find_column
from tonari.data.rows import Layout
from tonari.encoding.columns.column_encoder import Batch
from tonari.encoding.encoder import Encoder
from tonari.encoding.pretrained import checkpoints
from tonari.encoding.pretrained.embedder import Embedder
from tonari.encoding.projection import with_scale
from tonari.encoding.schema import CATEGORICAL, PHOTO, Column, Schema, Values
from tonari.encoding.survey import free_text_columns, survey
from tonari.model.contents import GROUP_ROLE, WEIGHT_ROLE
from tonari.options.definitions import Options
from tonari.targets import TARGETS
from tonari.training.telling_columns import is_telling

MAX_DENSIFIED = 1 << 22  # values. Few sparse rows are made dense, which every option can take.


def embedder_for(options: Options) -> Embedder | None:
    """What runs the pretrained encoder that `--embed` names."""
    if not options.embed:
        return None
    checkpoint = checkpoints.named_by_user(options.embed)
    return Embedder(checkpoint, options.device, options.jobs, is_cached=True)


def _as_images(rows: Examples, options: Options, notices: Notices) -> Layout:
    layout = rows.layout
    width = layout.width or len(layout.kinds)
    shape = options.image_shape or (math.isqrt(width),) * 2
    if width < 2 or math.prod(shape) != width or set(layout.kinds.values()) - {"number"}:
        problem = (
            "--deskew and --denoise are for images, but these {} are not the pixels of a square"
        )
        if options.image_shape:
            problem = f"--image-shape takes {math.prod(shape):,} numbers a row, not these {{}}"
        raise ValueError(
            f"{problem.format(f'{width:,} columns')}. Remove other columns with --drop, give "
            "their --image-shape, or give a folder of images."
        )
    notices.say(
        "read-as-images", f"Read the {width:,} columns as images of {shape[1]} × {shape[0]} pixels."
    )
    white = float(rows.features.max().max())
    return dataclasses.replace(layout, image_shape=shape, white=white if white > 0 else 1.0)


def _text_columns(frame: Any, options: Options, used: set[str], notices: Notices) -> list[str]:
    if options.text:
        return [find_column(list(frame), name, "--text") for name in options.text]
    if found := free_text_columns(frame, used, only_if_alone=not options.embed):
        notices.say("free-text", f"Took {listed(found)} as free text; see --text.")
    elif options.embed:
        raise ValueError("--embed found no column of free text. Name one with --text.")
    return found


def _of_table(
    rows: Examples, layout: Layout, options: Options, notices: Notices
) -> tuple[Schema, Layout, dict[str, str]]:
    names = list(layout.kinds)
    asked = (find_column(names, name, "--use") for name in options.use)
    forced = set(names if layout.image_shape else asked)
    whole = rows.features if rows.whole is None else rows.whole  # so that every fold agrees
    categories = [find_column(names, name, "--category") for name in options.category]
    # A text beside nothing but its time is still the only thing to go by.
    is_timed = rows.time_column is not None and not options.text
    others = whole.drop(columns=rows.time_column) if is_timed else whole
    texts = _text_columns(others, options, {*forced, *categories}, notices)
    if rows.time_column:  # a counter looks like an ID, but the half-life and retraining need it
        forced.add(rows.time_column)
    strata = functools.cache(lambda: TARGETS[options.task].of(rows.labels).strata())

    def may_tell(name: str) -> bool:
        return options.distance != "plain" and is_telling(rows.features[name], strata())

    columns, dropped = survey(whole, forced, notices, texts, categories, may_tell)
    # Later files are read for the model's kinds, so that a code may then be any text.
    kinds = {name: "text" if kind == CATEGORICAL else layout.kinds[name] for name, kind in columns}
    wanted = *kinds, layout.label or "label"
    units = {name: unit for name, unit in layout.units.items() if name in wanted}
    roles: dict[str | None, str] = dict.fromkeys(rows.tags, "a tag")
    roles |= {
        rows.id_column: "the ID",
        rows.group_column: GROUP_ROLE,
        rows.weight_column: WEIGHT_ROLE,
    }
    aside = (name for name in layout.columns if name not in names and name != layout.label)
    dropped |= {name: roles.get(name, "named by --drop") for name in aside}
    schema = Schema(tuple(columns), image_shape=layout.image_shape)
    return schema, dataclasses.replace(layout, kinds=kinds, units=units), dropped


def choose_columns(
    rows: Examples, options: Options, notices: Notices
) -> tuple[Schema, Layout, dict[str, str]]:
    """Return the columns to use, the layout that they want, and why others are dropped."""
    layout = rows.layout
    wants_images = options.image_shape or options.deskew or options.denoise
    if (options.text or options.category) and (layout.is_of_photos or not layout.kinds):
        flag = "--text" if options.text else "--category"
        raise ValueError(f"{flag} names a table's column, but these rows are no table.")
    if layout.is_of_photos:
        return Schema((Column(photos.COLUMN, PHOTO),)), layout, {}
    if options.image_shape or (wants_images and not layout.image_shape):
        layout = _as_images(rows, options, notices)
    if layout.kinds:
        return _of_table(rows, layout, options, notices)
    is_large = math.prod(rows.features.shape) > MAX_DENSIFIED and not wants_images
    is_sparse = is_large and not isinstance(rows.features, np.ndarray)
    return Schema((), layout.width, is_sparse, layout.image_shape), layout, {}


def batch_of(rows: Examples, schema: Schema, options: Options) -> Batch:
    return Batch(schema.values(rows.features), rows.ids, embedder=embedder_for(options))


def fit_encoder(
    batch: Batch, schema: Schema, options: Options, notices: Notices
) -> tuple[Encoder, Values]:
    """An encoder that does not scale yet, and the rows' values. No label is used."""
    encoder = Encoder.fit(schema, batch)
    notices.add(*batch.remarks.values())
    return dataclasses.replace(
        encoder, deskew=options.deskew, denoise=options.denoise
    ), batch.values


def standardised(some: Examples, *, whole: Examples, options: Options) -> Table:
    """Plain features of some of the `whole` rows. They need neither a label nor a task."""
    some, quiet = dataclasses.replace(some, whole=whole.features), Notices(is_logged=False)
    schema = choose_columns(some, options.changed(distance="plain"), quiet)[0]
    encoder, values = fit_encoder(batch_of(some, schema, options), schema, options, quiet)
    return with_scale(encoder, values, "none" if schema.image_shape else "standard").encode(values)
