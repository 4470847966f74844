"""The units of a column's numbers: the one that they share, or each cell's own."""

import re
from collections import Counter
from collections.abc import Mapping

from tonari.data.inference import locales
from tonari.data.inference.numerals import MANY_VALUES, is_currency_sign
from tonari.data.names import fold

PERCENT = "%"
CLOCK = "hh:mm:ss"  # only in a column of times is 12.05.20 one
MAX_UNITS = 30  # more kinds of letters after numbers make codes


def symbol_of(unit: str) -> str:
    """One spelling for each unit, so that g, G and grams are alike."""
    is_word = unit[:1].isalpha()
    return (locales.unit_symbol(unit) or fold(unit)) if is_word else unit


def are_same(unit: str, other: str) -> bool:
    return fold(unit) == fold(other) or symbol_of(unit) == symbol_of(other)


def is_measure(unit: str) -> bool:
    """Whether a unit is a known one, and not a letter that slipped in, as in 12b or 3rd."""
    if not unit[0].isalpha() or unit in set("ghlLms"):
        return True
    return len(unit) > 1 and unit not in ("st", "rd") and locales.unit_symbol(unit) is not None


def shared(counts: Mapping[str, int]) -> str | None:
    """The unit of all the cells counted, "" if they have none, or None if they differ.

    5 beside $5 is in dollars, but 2k beside 500 is not 2.
    """
    units = [unit for unit in counts if unit]
    if len(units) > 1 and len(set(map(symbol_of, units))) > 1:
        return None
    commonest = max(sorted(units), key=counts.__getitem__, default="")
    return None if "" in counts and commonest and not is_currency_sign(commonest) else commonest


def are_mixed(counts: Counter[str], values: int, most_strays: float) -> bool:
    """Whether cells in several units are quantities, rather than codes or numbers with slips.

    A few different `values`, such as 2, 3, 4 and 5more, do better as categories.
    """
    units = [unit for unit in counts if unit]
    if len(units) > MAX_UNITS or values < 2 * len(counts):
        return False
    is_common = counts.total() - counts[""] > most_strays
    return (is_common and values > MANY_VALUES) or all(map(is_measure, units))


def is_named_in(column: str, unit: str) -> bool:
    """Whether a column's name gives this unit, as mass_kg and minutes do."""
    words = re.findall(r"[^\W\d_]+", column)
    return any(are_same(word, unit) for word in words) or f"({fold(unit)})" in fold(column)


def is_ruled_out_by(column: str, unit: str) -> bool:
    """Whether a column's name ends in another unit."""
    last = re.findall(r"[^\W\d_]+", column)[-1:]
    return bool(last) and is_measure(last[0]) and is_measure(unit) and not is_named_in(column, unit)
