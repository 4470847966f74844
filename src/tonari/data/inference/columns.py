"""What a column's cells mean: numbers, dates or text."""

import datetime
import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari.data.inference.dates import DATETIME, Date, as_datetimes, parse_date
from tonari.data.inference.numerals import (
    MISSING,
    NO_VALUE,
    Numeral,
    is_symbol,
    parse_numeral,
    plain_numbers,
)
from tonari.data.names import fold, tidy
from tonari.data.rows import Kind, Layout

STRAY_SHARE = 0.05  # of a column's cells may be words, and it is still one of numbers or dates
MANY_VALUES = 10  # more different numbers than this are hardly the names of categories
FEW_WORDS = 3


def as_text(value: Any) -> str:
    """A typed value as a text table would hold it, so that 7, 7.0 and "7" are one category."""
    if isinstance(value, str):
        return str(value)  # NumPy's own kind of text becomes Python's
    if value is None or value is pd.NA or (not isinstance(value, np.ndarray) and value != value):
        return ""
    if isinstance(value, float | np.floating):
        return str(value).removesuffix(".0")
    if isinstance(value, datetime.datetime | np.datetime64):
        return str(pd.Timestamp(value)).removesuffix(" 00:00:00")
    return str(value)


class _Distinct(NamedTuple):
    """A column as its different texts, so that each is parsed once."""

    texts: list[str]
    codes: Array

    @classmethod
    def of(cls, cells: Array) -> "_Distinct":
        if cells.dtype != object:
            codes, values = pd.factorize(cells, use_na_sentinel=False)
            return cls([as_text(value) for value in values], codes)
        # Not pandas, whose hash table ends a text at a NUL.
        places = {text: at for at, text in enumerate(dict.fromkeys(cells))}
        codes = np.fromiter(map(places.__getitem__, cells), np.intp, len(cells))
        return cls([tidy(text) for text in places], codes)

    def spread(self, values: Any, dtype: Any = object) -> Array:
        return np.asarray(np.array(values, dtype)[self.codes])

    def first_row(self, among: list[int]) -> int:
        return int(np.isin(self.codes, among).argmax())


def as_typed(cells: Array) -> Array:
    """For labels and IDs: only an empty cell is missing, and is None."""
    if cells.dtype == object or cells.dtype.kind == "M":
        distinct = _Distinct.of(cells)
        return distinct.spread([text or None for text in distinct.texts])
    if cells.dtype.kind == "f" and np.isnan(cells).any():
        return np.where(np.isnan(cells), None, cells)  # type: ignore[call-overload,no-any-return]
    return cells


def _category(text: str) -> str | None:
    lower = text.lower()
    # Each program has its own spelling of a truth value.
    return None if lower in MISSING else lower if lower in ("true", "false") else text


