"""Finds which of a table's columns are of use, and what each one holds."""

import re
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari._utils.notices import Notices, joined, quoted
from tonari.encoding.schema import CATEGORICAL, DATE, NUMBER, TEXT, Column
from tonari.encoding.text.words import word_count

MIN_ID_ROWS = 10  # fewer rows may all differ by chance
FEW_VALUES = 20
SENTENCE_WORDS, PHRASE_WORDS = 4, 2
WORD_SAMPLE = 1000
ID_DIGITS = 9
WIDEST_ID_STEP = 20
LARGEST_ID = 2.0**64  # every larger float is whole, whatever it measures
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]|^unnamed: \d+$|^(index|row|no|nr)\.?$)|[a-z]I[dD]$"
)
_CODE_NAME = re.compile(r"(?i)(^|[\W_])(number|no|nr|key|code)\.?$")
_REMEDIES = {
    TEXT: "To match it word for word, name it with --text.",
    "ID-like": "If new rows will have other values in it, name it with --group or --drop.",
}


def survey(
    frame: Any,
    forced: Collection[str],
    notices: Notices,
    texts: Collection[str] = (),
    categories: Collection[str] = (),
    is_telling: Callable[[str], bool] = lambda _name: False,
) -> tuple[list[Column], dict[str, str]]:
    """The columns to use, and why each other one is dropped.

    The `forced` columns are always used, and so are `texts`, as free text, and `categories`. One
    that looks like an ID or like free text is taken as categories if it `is_telling`.
    """
    used, dropped = [], {}
    for name, cells in frame.items():
        kind = {"f": NUMBER, "M": DATE}.get(cells.dtype.kind, CATEGORICAL)
        if not cells.notna().any():
            dropped[name] = "empty"
        elif name in texts and kind != CATEGORICAL:
            raise ValueError(f"--text names {quoted(name)}, but that column holds {kind}s.")
        elif name in texts:
            used.append(Column(name, TEXT))
        elif name in categories and kind == DATE:
            raise ValueError(f"--category names {quoted(name)}, but that column holds dates.")
        elif name in categories:
            used.append(Column(name, CATEGORICAL))
        elif name in forced or not (reason := why_useless(name, cells)):
            used.append(Column(name, kind))
        elif reason != "constant" and is_telling(name):
            used.append(Column(name, CATEGORICAL))
            remedy = _REMEDIES[reason]
            notices.say(
                "telling-column",
                f"Kept column {quoted(name)} ({reason}), since it goes with the label. {remedy}",
            )
        else:
            dropped[name] = reason
    reasons = joined((f"{quoted(name)} ({reason})" for name, reason in dropped.items()), 20)
    remedy = "To keep one, name it with --use"
    if any(frame[name].dtype == object and dropped[name] != "constant" for name in dropped):
        remedy += ", or with --text to match its words"
    if not used:
        raise ValueError(
            f"No column is left to go by: {reasons}. {remedy}."
            if dropped
            else "There is no column to classify by, beside the label and those set aside."
        )
    if dropped:
        notices.say("dropped-columns", f"Dropped the columns {reasons}. {remedy}.")
    return used, dropped


def free_text_columns(frame: Any, forced: Collection[str], *, only_if_alone: bool) -> list[str]:
    """The columns to take as free text unasked; perhaps only where no other one is of use.

    Failing plain free text, short phrases that all differ will do, or a lone column of sentences.
    """
    sentences, phrases, useful, has_dates = [], [], [], False
    for name, cells in frame.items():
        reason = why_useless(name, cells) if cells.notna().any() else "empty"
        if cells.dtype.kind == "M" and name not in forced:
            has_dates = has_dates or not reason
        elif name in forced or not reason:
            useful.append(name)
        elif reason == TEXT:
            sentences.append(name)
        elif (
            reason == "ID-like"
            and cells.dtype == object
            and _mean_words(cells.value_counts()) >= PHRASE_WORDS
        ):
            phrases.append(name)
        if only_if_alone and len(useful) > 1:
            return []
    if len(useful) == 1 and not sentences and useful[0] not in forced:
        cells = frame[useful[0]]
        if cells.dtype == object and _mean_words(cells.value_counts()) >= SENTENCE_WORDS:
            return useful
    # A date alone is seldom what sentences should give way to. Short phrases may be mere names.
    if only_if_alone and (useful or (has_dates and not sentences)):
        return []
    return sentences or phrases


def is_named_as_id(name: str) -> bool:
    return bool(_ID_NAME.search(name))


def _mean_words(sizes: Any) -> float:
    return float(np.mean([word_count(text) for text in sizes.index[:WORD_SAMPLE]]))


def why_useless(name: str, cells: Any) -> str | None:
    """A column with one value and some missing cells is not constant: those tell rows apart."""
    if cells.dtype == object:
        sizes = cells.value_counts()
        if len(sizes) == 1 and sizes.sum() == len(cells):
            return "constant"
        return _why_useless_text(name, sizes, len(cells))
    values = cells.to_numpy()
    if (values == values[0]).all():
        return "constant"
    return "ID-like" if values.dtype.kind == "f" and _are_serial_numbers(name, values) else None


def _are_serial_numbers(name: str, cells: Array) -> bool:
    """Differing in every row is not enough: incomes do too."""
    values = cells[~np.isnan(cells)]
    if len(values) < len(cells) / 2 or (values != np.floor(values)).any():
        return False
    if values.min() < 0 or values.max() > LARGEST_ID:
        return False
    count = len(pd.unique(values))
    if _ID_NAME.search(name):
        return count == len(values) or count > FEW_VALUES
    if count < max(len(values), MIN_ID_ROWS):
        return False
    step = np.ptp(values) / count
    is_dense = step < 2  # with gaps where test rows were
    is_rising = count > FEW_VALUES and step < WIDEST_ID_STEP and (np.diff(values) > 0).all()
    fewest, most = (len(str(int(value))) for value in (values.min(), values.max()))
    return bool(is_dense or is_rising or fewest == most >= ID_DIGITS or _CODE_NAME.search(name))


def _why_useless_text(name: str, sizes: Any, rows: int) -> str | None:
    present, count, singles = sizes.sum(), len(sizes), int((sizes == 1).sum())
    if _mean_words(sizes) >= SENTENCE_WORDS and singles >= max(3, count / 2):
        return TEXT
    if count == present >= min(rows, MIN_ID_ROWS):
        return "ID-like"
    if count > FEW_VALUES and (count > present / 2 or _ID_NAME.search(name)):
        return "ID-like"
    return None
