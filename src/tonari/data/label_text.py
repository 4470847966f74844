"""Labels and IDs of two sources match by their text, so that 7 is "7"."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari.data.cells import as_text
from tonari.data.inference.money import with_currency_last
from tonari.data.inference.numerals import parse_numeral, value_of
from tonari.data.typography import are_typed_alike, plain_text, without_bytes_prefix
from tonari.voting.tally import UNSEEN

_PLAIN_TYPES = ("integer", "floating", "mixed-integer-float", "boolean")


def texts_of(labels: Array) -> list[str]:
    if labels.dtype.kind in "iu":
        return list(map(str, labels.tolist()))
    cells = labels.tolist() if labels.dtype == object else labels
    return [cell if type(cell) is str else as_text(cell) for cell in cells]


def numbers_of(texts: Iterable[str]) -> Array:
    """The number that each text spells, or NaN."""
    numerals = map(parse_numeral, with_currency_last(list(texts), is_expected=False))
    return np.array([np.fmin(n.with_point, n.with_comma) if n else math.nan for n in numerals])


def plain(labels: Array) -> Array:
    """Keep numbers and truth values in their own type, and turn all else into `str` objects."""
    if labels.dtype.kind in "biuf":
        return labels.astype(np.float64) if labels.dtype.kind == "f" else labels
    if pd.api.types.infer_dtype(labels) in _PLAIN_TYPES:
        typed = np.array(labels.tolist())
        if typed.dtype.kind in "biuf":
            return typed
    return np.array(texts_of(labels), object)


def encode(labels: Array) -> tuple[Array, Array]:
    """The classes in order, and each row's class index. "2" comes before "10", as 2 does."""
    numbers, classes = pd.factorize(labels)
    if classes.dtype == object:
        values = np.nan_to_num(numbers_of(classes), nan=math.inf).tolist()
        order = np.array(sorted(range(len(classes)), key=lambda at: (values[at], classes[at])))
    else:
        order = np.argsort(classes)
    return classes[order], np.argsort(order).astype(np.int32)[numbers]


def _match_typography(classes: list[str], texts: list[str], indices: Array) -> None:
    """Give each unseen text the one class that is typed alike, unless a text has that already."""
    by_letters, taken = defaultdict(list), set(indices.tolist())
    for at, text in enumerate(classes):
        by_letters[plain_text(without_bytes_prefix(text))].append(at)
    for row in np.flatnonzero(indices == UNSEEN):
        text = texts[row]
        alike = [at for at in by_letters[plain_text(text)] if are_typed_alike(text, classes[at])]
        if len(alike) == 1 and alike[0] not in taken:
            indices[row] = alike[0]


def indices_among(classes: Array, labels: Array) -> Array:
    """Each label's class index, or UNSEEN.

    A class that no label spells alike goes by its value or its letters, if no other has those.
    Among texts only whole numbers go by value, since "3.10" and "3.1" may be two sections.
    """
    numbers, distinct = pd.factorize(labels)
    known, texts = {text: at for at, text in enumerate(texts_of(classes))}, texts_of(distinct)
    indices = np.array([known.get(text, UNSEEN) for text in texts], np.int32)
    if (indices == UNSEEN).any():
        values, taken = list(map(value_of, known)), set(indices.tolist())
        counts, has_numbers = (
            Counter(values),
            "f" in (classes.dtype.kind, plain(distinct).dtype.kind),
        )
        by_value = {
            value: at
            for at, value in enumerate(values)
            if value is not None and counts[value] == 1 and at not in taken
        }
        for at in np.flatnonzero(indices == UNSEEN):
            value = value_of(texts[at])
            if value is not None and (value.is_integer() or has_numbers):
                indices[at] = by_value.get(value, UNSEEN)
    if (indices == UNSEEN).any():
        _match_typography(list(known), texts, indices)
    return np.asarray(indices[numbers])


def respelt(classes: Array, labels: Array) -> Array:
    """Labels as text, in the spelling of their class if they have one."""
    indices = indices_among(classes, labels)
    own, theirs = (np.array(texts_of(each), object) for each in (classes, labels))
    return np.where(indices == UNSEEN, theirs, own[indices.clip(0)])


def joined_labels(old: Array, new: Array) -> Array:
    """Join two arrays of labels: in the type of `old` if that loses nothing, or else as text."""
    if old.dtype == new.dtype != object:
        return np.concatenate([old, new])
    texts = np.array(texts_of(new), object)
    if old.dtype != object:
        numbers = (texts == "True") if old.dtype == bool else pd.to_numeric(texts, errors="coerce")
        both = np.concatenate([old, numbers])
        if texts_of(both[len(old) :]) == texts.tolist():
            with np.errstate(invalid="ignore"):
                narrow = both.astype(old.dtype)
            return narrow if (narrow == both).all() else both
    return np.concatenate([np.array(texts_of(old), object), texts])


def is_missing(cells: Array) -> Array:
    return np.asarray(pd.isna(cells) | (cells == "" if cells.dtype.kind == "U" else False))