@dataclass
class ColumnReader:
    """Types one column. What its first cells settle holds for every later batch."""

    name: str
    source: str
    place: str  # what the source calls a row: "line" or "row"
    notices: list[str]
    kind: Kind | None = None
    decimal: str | None = "."
    is_decimal_given: bool = False
    date_order: str | None = None
    like: Layout = field(default_factory=Layout)
    is_batched: bool = False
    unit: str | None = None
    _is_first: bool = True
    _said: set[str] = field(default_factory=set)

    def read(self, cells: Array, lines: Array) -> Array:
        """`cells` are numbers, truth values, datetimes, or objects that are all `str`."""
        values = self._read(cells, lines)
        if self.kind == "number" and (is_infinite := np.isinf(values)).any():
            self._say_once(
                "infinite",
                f"{self._at(lines[is_infinite.argmax()])} has an infinite value. "
                "Such cells are read as missing.",
            )
            values = np.where(is_infinite, np.nan, values)
        if self.kind == "number" and self.name in self.like.units and not np.isnan(values).all():
            self._check_unit(self.like.units[self.name])
        self._is_first = False
        return values

    def _read(self, cells: Array, lines: Array) -> Array:
        if self.kind in (None, "number"):
            if cells.dtype.kind in ("fiub" if self.kind else "fiu"):
                self.kind = "number"
                return cells.astype(np.float64, copy=False)
            if cells.dtype == object:
                numbers = plain_numbers(cells.tolist(), self.decimal)
                if numbers is not None:
                    self.kind = "number"
                    return numbers
        if self.kind in (None, "date") and cells.dtype.kind == "M":
            self.kind = "date"
            return cells.astype(DATETIME)

        distinct = _Distinct.of(cells)
        if self.kind in (None, "number"):
            numerals = self._with_one_unit([parse_numeral(text) for text in distinct.texts])
            if self._accepts("number", numerals, distinct, lines):
                return self._numbers(numerals, distinct, lines)
        if self.kind in (None, "date"):
            dates = [parse_date(text) for text in distinct.texts]
            if self._accepts("date", dates, distinct, lines):
                return self._dates(dates, distinct, lines)
        self.kind, self.unit = "text", None
        return distinct.spread([_category(text) for text in distinct.texts])

    def _check_unit(self, trained: str) -> None:
        column = f"Column {self.name!r} of {self.source}"
        if self.unit and fold(self.unit) != fold(trained):
            raise ValueError(f"{column} is in {self.unit!r}, but was in {trained!r} in training.")
        if not self.unit and trained == "%":
            self._say_once("unit", f"{column} was in % in training, so 10 is read as 10%.")

    def _at(self, line: int) -> str:
        return f"Column {self.name!r} of {self.source}, {self.place} {line},"

    def _example(self, among: list[int], distinct: _Distinct, lines: Array) -> str:
        row = distinct.first_row(among)
        text = distinct.texts[distinct.codes[row]]
        return f"{self._at(lines[row])} has {text if len(text) <= 40 else text[:40] + '…'!r}"

    def _say_once(self, topic: str, notice: str) -> None:
        if topic not in self._said:
            self._said.add(topic)
            self.notices.append(notice)

    def _with_one_unit(self, numerals: list[Numeral | None]) -> list[Numeral | None]:
        """A unit is dropped only if every number has it: 2k beside 500 is not 2."""
        if self.unit is None and (units := {numeral.unit for numeral in numerals if numeral}):
            if len(units) == 2 and "" in units and is_symbol(max(units)):
                units.remove("")
            self.unit = units.pop() if len(units) == 1 else ""
        return [
            numeral if numeral and numeral.unit in ("", self.unit) else None for numeral in numerals
        ]

    def _accepts(self, kind: Kind, parsed: list[Any], distinct: _Distinct, lines: Array) -> bool:
        """Whether this is a column of that kind, in which case other cells count as missing."""
        good = [at for at, value in enumerate(parsed) if value]
        if not good and self.kind is None:
            return False
        strays = [
            at
            for at, text in enumerate(distinct.texts)
            if not parsed[at] and text.lower() not in MISSING
        ]
        words = [at for at in strays if distinct.texts[at].lower() not in NO_VALUE]
        counts = np.bincount(distinct.codes, minlength=len(parsed))
        good_count, word_count = int(counts[good].sum()), int(counts[words].sum())
        if self.kind is None:
            is_rare = word_count <= max(STRAY_SHARE * (good_count + word_count), good_count >= 3)
            is_filler = len(good) > MANY_VALUES and len(words) <= FEW_WORDS
            if not is_rare and not is_filler:
                if good_count >= word_count or len(good) > max(MANY_VALUES, len(words)):
                    self.notices.append(
                        f"{self._example(words, distinct, lines)}. As {word_count:,} of its cells "
                        f"are not {kind}s, it is read as text, though {good_count:,} are."
                    )
                return False
        elif self._is_first and not good and len(words) > 1:
            raise ValueError(
                f"{self._example(words, distinct, lines)}, but held {kind}s in training."
            )
        if strays:
            share = "" if self.is_batched else f"({counts[strays].sum():,} of {len(lines):,}) "
            self._say_once(
                "strays",
                f"{self._example(strays, distinct, lines)}, which is not a {kind}. Such cells "
                f"{share}are read as missing.",
            )
        self.kind = kind
        return True

    def _numbers(self, numerals: list[Numeral | None], distinct: _Distinct, lines: Array) -> Array:
        proven = {numeral.mark for numeral in numerals if numeral} - {None}
        mark = self.decimal
        if not self.is_decimal_given and proven - {mark}:
            mark = next(iter(proven)) if len(proven) == 1 else None
        if unsure := [
            at for at, numeral in enumerate(numerals) if numeral and numeral.is_ambiguous
        ]:
            if mark is None and not proven and (mark := self.like.decimal):
                example = self._example(unsure, distinct, lines)
                self._say_once("thousands", f"{example}. As in training, {mark!r} marks decimals.")
            if mark is None:
                raise ValueError(
                    f"{self._example(unsure, distinct, lines)}, whose mark could set off decimals "
                    "or thousands. Name the decimal mark: --decimal point or --decimal comma."
                )
            grouped = [at for at in unsure if mark not in distinct.texts[at]]
            if grouped and not self.is_decimal_given and mark not in proven:
                self._say_once(
                    "thousands",
                    f"{self._example(grouped, distinct, lines)}, which is read as thousands; "
                    "see --decimal.",
                )
        self.decimal = mark if proven else self.decimal
        if self.unit:
            self._say_once(
                "unit", f"Column {self.name!r} of {self.source} is read without its {self.unit!r}."
            )
        values = [
            math.nan
            if numeral is None
            else numeral.with_comma
            if (numeral.mark or mark) == ","
            else numeral.with_point
            for numeral in numerals
        ]
        return distinct.spread(values, np.float64)

    def _dates(self, dates: list[Date | None], distinct: _Distinct, lines: Array) -> Array:
        proven = {date.order for date in dates if date} - {None}
        if self.date_order is None and len(proven) == 1:
            self.date_order = next(iter(proven))
        unsure = [at for at, date in enumerate(dates) if date and date.dmy != date.mdy]
        if unsure and self.date_order is None and not proven and self.like.date_order:
            self.date_order = self.like.date_order
            example = self._example(unsure, distinct, lines)
            self._say_once("order", f"{example}. As in training, its order is {self.date_order}.")
        if unsure and self.date_order is None:
            raise ValueError(
                f"{self._example(unsure, distinct, lines)}, and its dates do not settle whether "
                "the day or the month comes first. Say which: --date-order dmy or --date-order mdy."
            )
        if against := [at for at in unsure if not getattr(dates[at], self.date_order or "")]:
            raise ValueError(
                f"{self._example(against, distinct, lines)}, which is no date in the order "
                f"{self.date_order}; see --date-order."
            )
        times = as_datetimes([date and getattr(date, self.date_order or "dmy") for date in dates])
        if impossible := [at for at in np.flatnonzero(np.isnat(times)).tolist() if dates[at]]:
            self._say_once(
                "impossible",
                f"{self._example(impossible, distinct, lines)}, which is not in the calendar. "
                "Such cells are read as missing.",
            )
        return distinct.spread(times, DATETIME)
