"""Dates as people type them. Those with a time zone are brought to UTC."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tonari._utils.arrays import Array
from tonari.data.cells import TOP_CELLS, Texts, cast_or_none
from tonari.data.inference.numerals import with_nulls

DATETIME = "datetime64[us]"

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
_TIME = (
    r"(?:(?:T|,? +)(?P<time>\d\d?:\d\d(?::\d\d(?:\.\d+)?)?)"
    r" ?(?P<half>[AP]M)? ?(?:Z|UTC|GMT|(?P<offset>[-+]\d\d(?::?\d\d)?))?)?"
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
# ISO 8601 with no separators. A day alone, such as 20141013, is a number.
_COMPACT = re.compile(r"([12][0-9]{3})([0-9]{2})([0-9]{2})[T _]([0-9]{2})([0-9]{2})([0-9]{2})?(.*)")
_FORMS = [
    re.compile(form + _TIME, re.IGNORECASE | re.ASCII)
    for form in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        # With dots the day comes first everywhere. 1.2.10 is more likely a version.
        r"(?=\d\d\.\d\d\.|\d+\.\d+\.\d{4})(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4}|\d\d)",
        r"(?P<first>\d\d?)(?P<mark>[-/])(?P<second>\d\d?)(?P=mark)(?P<year>\d{4}|\d\d)",
        _DAY + r"\.?[- ](?P<month>[a-z]{3,9})\.?,?[- ](?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]{3,9})\.? " + _DAY + r",? (?P<year>\d{4})",
    )
]


class Date(NamedTuple):
    """A date in ISO 8601, under either order of day and month: None where that cannot be."""

    dmy: str | None
    mdy: str | None

    @property
    def order(self) -> str | None:
        """The only order that it can have, or None."""
        return None if self.dmy and self.mdy else "dmy" if self.dmy else "mdy"


def _iso(parts: dict[str, str], month: str, day: str) -> str | None:
    """Spell a date in ISO 8601, or return None if the month or the day is out of range."""
    month_number = int(month) if month.isdecimal() else _MONTHS.get(month.lower(), 0)
    if not (1 <= month_number <= 12 and 1 <= int(day) <= 31):
        return None
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 2000 if year < 69 else 1900  # as POSIX does
    hour, _, rest = (parts["time"] or "0:00").partition(":")
    hours = int(hour) % 12 + 12 * (parts["half"].upper() == "PM") if parts["half"] else int(hour)
    return f"{year:04}-{month_number:02}-{int(day):02}T{hours:02}:{rest}{parts['offset'] or 'Z'}"


def parse_date(text: str) -> Date | None:
    """Parse one cell, or return None if it is not a date."""
    if compact := _COMPACT.fullmatch(text):
        text = "{}-{}-{}T{}:{}:{}{}".format(*compact.groups("00"))
    for form in _FORMS:
        if found := form.fullmatch(text):
            parts = found.groupdict()
            if "first" in parts:
                first, second = parts["first"], parts["second"]
                date = Date(_iso(parts, second, first), _iso(parts, first, second))
            else:
                iso = _iso(parts, parts["month"], parts["day"])
                date = Date(iso, iso)
            return date if any(date) else None
    return None


def _iso_dates(texts: Texts) -> Array | None:
    """Convert a column of ISO 8601 dates and missing values, or return None for any other."""
    if any(map(_COMPACT.fullmatch, texts[:TOP_CELLS].to_pylist())):
        texts = pc.replace_substring_regex(texts, f"^{_COMPACT.pattern}", r"\1-\2-\3T\4:\5:\6\7")
    times = cast_or_none(texts, pa.timestamp("us"), with_nulls)
    return cast_or_none(texts, pa.timestamp("us", "UTC"), with_nulls) if times is None else times


def _year_last_dates(texts: Texts, order: str | None) -> tuple[Array, str | None] | None:
    """Convert dates such as 25/3/2024 14:05, unless both orders fit and none is given."""

    def in_order(mark: str, iso: str) -> Array | None:
        def as_iso(some: Texts) -> Texts:
            parts = rf"^(\d\d?){mark}(\d\d?){mark}(\d{{4}})( \d\d?:|$)"
            turned = pc.replace_substring_regex(with_nulls(some), parts, iso)
            return pc.replace_substring_regex(turned, r"([- ])(\d)\b", r"\10\2")

        return cast_or_none(texts, pa.timestamp("us"), as_iso)

    day_first, month_first = r"\3-\2-\1\4", r"\3-\1-\2\4"
    if (times := in_order(r"\.", day_first)) is not None:
        return times, order
    forms = {"dmy": day_first, "mdy": month_first}
    found = {each: in_order("/", forms[each]) for each in ([order] if order else forms)}
    fitting = [(times, each) for each, times in found.items() if times is not None]
    return fitting[0] if len(fitting) == 1 else None


def plain_dates(texts: Texts, order: str | None) -> tuple[Array, str | None] | None:
    """Convert a column of dates in one common form at once, or return None for any other.

    Also returns the order of day and month, if that was given or the column proves it.
    """
    # Arrow takes a few forms that are no dates here, such as 2024-03-25 14.
    if not all(map(parse_date, with_nulls(texts[:TOP_CELLS]).drop_null().to_pylist())):
        return None
    times = _iso_dates(texts)
    return _year_last_dates(texts, order) if times is None else (times, order)


def as_datetimes(values: Sequence[str | None] | pd.Series) -> Array:
    """Convert ISO 8601 text, or pandas' times, to UTC. A day that does not exist gives NaT."""
    times = pd.to_datetime(pd.Series(values), format="ISO8601", utc=True, errors="coerce")
    return np.asarray(times.dt.tz_localize(None).to_numpy(DATETIME))
