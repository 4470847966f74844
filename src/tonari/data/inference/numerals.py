"""Numbers as people type them: 1234.5, 1.234,5, (12), $3, 40 kg and 14:35."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tonari._utils.arrays import Array
from tonari.data.cells import NUMBER_SUFFIX, Distinct, Texts, cast_or_none

# In lower case. These mean a missing value in any column but the label.
MISSING = frozenset({"", "?", "na", "n/a", "n.a.", "nan", "null", "#n/a", "<na>", "nat", "\\n"})
# These mean one only among numbers or dates: elsewhere "none" and "-" are categories.
NO_VALUE = frozenset(
    {"none", "nil", "missing", "unknown", "-", "--", "–", "—", ".", "..", "*"}
    | {sign + word for sign in ("", "+", "-") for word in ("inf", "infinity", "∞")}
    | {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
_COMMON_MISSING = ("", "?", "NA", "N/A", "n/a", "NULL", "null")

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
    """A number's value under either decimal mark: NaN where it cannot have that one."""

    with_point: float
    with_comma: float
    unit: str = ""

    @property
    def mark(self) -> str | None:
        """The only decimal mark that it can have, or None."""
        if math.isnan(self.with_point) == math.isnan(self.with_comma):
            return None
        return "," if math.isnan(self.with_point) else "."

    @property
    def is_ambiguous(self) -> bool:
        return self.with_point < self.with_comma or self.with_point > self.with_comma

    def value(self, mark: str) -> float:
        return self.with_comma if (self.mark or mark) == "," else self.with_point


def _value(digits: str, exponent: str, mark: str) -> float:
    found = _DIGITS[mark].fullmatch(digits)
    if not found or (found[1] and exponent):
        return math.nan
    return float(digits.replace(found[1] or " ", "").replace(",", ".") + exponent)


def _seconds(text: str) -> Numeral | None:
    """Parse a time of day or a duration, in seconds."""
    if ":" not in text or not (found := _CLOCK.fullmatch(text)):
        return None
    days, hours, minutes, seconds = map(float, found.groups("0"))
    total = ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    return Numeral(total, total)


def parse_numeral(text: str) -> Numeral | None:
    """Parse one cell, or return None if it is not a number."""
    is_stored, text = text.endswith(NUMBER_SUFFIX), text.strip()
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
    return Numeral(sign * point, sign * (point if is_stored else comma), unit)


def value_of(text: str) -> float | None:
    """The value that 1, 1.0, +1, 01 and TRUE all spell, or None for other text."""
    if text.lower() in ("true", "false"):
        return float(text.lower() == "true")
    is_plain = _PLAIN.fullmatch(text) and abs(float(text)) < 2**53  # long codes would merge
    return float(text) if is_plain else None


def shared_unit(found: Iterable[Numeral | None]) -> str | None:
    """The unit of every numeral, or "": 5 beside $5 is in dollars, but 2k beside 500 is not 2."""
    units = {numeral.unit for numeral in found if numeral}
    if len(units) == 2 and min(units) == "" and max(units) in set(_CURRENCIES):
        return max(units)
    return "" if len(units) > 1 else next(iter(units), None)


def decimal_mark(cells: Iterable[str], separator: str) -> str | None:
    """The mark that most of a file's first cells prove, or None if 1,234 could go either way."""
    marked = {cell for cell in cells if "," in cell or "." in cell}
    if separator != ";" and not any("," in cell for cell in marked):
        return "."
    shaped = shapes(pa.array(marked, pa.large_string())).to_pylist()
    numerals = {shape: found for shape in set(shaped) if (found := parse_numeral(shape))}
    marks = [numerals[shape].mark for shape in shaped if shape in numerals]
    if marks.count(",") > marks.count("."):
        return ","
    if "." in marks or separator == ",":
        return "."
    return None if separator == ";" or any("," in cell for cell in numerals) else "."


def with_nulls(texts: Texts) -> Texts:
    """Strip a column's padding, and turn the common spellings of a missing value into nulls."""
    texts = pc.utf8_trim_whitespace(texts)
    return pc.if_else(pc.is_in(texts, pa.array(_COMMON_MISSING)), None, texts)


def plain_numbers(texts: Texts, mark: str | None) -> Array | None:
    """Convert a column of bare numbers and missing values, or return None for any other."""
    if mark != "." and pc.any(pc.match_substring(texts, ".")).as_py():
        return None
    if mark == ",":
        texts = pc.replace_substring(texts, ",", ".")
    numbers = cast_or_none(texts, pa.float64())
    return cast_or_none(with_nulls(texts), pa.float64()) if numbers is None else numbers


def shapes(texts: Texts) -> Texts:
    """Turn each digit that follows a digit into 0, so that 1,234.56 kg becomes 1,200.50 kg.

    A shape has the unit and marks of its numerals, and a column has few shapes to parse.
    """
    _, offsets, data = texts.buffers()
    starts = np.frombuffer(offsets, np.int64, len(texts), 8 * texts.offset)
    characters = np.frombuffer(data, np.uint8)
    is_digit = (characters >= ord("0")) & (characters <= ord("9"))
    follows_digit = np.append(False, is_digit)
    follows_digit[starts] = False
    shaped = np.where(is_digit & follows_digit[:-1], np.uint8(ord("0")), characters)
    buffers = [None, offsets, pa.py_buffer(shaped)]
    return pa.Array.from_buffers(pa.large_string(), len(texts), buffers, offset=texts.offset)


def numbers_of(texts: Texts, shaped: Distinct, found: list[Numeral | None], mark: str) -> Array:
    """Convert a column, given the numeral that each of its shapes is, or None for NaN."""
    is_number = shaped.spread([bool(numeral) for numeral in found], bool)
    bare = texts = texts.filter(is_number)
    values, characters = None, "".join(shaped.texts)
    if NUMBER_SUFFIX not in characters and all(n.mark in (None, mark) for n in found if n):
        extras = {*(n.unit for n in found if n), *" '\xa0\u202f.,"} - {"", mark}
        for extra in filter(characters.__contains__, extras):
            bare = pc.replace_substring(bare, extra, "")
        values = cast_or_none(pc.replace_substring(bare, ",", "."), pa.float64())
    if values is None:  # rarer forms, such as (12) and 14:35
        distinct = Distinct.of(texts)
        parsed = map(parse_numeral, distinct.texts)
        values = distinct.spread([n.value(mark) if n else math.nan for n in parsed], np.float64)
    numbers = np.full(len(is_number), np.nan)
    numbers[is_number] = values
    return numbers
