"""Numbers as people type them: 1234.5, 1.234,5, (12), $3, 40 kg and 14:35."""

import functools
import math
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tonari._utils.arrays import Array
from tonari.data.cells import (
    NUMBER_SUFFIX,
    TOP_CELLS,
    Distinct,
    Texts,
    cast_or_none,
    characters_of,
    texts_from,
)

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
_BARE = re.compile(rb"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)")
_EXPONENT_OR_POWER = re.compile(r"[^\W\d_][-+]?[0-9]")
_COMMA_TO_POINT = bytes.maketrans(b",", b".")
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
        text = re.sub(r"\d", lambda digit: str(int(digit[0])), text)  # of any script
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
    numerals = {shape: found for shape in set(shaped) if (found := parse_shape(shape))}
    mark_of = {shape: numeral.mark for shape, numeral in numerals.items()}
    marks = list(map(mark_of.get, shaped))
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

    def with_points(some: Texts) -> Texts:
        if mark == ".":
            return some
        characters, offsets = characters_of(some)
        # A point that is not the known decimal mark must fail the cast.
        marks = bytes.maketrans(b".,", b"!." if mark == "," else b"!!")
        return texts_from(characters.translate(marks), offsets)

    numbers = cast_or_none(texts, pa.float64(), with_points)
    if numbers is None:
        return cast_or_none(texts, pa.float64(), lambda some: with_nulls(with_points(some)))
    return numbers


def without_unit(texts: Texts) -> tuple[Texts, str] | None:
    """Cut the unit from a column whose cells all end as its first does, or are missing."""
    first = next(
        (text for text in texts[:TOP_CELLS].to_pylist() if text not in _COMMON_MISSING), ""
    )
    numeral = parse_numeral(first)
    if not numeral or not numeral.unit or not first.endswith(numeral.unit):
        return None
    ending = first[len(first.removesuffix(numeral.unit).rstrip()) :]
    has_unit = pc.ends_with(texts, ending)
    cut = pc.binary_slice(texts.view(pa.large_binary()), 0, -len(ending.encode())).view(texts.type)
    if has_unit.false_count:
        if len(with_nulls(texts.filter(pc.invert(has_unit))).drop_null()):
            return None
        cut = pc.if_else(has_unit, cut, texts)
    return cut, numeral.unit


def shapes(texts: Texts) -> Texts:
    """Turn each digit that follows a digit into 0, so that 1,234.56 kg becomes 1,200.50 kg.

    A shape has the unit and marks of its numerals, and a column has few shapes to parse.
    """
    characters, offsets = characters_of(texts)
    digits = np.frombuffer(characters, np.uint8) - np.uint8(ord("0"))
    follows_digit = np.append(False, digits < 10)
    follows_digit[offsets] = False
    digits *= ~follows_digit[:-1] | (digits > 9)
    return texts_from(digits + np.uint8(ord("0")), offsets)


# Most shapes recur in every column and batch.
parse_shape = functools.lru_cache(1 << 12)(parse_numeral)


def _bare_numbers(
    texts: Texts, shaped: Distinct, found: list[Numeral | None], mark: str
) -> tuple[Array, Array]:
    """The rows, and values, of numerals that need only lose their unit and thousands marks."""
    units = "".join({numeral.unit for numeral in found if numeral})
    extras = f"{units.rstrip('23')} '\xa0\u202f{NUMBER_SUFFIX}.,".replace(mark, "").encode()
    bare = [shape.encode().translate(_COMMA_TO_POINT, extras) for shape in shaped.texts]

    def is_bare(numeral: Numeral | None, shape: str, text: bytes) -> bool:
        if not numeral or numeral.mark not in (None, mark) or _EXPONENT_OR_POWER.search(shape):
            return False
        return bool(_BARE.fullmatch(text)) and float(text) == numeral.value(mark)

    rows = np.flatnonzero(shaped.spread(list(map(is_bare, found, shaped.texts, bare)), bool))
    characters, _ = characters_of(texts if len(rows) == len(texts) else texts.take(rows))
    offsets = np.append(0, shaped.spread(list(map(len, bare)), np.int64)[rows].cumsum())
    numbers = texts_from(characters.translate(_COMMA_TO_POINT, extras), offsets)
    return rows, numbers.cast(pa.float64()).to_numpy()


def numbers_of(texts: Texts, shaped: Distinct, found: list[Numeral | None], mark: str) -> Array:
    """Convert a column, given the numeral that each of its shapes is, or None for NaN."""
    numbers = np.full(len(texts), np.nan)
    rows, values = _bare_numbers(texts, shaped, found, mark)
    numbers[rows] = values
    is_rare = shaped.spread([bool(numeral) for numeral in found], bool) & np.isnan(numbers)
    rare = Distinct.of(texts.filter(is_rare))  # such as (12) and 14:35
    parsed = map(parse_numeral, rare.texts)
    numbers[is_rare] = rare.spread([n.value(mark) if n else math.nan for n in parsed], np.float64)
    return numbers
