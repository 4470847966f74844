"""A column's numerals as values: without their unit, and with percentages on one scale."""

import math
from collections import Counter
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tonari._utils.arrays import Array
from tonari._utils.notices import listed
from tonari.data.blocks import Table
from tonari.data.cells import TOP_CELLS, Cells, Distinct, Texts, as_texts, cast_or_none, text_cells
from tonari.data.inference import clock, money, numerals, units
from tonari.data.inference.dates import parse_date
from tonari.data.inference.marks import DecimalMark
from tonari.data.inference.messages import Messages
from tonari.data.inference.numerals import MAX_STRAY_SHARE, Numeral
from tonari.data.inference.units import CLOCK, PERCENT
from tonari.data.rows import UNTRAINED, Layout, Request

MAX_FRACTION = 10  # a column of bare numbers that goes past this holds no fractions
_SAMPLE_SHAPES = 50


class Parsed(NamedTuple):
    """A column's cells, their shapes, and the numeral that each shape is, if any."""

    texts: Texts
    shapes: Distinct
    found: list[Numeral | None]

    @classmethod
    def of(cls, texts: Texts) -> "Parsed":
        shapes = Distinct.of(numerals.shapes(texts))
        return cls(texts, shapes, list(map(numerals.parse_shape, shapes.texts)))

    def has_unit(self, unit: str) -> Array:
        return self.shapes.spread([bool(each and each.unit == unit) for each in self.found], bool)

    def unit_counts(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for numeral, count in zip(self.found, np.bincount(self.shapes.indices), strict=True):
            if numeral:
                counts[numeral.unit] += int(count)
        return counts

    def without(self, strays: set[str]) -> "Parsed":
        """With the cells of these units counted as no numbers."""
        return self._replace(found=[n if n and n.unit not in strays else None for n in self.found])


def _moved_point(values: Array, places: int) -> Array:
    """Multiply by a power of ten as typing would, so that 45.3% is exactly the number 0.453."""
    with np.errstate(over="ignore"):
        digits = np.rint(values * 1e9)
        return np.where(
            digits / 1e9 == values, digits / 10.0 ** (9 - places), values * 10.0**places
        )


def _are_times(texts: list[str]) -> bool:
    """Whether these are times of day. 03.04.05 is a date, unless others beside it cannot be."""
    dates = sum(parse_date(text.strip()) is not None for text in texts)
    return sum(map(clock.looks_like_time, texts)) > max(dates, len(texts) / 2)


class Quantities:
    """Reads the numbers of one column, as training did if the request is `like` it."""

    def __init__(
        self, name: str, index: int, table: Table, request: Request, messages: Messages
    ) -> None:
        self._name, self._table, self._messages, self._like = name, table, messages, request.like
        self.mark = DecimalMark(name, table, request, messages)
        like = self._like or UNTRAINED
        self.unit = like.units.get(name)  # of all cells; "" for none, and None while it is open
        self.is_mixed = name in like.unit_columns.values()
        self.cell_units: Array | None = None  # of the latest batch, if they are mixed
        self.is_account = name in like.accounts  # so that a lone dash is zero
        self._is_shown_as_percent = index in table.percentages
        self._is_fraction = not self._like or name in like.fractions

    def bare(self, cells: Cells) -> Array | None:
        """The quickest way, for the commonest column. It needs no copy of the cells."""
        if isinstance(cells, np.ndarray):
            values: Array | None = cells.astype(np.float64, copy=False)
        else:
            values = cast_or_none(cells, pa.float64()) if self.mark.value == "." else None
        return None if values is None else self._on_one_scale(values, None)

    def plain(self, texts: Texts) -> Array | None:
        """The quick way, for numbers with no thousands marks and at most one unit after them."""
        if (values := numerals.plain_numbers(texts, self.mark.value)) is not None:
            return self._on_one_scale(values, None)
        bare, unit = numerals.without_unit(texts) or (None, None)
        if (
            not unit
            or self.is_mixed
            or (self.unit != unit and (self._like or self.unit is not None))
        ):
            return None
        if (values := numerals.plain_numbers(bare, self.mark.value)) is None:
            return None
        self.unit = unit
        self._say_unit(unit)
        return self._on_one_scale(values, np.True_ if unit == PERCENT else None)

    def parsed(self, texts: Texts, *, is_expected: bool) -> Parsed:
        """Parse numerals of any form. They are expected if the column is known to hold them."""
        parsed = Parsed.of(texts)
        pairs = zip(parsed.shapes.texts, parsed.found, strict=True)
        looked_at = pairs if is_expected else islice(pairs, _SAMPLE_SHAPES)
        if any(self._may_be_local(*pair, is_expected) for pair in looked_at):
            parsed = self._respelt(parsed, is_expected=is_expected)
        parsed = self._with_zeros(parsed)
        if self.is_mixed:
            return parsed
        counts = parsed.unit_counts()
        return parsed.without(
            self._unlike_training(parsed, counts) if self._like else self._strays(parsed, counts)
        )

    def _may_be_local(self, shape: str, numeral: Numeral | None, is_expected: bool) -> bool:
        if numeral:  # as 2.30 PM is
            return (
                bool(numeral.unit)
                and (self.unit == CLOCK or not is_expected)
                and clock.looks_like_time(shape)
            )
        if is_expected:
            return any(character.isdecimal() or character == "-" for character in shape)
        return clock.looks_like_time(shape) or money.looks_like_money(shape)

    def _respelt(self, parsed: Parsed, *, is_expected: bool) -> Parsed:
        """Parse again, with local forms of times and money in the forms that `numerals` takes."""
        distinct = Distinct.of(parsed.texts)
        texts = money.with_currency_last(distinct.texts, is_expected=is_expected)
        with_digits = [text for text in texts if any(map(str.isdecimal, text))]
        if self.unit == CLOCK if is_expected else _are_times(with_digits):
            texts = clock.with_colons(texts)
        if texts == distinct.texts:
            return parsed
        return Parsed.of(as_texts(text_cells(texts).take(distinct.indices)))

    def _with_zeros(self, parsed: Parsed) -> Parsed:
        """In accounts, where a negative amount has brackets, a lone dash is zero."""
        pairs = list(zip(parsed.shapes.texts, parsed.found, strict=True))
        if not self._like:
            self.is_account = self.is_account or any(n and "(" in text for text, n in pairs)
        is_dash = [text.strip() in numerals.DASHES for text, _ in pairs]
        if not (self.is_account and any(is_dash)):
            return parsed
        zero = pa.scalar("0", parsed.texts.type)
        return Parsed.of(pc.if_else(parsed.shapes.spread(is_dash, bool), zero, parsed.texts))

    def _strays(self, parsed: Parsed, counts: Counter[str]) -> set[str]:
        """Settle the unit of a training column, and return those whose cells are no numbers."""
        if self.unit is None and counts:
            if len(counts) > 1 and "" in counts:
                bare = pc.unique(parsed.texts.filter(parsed.has_unit(""))).to_pylist()
                is_zero = len(bare) < 4 and not any(text.strip(" 0.,") for text in bare)
                if is_zero or (self._is_shown_as_percent and PERCENT in counts):
                    del counts[""]  # zero needs no unit, and a workbook keeps its own aside
                    self.unit = units.shared(counts)
            if self.unit is None:
                self.unit = units.shared(counts)
            if self.unit is None:
                values = len(pc.unique(parsed.texts))
                self.is_mixed = units.are_mixed(counts, values, MAX_STRAY_SHARE * counts.total())
                self.unit = ""
        if self.is_mixed:
            return set()
        return {
            unit for unit in counts if unit and not (self.unit and units.are_same(unit, self.unit))
        }

    def _unlike_training(self, parsed: Parsed, counts: Counter[str]) -> set[str]:
        """Refuse cells in another unit than training's. Return those that are more likely slips."""
        strays = set()
        for unit in filter(None, counts):
            if units.are_same(unit, self.unit) if self.unit else self._may_lose(unit, counts):
                continue
            if units.is_measure(unit) or counts[unit] > MAX_STRAY_SHARE * counts.total():
                was = f"was in {self.unit!r}" if self.unit else "had no unit"
                raise ValueError(
                    f"{self._messages.example(parsed.has_unit(unit))}, which is in {unit!r}, but "
                    f"{was} in training. Give the bare number, in the unit of training."
                )
            strays.add(unit)
        return strays

    def _may_lose(self, unit: str, counts: Counter[str]) -> bool:
        """Whether a unit changes nothing in a column that had none in training."""
        if units.is_named_in(self._name, unit):
            return True
        if units.is_ruled_out_by(self._name, unit):
            return False
        is_habit = self._table.shows_habit(counts[unit]) and units.shared(counts) is not None
        return is_habit or unit == PERCENT or numerals.is_currency_sign(unit)

    def values(self, parsed: Parsed) -> Array:
        """Convert a column that was `parsed`, and is accepted as one of numbers."""
        texts, shapes, found = parsed
        values = numerals.numbers_of(texts, shapes, found, self.mark.settle(shapes, found))
        present = sorted({each.unit for each in found if each and each.unit})
        if self.is_mixed:
            symbols = [units.symbol_of(n.unit) if n and n.unit else None for n in found]
            self.cell_units = shapes.spread(symbols)
            if not self._like:
                remark = (
                    f" mixes the units {listed(present)}. Each cell's number and unit are used."
                )
                self._messages.say("mixed-units", None, remark)
            return np.where(parsed.has_unit(PERCENT), _moved_point(values, -2), values)
        if not (self._like or self.unit) and 2 * sum(":" in each for each in shapes.texts) > sum(
            map(bool, found)
        ):
            self.unit = CLOCK
        if present:
            self._say_unit(self.unit or present[0])
        return self._on_one_scale(values, parsed.has_unit(PERCENT) if PERCENT in present else None)

    def _say_unit(self, unit: str) -> None:
        if unit == PERCENT and self._is_fraction:
            self._messages.say(
                "percent-as-fraction", None, " holds percentages: 10% is read as 0.1."
            )
        else:
            self._messages.say("dropped-unit", None, f" is read without its {unit!r}.")

    def _on_one_scale(self, values: Array, has_sign: Array | np.bool_ | None) -> Array:
        """Bring percentages, typed with their sign or kept as fractions, to training's scale."""
        like, is_typed = self._like, np.False_ if has_sign is None else has_sign
        if self._is_shown_as_percent and not self.is_mixed:
            self.unit = self.unit or (None if like else PERCENT)
            # The first edition took a workbook's fractions as they were.
            if like and not self._is_fraction and (like.edition > 1 or self.unit == PERCENT):
                values = np.where(is_typed, values, _moved_point(values, 2))
        elif like and self.unit == PERCENT:
            self._check_bare_percentages(np.where(is_typed, np.nan, values), like)
        if self._is_fraction and has_sign is not None:
            return np.where(has_sign, _moved_point(values, -2), values)
        return values

    def _check_bare_percentages(self, values: Array, like: Layout) -> None:
        if not np.isfinite(values).any():
            return
        ten = 0.1 if self._is_fraction else 10
        self._messages.say(
            "bare-percentage", None, f" was in % in training, so {ten} is read as 10%."
        )
        is_large = np.isfinite(values) & (
            np.abs(values) > 2 * like.fractions.get(self._name, np.inf)
        )
        if is_large.any():
            number = values[is_large.argmax()]
            raise ValueError(
                f"{self._messages.example(is_large)}, but was in % in training, so that would be "
                f"{100 * number:g}%. Write {number:g}% or {number / 100:g}."
            )

    def fraction_bound(self, values: Array) -> float | None:
        """If a training column holds fractions, a power of two that none of them passes."""
        if self.is_mixed or self.unit not in (None, "", PERCENT):
            return None
        top = values[:TOP_CELLS]
        if self.unit != PERCENT and any(abs(value) > MAX_FRACTION for value in top.tolist()):
            return None  # most columns show it at once
        sizes = np.abs(values)
        largest = np.fmax.reduce(sizes, initial=1)
        is_large = largest > MAX_FRACTION or 2 * np.count_nonzero(sizes > 1) > len(sizes)
        return (
            None
            if is_large and self.unit != PERCENT
            else 2.0 ** math.ceil(math.log2(min(largest, 1e300)))
        )
