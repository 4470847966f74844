"""Numbers as people type them: 1234.5, 1.234,5, (12), $3, 40 kg and 14:35."""

import functools
import math
import re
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
from tonari.data.typography import plain_digits

# In lower case. These mean a missing value in any column but the label.
MISSING = frozenset({"", "?", "na", "n/a", "n.a.", "nan", "null", "#n/a", "<na>", "nat", "\\n"})
# These mean one only among numbers or dates: elsewhere "none" and "-" are categories.
NO_VALUE = frozenset(
    {"none", "nil", "missing", "unknown", "-", "--", "–", "—", ".", "..", "*"}
    | {sign + word for sign in ("", "+", "-") for word in ("inf", "infinity", "∞")}
    | {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
_COMMON_MISSING = ("", "?", "NA", "N/A", "n/a", "NULL", "null")

DASHES = ("-", "–", "—")
MANY_VALUES = 10  # more different numbers than this are hardly the names of categories
MAX_STRAY_SHARE = 0.05  # of a column's cells may be words, and it is still one of numbers or dates

_CURRENCY = "(?:[A-Z]{0,3}[$¢-¥\u058f\u060b\u09f3\u0e3f\u17db\u20a0-\u20cf])"  # as in € and R$
_UNIT = r"(?:(?:fl|sq|cu)\.?\ )?(?:°|[^\W\d_])(?:[^\W\d]|/|\.(?=[^\W\d_])){0,11}[23]?"
_NUMERAL = re.compile(
    rf"""(?P<outer>\(\ ?)?
    (?P<before>(?:[-+▲△]\ ?)?(?:(?:{_CURRENCY}|%)\ ?[-+]?)?)
    (?P<inner>(?(outer)|\(?))
    (?P<digits>[.,]?[0-9](?:[0-9.,'\ ]{{0,400}}[0-9])?[.,]?)
    (?P<exponent>[eE][-+]?[0-9]+)?
    (?P<minus>-)?(?P<closed>\))?
    \ ?(?:(?P<unit>%|{_CURRENCY}|{_UNIT})\.?)?
    (?P<end>\))?""",
    re.VERBOSE,
)
# Accounts show zero as a dash beside the currency.
_NO_AMOUNT = re.compile(rf"({_CURRENCY}) ?-|- ?({_CURRENCY})|- ([^\W\d_]{{1,3}})\.?")
_ARABIC_MARKS = str.maketrans("\u066b\u066c\u066a", ".'%")
_PLAIN = re.compile(r"[-+]?[0-9]+(?:\.[0-9]+)?")
_BARE = re.compile(rb"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)")
_EXPONENT_OR_POWER = re.compile(r"[^\W\d_][-+]?[0-9]")
_COMMA_TO_POINT = bytes.maketrans(b",", b".")
_CLOCK = re.compile(
    r"(?:([0-9]{1,9}) days?,? )?([0-9]{1,4}):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))?"
)
_DIGITS = {
    mark: re.compile(
        rf"""(?:[0-9]*
        |[1-9][0-9]{{0,2}}([{other}' ])[0-9]{{3}}(?:\1[0-9]{{3}})*
        |[1-9][0-9]?(?:({lakh})[0-9]{{2}})+,[0-9]{{3}}  # as in India
        )(?:[{mark}][0-9]*)?""",
        re.VERBOSE,
    )
    for mark, other, lakh in ((".", ",", ","), (",", ".", "(?!)"))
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
    if not found or ((grouping := found[1] or found[2]) and exponent):
        return math.nan
    return float(digits.replace(grouping or " ", "").replace(",", ".") + exponent)


def _seconds(text: str) -> Numeral | None:
    """Parse a time of day or a duration, in seconds."""
    if ":" not in text or not (found := _CLOCK.fullmatch(text)):
        return None
    days, hours, minutes, seconds = map(float, found.groups("0"))
    total = ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    return Numeral(total, total)


def parse_numeral(text: str) -> Numeral | None:
    """Parse one cell, or return None if it is not a number."""
    has_point, text = text.endswith(NUMBER_SUFFIX), text.strip()
    if not text.isascii():
        has_point = has_point or "\u066b" in text
        text = plain_digits(text).translate(_ARABIC_MARKS).strip()
    if "  " in text:  # accounts pad between the currency and the amount
        text = " ".join(text.split())
    found = _NUMERAL.fullmatch(text)
    if not found:
        zero = _NO_AMOUNT.fullmatch(text) if "-" in text else None
        return Numeral(0.0, 0.0, "".join(zero.groups(""))) if zero else _seconds(text)
    digits, brackets = found["digits"], bool(found["outer"] or found["inner"])
    point, comma = (_value(digits, found["exponent"] or "", mark) for mark in ".,")
    if brackets != bool(found["closed"]) + bool(found["end"]) or (
        point != point and comma != comma
    ):
        return None
    before = found["before"].strip("+-▲△ ")
    has_minus = found["minus"] and digits[-1].isdecimal()  # 12,- has no cents
    sign = -1 if brackets or has_minus or found["before"].replace(before, "").strip("+ ") else 1
    return Numeral(
        sign * point, sign * (point if has_point else comma), before + (found["unit"] or "")
    )


def proven_mark(texts: Iterable[str]) -> str | None:
    """The decimal mark that some of these cells must have, if none must have the other."""
    marks = {numeral.mark for numeral in map(parse_numeral, texts) if numeral} - {None}
    return marks.pop() if len(marks) == 1 else None


def is_currency_sign(unit: str) -> bool:
    return re.fullmatch(_CURRENCY, unit) is not None


def value_of(text: str) -> float | None:
    """The value that 1, 1.0, +1, 01, 100% and TRUE all spell, or None for other text."""
    if text.lower() in ("true", "false"):
        return float(text.lower() == "true")
    bare = text.removesuffix("%").rstrip() if text.endswith("%") else text
    is_plain = _PLAIN.fullmatch(bare) and abs(float(bare)) < 2**53  # long codes would merge
    return float(bare if bare == text else bare + "e-2") if is_plain else None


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
    """The rows, and values, of numerals that need only lose units, brackets and grouping."""
    units = "".join({numeral.unit for numeral in found if numeral})
    extras = f"{units.rstrip('23')} '\xa0\u202f{NUMBER_SUFFIX}.,()".replace(mark, "").encode()
    bare = [shape.encode().translate(_COMMA_TO_POINT, extras) for shape in shaped.texts]

    def sign(shape: str) -> int:
        return -1 if "(" in shape else 1

    def is_bare(numeral: Numeral | None, shape: str, text: bytes) -> bool:
        if not numeral or numeral.mark not in (None, mark) or _EXPONENT_OR_POWER.search(shape):
            return False
        if mark == "," and shape.endswith(NUMBER_SUFFIX):
            return False
        return bool(_BARE.fullmatch(text)) and sign(shape) * float(text) == numeral.value(mark)

    rows = np.flatnonzero(shaped.spread(list(map(is_bare, found, shaped.texts, bare)), bool))
    characters, _ = characters_of(texts if len(rows) == len(texts) else texts.take(rows))
    offsets = np.append(0, shaped.spread(list(map(len, bare)), np.int64)[rows].cumsum())
    numbers = texts_from(characters.translate(_COMMA_TO_POINT, extras), offsets)
    values = numbers.cast(pa.float64()).to_numpy()
    signs = list(map(sign, shaped.texts))
    return rows, values * shaped.spread(signs, np.int8)[rows] if -1 in signs else values


def numbers_of(texts: Texts, shaped: Distinct, found: list[Numeral | None], mark: str) -> Array:
    """Convert a column, given the numeral that each of its shapes is, or None for NaN."""
    numbers = np.full(len(texts), np.nan)
    rows, values = _bare_numbers(texts, shaped, found, mark)
    numbers[rows] = values
    is_rare = shaped.spread([bool(numeral) for numeral in found], bool) & np.isnan(numbers)
    rare = Distinct.of(texts.filter(is_rare))  # such as 12- and 14:35
    parsed = map(parse_numeral, rare.texts)
    numbers[is_rare] = rare.spread([n.value(mark) if n else math.nan for n in parsed], np.float64)
    return numbers
