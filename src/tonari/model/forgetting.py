"""Erases the text that only removed rows had: their words, categories and classes."""

import dataclasses

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.notices import quoted
from tonari.encoding.categories import FORGOTTEN
from tonari.encoding.columns import Column
from tonari.encoding.encoder import Encoder
from tonari.encoding.schema import Values
from tonari.model.classes import texts_of
from tonari.model.contents import Contents

FIRST_ROWS = 64  # most categories are found again in so few


def _places(encoder: Encoder, values: Values) -> set[tuple[str, int]]:
    """Each category that some rows have, as its column's name and its place there."""
    by_column = encoder.categories.places(values.texts).T.tolist()
    return {
        (column.name, place)
        for column, places in zip(encoder.schema.textual, by_column, strict=True)
        for place in set(places)
        if place >= 0 and column.categories[place] is not None
    }


def _without_categories(contents: Contents, removed: Values) -> Contents:
    encoder, rows = contents.encoder, contents.rows
    unused, start, stop = _places(encoder, removed), 0, FIRST_ROWS
    while unused and start < len(rows):
        unused -= _places(encoder, rows.take(np.arange(start, min(stop, len(rows)))).values)
        start, stop = stop, 4 * stop
    if not unused:
        return contents

    def erased(column: Column) -> Column:
        places = enumerate(column.categories)
        kept = (FORGOTTEN if (column.name, at) in unused else name for at, name in places)
        return column._replace(categories=tuple(kept))

    schema = dataclasses.replace(encoder.schema, columns=tuple(map(erased, encoder.schema.columns)))
    return contents._replace(encoder=dataclasses.replace(encoder, schema=schema))


def _without_classes(contents: Contents, before: Array) -> Contents:
    if contents.options.is_regression or len(before) == len(contents.classes):
        return contents
    gone, options = set(texts_of(before)) - set(texts_of(contents.classes)), contents.options
    if isinstance(weights := options.class_weight, dict):
        options = options.changed(class_weight={c: weights[c] for c in weights if c not in gone})
    warnings = [w for w in contents.history["warnings"] if not any(quoted(c) in w for c in gone)]
    return contents._replace(options=options, history=contents.history | {"warnings": warnings})


def forget(contents: Contents, before: Contents, removed: Array) -> Contents:
    """`contents` are those of `before`, less the `removed` rows."""
    values = before.rows.take(removed).values
    contents = contents._replace(encoder=contents.encoder.with_words_of(values, -1))
    contents = _without_categories(contents, values)
    return _without_classes(contents, before.classes)
