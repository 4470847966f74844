"""Numbers as people type them: 1234.5, 1.234,5, (12), $3, 40 kg and 14:35."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from tonari._utils.arrays import Array

# In lower case. These mean a missing value in any column but the label.
MISSING = frozenset({"", "?", "na", "n/a", "n.a.", "nan", "null", "#n/a", "<na>", "nat", "\\n"})
# These mean one only among numbers or dates: elsewhere "none" and "-" are categories.
NO_VALUE = frozenset(
    {"none", "nil", "missing", "unknown", "-", "--", "–", "—", ".", "..", "*"}
    | {sign + word for sign in ("", "+", "-") for word in ("inf", "infinity", "∞")}
    | {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
COMMON_MISSING = ("", " ", "?", " ?", "NA", " NA", "N/A", "n/a", "NULL", "null")
_AS_NAN = dict.fromkeys(COMMON_MISSING, "nan")

_CURRENCIES = "$€£¥₹₩₽"
_NUMERAL = re.compile(
    rf"""(?P<bracket>\()?
    (?P<before>[-+]?(?:[{_CURRENCIES}]\ ?[-+]?)?)
    (?P<digits>[.,]?[0-9](?:[0-9.,'\ ]{{0,400}}[0-9])?[.,]?)
    (?P<exponent>[eE][-+]?[0-9]+)?
    (?P<minus>-)?
    \ ?(?P<unit>[%{_CURRENCIES}]|(?:°|[^\W\d_])(?:[^\W\d]|/){{0,11}}[23]?)?
    (?(bracket)\))""",
    re.VERBOSE,
)
_PLAIN = re.compile(r"[-+]?[0-9]+(?:\.[0-9]+)?")
_CLOCK = re.compile(
    r"(?:([0-9]{1,9}) days?,? )?([0-9]{1,4}):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))?"
)
_DIGITS = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}([{other}' ])[0-9]{{3}}(?:\1[0-9]{{3}})*)(?:[{mark}][0-9]*)?"
    )
    for mark, other in (".,", ",.")
}


class Numeral(NamedTuple):
    """Its value under either decimal mark: NaN where it cannot be read with that one."""

    with_point: float
    with_comma: float
    unit: str = ""

    @property
    def mark(self) -> str | None:
        """The decimal mark that it proves."""
        if math.isnan(self.with_point) == math.isnan(self.with_comma):
            return None
        return "," if math.isnan(self.with_point) else "."

    @property
    def is_ambiguous(self) -> bool:
        return self.with_point < self.with_comma or self.with_point > self.with_comma


def _value(digits: str, exponent: str, mark: str) -> float:
    found = _DIGITS[mark].fullmatch(digits)
    if not found or (found[1] and exponent):
        return math.nan
    return float(digits.replace(found[1] or " ", "").replace(",", ".") + exponent)


def _seconds(text: str) -> Numeral | None:
    """Of a time of day, or of a duration."""
    if ":" not in text or not (found := _CLOCK.fullmatch(text)):
        return None
    days, hours, minutes, seconds = map(float, found.groups("0"))
    total = ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    return Numeral(total, total)


def parse_numeral(text: str) -> Numeral | None:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
        text = text.replace("−", "-").replace("–", "-").replace("\u2019", "'")
    found = _NUMERAL.fullmatch(text)
    if not found:
        return _seconds(text)
    point, comma = (_value(found["digits"], found["exponent"] or "", mark) for mark in ".,")
    if math.isnan(point) and math.isnan(comma):
        return None
    sign = -1 if found["bracket"] or found["minus"] or "-" in found["before"] else 1
    unit = found["before"].strip("+- ") + (found["unit"] or "")
    return Numeral(sign * point, sign * comma, unit)


def value_of(text: str) -> float | None:
    """What 1, 1.0, +1, 01 and TRUE share, since programs save one value in all these ways."""
    if text.lower() in ("true", "false"):
        return float(text.lower() == "true")
    is_plain = _PLAIN.fullmatch(text) and abs(float(text)) < 2**53  # long codes would merge
    return float(text) if is_plain else None


def is_symbol(unit: str) -> bool:
    """Whether a bare number beside it is on the same scale, as 5 is beside $5 but not 5k or 5%."""
    return len(unit) == 1 and unit in _CURRENCIES


def decimal_mark(cells: Iterable[str], separator: str) -> str | None:
    """The mark that most of a file's first cells prove, or None if 1,234 could go either way."""
    marked = {cell for cell in cells if "," in cell or "." in cell}
    if separator != ";" and not any("," in cell for cell in marked):
        return "."
    numerals = {cell: found for cell in marked if (found := parse_numeral(cell.strip()))}
    marks = [numeral.mark for numeral in numerals.values()]
    if marks.count(",") > marks.count("."):
        return ","
    if "." in marks or separator == ",":
        return "."
    return None if separator == ";" or any("," in cell for cell in numerals) else "."


def plain_numbers(cells: Sequence[str], mark: str | None) -> Array | None:
    """The quick way, for cells that all hold a bare number or a common missing value."""
    joined = "\n".join(cells)
    # Python reads 18_25 as a number.
    if "_" in joined or (mark != "." and "." in joined):
        return None
    if mark == ",":
        parts = joined.replace(",", ".").split("\n")
        if len(parts) != len(cells):
            return None
        cells = parts
    for texts in (cells, map(_AS_NAN.get, cells, cells)):
        try:
            return np.fromiter(map(float, texts), np.float64, len(cells))
        except ValueError:
            continue
    return None
