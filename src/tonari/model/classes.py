"""Labels as classes. Labels of two files match by their text, so that 7 is "7"."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari._utils.notices import Notices, counted, listed, quoted
from tonari.data.cells import as_text
from tonari.data.inference.numerals import MISSING, NO_VALUE, parse_numeral, value_of
from tonari.data.names import fold
from tonari.voting.labels import with_reject_label
from tonari.voting.tally import UNSEEN

MAX_CLASSES = 100_000
FEW_DECIMALS, FEW_WHOLE_NUMBERS = 10, 20
CONTINUOUS = "looks continuous"
_SHOWN = 5
_PLAIN_TYPES = ("integer", "floating", "mixed-integer-float", "boolean")


def texts_of(labels: Array) -> list[str]:
    if labels.dtype.kind in "iu":
        return list(map(str, labels.tolist()))
    cells = labels.tolist() if labels.dtype == object else labels
    return [cell if type(cell) is str else as_text(cell) for cell in cells]


def _numbers_of(texts: Iterable[str]) -> Array:
    """The number that each text spells, or NaN."""
    numerals = map(parse_numeral, texts)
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
        values = np.nan_to_num(_numbers_of(classes), nan=math.inf).tolist()
        order = np.array(sorted(range(len(classes)), key=lambda at: (values[at], classes[at])))
    else:
        order = np.argsort(classes)
    return classes[order], np.argsort(order).astype(np.int32)[numbers]


def indices_among(classes: Array, labels: Array) -> Array:
    """Each label's class index, or UNSEEN.

    A class that no label spells alike goes by its value, unless another class has that value too.
    """
    numbers, distinct = pd.factorize(labels)
    known, texts = {text: at for at, text in enumerate(texts_of(classes))}, texts_of(distinct)
    indices = np.array([known.get(text, UNSEEN) for text in texts], np.int32)
    if (indices == UNSEEN).any():
        values, taken = list(map(value_of, known)), set(indices.tolist())
        counts = Counter(values)
        by_value = {
            value: at
            for at, value in enumerate(values)
            if value is not None and counts[value] == 1 and at not in taken
        }
        for at in np.flatnonzero(indices == UNSEEN):
            value = value_of(texts[at])
            indices[at] = UNSEEN if value is None else by_value.get(value, UNSEEN)
    return np.asarray(indices[numbers])


def respelt(classes: Array, labels: Array) -> Array:
    """Labels as text, in the spelling of their class if they have one."""
    indices = indices_among(classes, labels)
    own, theirs = (np.array(texts_of(each), object) for each in (classes, labels))
    return np.where(indices == UNSEEN, theirs, own[indices.clip(0)])


def are_numbers(labels: Array) -> bool:
    return not np.isnan(_numbers_of(texts_of(labels))).any()


def has_decimals(labels: Array) -> bool:
    return bool((_numbers_of(texts_of(labels)) % 1 > 0).any())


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


def answers(classes: Array, reject_label: Any) -> Array:
    """The classes, and then the label of rejected rows. The default is never a class."""
    taken = set(texts_of(classes))
    if reject_label is None:
        reject_label = "rejected" if classes.dtype.kind in "Ob" else -1
        while as_text(reject_label) in taken:
            is_text = isinstance(reject_label, str)
            reject_label = f"({reject_label})" if is_text else reject_label - 1
    elif as_text(reject_label) in taken:
        raise ValueError(f"--reject-label {quoted(reject_label)} is also a class; use another.")
    elif isinstance(reject_label, str) and classes.dtype.kind in "iuf":
        is_number = (
            reject_label.removeprefix("-").isdecimal() and str(int(reject_label)) == reject_label
        )
        reject_label = int(reject_label) if is_number else reject_label
    return with_reject_label(classes, reject_label)


def why_not_classes(classes: Array, sizes: Array, *, is_column: bool) -> str | None:
    """Say why these labels are probably not classes, or return None.

    Labels that were passed apart from a table were meant as labels, unless they are decimals.
    """
    count, rows = len(classes), int(sizes.sum())
    values = _numbers_of(texts_of(classes)) if classes.dtype == object else classes.astype(float)
    is_numeric = np.isnan(values).sum() <= count // FEW_WHOLE_NUMBERS
    values, is_sparse = values[~np.isnan(values)], 2 * count > rows
    if is_numeric and (values % 1).any() and (count > FEW_DECIMALS or is_sparse):
        return CONTINUOUS
    if count == rows or (is_column and is_sparse and count > FEW_WHOLE_NUMBERS):
        return CONTINUOUS if is_numeric else "looks like an ID"
    if not (is_column and is_numeric and count > FEW_WHOLE_NUMBERS):
        return None
    is_numbering = values.min() in (0, 1) and values.max() <= 1.1 * count
    # Codes are scattered. A run of numbers from elsewhere than 0 or 1 is more likely ages or years.
    are_codes = sizes.min() >= max(5, sizes.max() / 10) and np.ptp(values) > 2 * count
    is_peaked = sizes.max() > 100 * np.median(sizes)
    return None if are_codes or (is_numbering and not is_peaked) else CONTINUOUS


def likely_label_columns(frame: Any) -> list[str]:
    """The names of the columns with few values, those of text first."""
    counts = frame.head(10_000).nunique()
    few = counts[(counts > 1) & (counts <= min(50, len(frame) / 2))]
    return sorted(few.index, key=lambda name: (frame[name].dtype != object, few[name]))


def remark_on(classes: Array, sizes: Array, notices: Notices) -> None:
    texts = texts_of(classes)
    if odd := [t for t in texts if t.lower() in MISSING or t.lower() in NO_VALUE - {"-"}]:
        notices.add(
            f"The labels {listed(odd)} look like missing values, and are taken as classes. "
            "Leave a cell empty for a row with no label."
        )
    spellings: dict[Any, list[str]] = {}
    for text, value in zip(texts, _numbers_of(texts), strict=True):
        spellings.setdefault(fold(text) if math.isnan(value) else value, []).append(text)
    for alike in [each for each in spellings.values() if len(each) > 1][:_SHOWN]:
        notices.add(
            f"The labels {listed(alike)} differ only in letter case or spelling, and are taken as "
            "different classes."
        )
    if len(lone := classes[sizes == 1]):
        verb = "has" if len(lone) == 1 else "have"
        notices.add(
            f"{counted(len(lone), 'class', 'classes')} {verb} only one row: {listed(lone)}."
        )
