"""What a column's cells mean: numbers, dates or text."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tonari._utils.arrays import Array
from tonari._utils.notices import quoted
from tonari.data.blocks import Table
from tonari.data.cells import Cells, Distinct, Texts, as_text, as_texts, cast_or_none
from tonari.data.inference import numerals
from tonari.data.inference.dates import DATETIME, as_datetimes, parse_date, plain_dates
from tonari.data.inference.heading import is_word
from tonari.data.inference.numerals import MISSING, NO_VALUE, Numeral
from tonari.data.names import fold, tidy
from tonari.data.rows import Kind, Layout, Request

MAX_STRAY_SHARE = 0.05  # of a column's cells may be words, and it is still one of numbers or dates
MANY_VALUES = 10  # more different numbers than this are hardly the names of categories
FEW_WORDS = 3
_SAMPLE_CELLS = 200


def _is_clearly_text(texts: Texts) -> bool:
    """Whether a sample has many different words and no value, which spares parsing the rest."""
    if len(texts) <= _SAMPLE_CELLS:
        return False
    rows = np.random.default_rng(0).integers(len(texts), size=_SAMPLE_CELLS)
    sample = {text.strip().lower() for text in texts.take(rows).to_pylist()} - MISSING - NO_VALUE
    return len(sample) > _SAMPLE_CELLS // 4 and all(map(is_word, sample))


def category_of(text: str, not_missing: Sequence[str]) -> str | None:
    """A tidy cell of a text column, or None if it says that the value is missing."""
    lower = text.lower()
    if lower in MISSING and text not in not_missing:
        return None
    return lower if lower in ("true", "false") else text  # each program has its own spelling


class ColumnReader:
    """Converts one column. The kind, unit and marks of its first batch hold for later ones."""

    def __init__(self, name: str, index: int, table: Table, request: Request) -> None:
        self.name, self.table, self.like = name, table, request.like or Layout()
        self.kind: Kind | None = "text" if index in table.categories else None
        self.not_missing = [
            v for v in table.categories.get(index, ()) if v and v.lower() in MISSING
        ]
        if request.like:
            self.kind = self.like.kinds.get(name, "number")
            self.not_missing = list(self.like.not_missing.get(name, ()))
        self.unit: str | None = None
        self.decimal, self.date_order = table.decimal, request.options.date_order
        self._request, self._is_first = request, True
        self._column = f"Column {name!r} of {table.name}"
        self._said: set[str] = set()

    def read(self, cells: Cells, lines: Array) -> Array:
        """Return float64, datetime64[us], or objects that are `str` or None."""
        self._cells, self._lines = cells, lines  # for messages
        values = self._convert(cells)
        if self.kind == "number" and (is_infinite := np.isinf(values)).any():
            self._say(is_infinite, ", an infinite value. Such cells are read as missing.")
            values = np.where(is_infinite, np.nan, values)
        if self.kind == "number" and self.name in self.like.units and not np.isnan(values).all():
            self._check_unit(self.like.units[self.name])
        self._cells, self._is_first = None, False
        return values

    def _convert(self, cells: Cells) -> Array:
        """Try numbers, then dates, then text, and settle the kind if it is open."""
        may_be_number, may_be_date = self.kind in (None, "number"), self.kind in (None, "date")
        if isinstance(cells, np.ndarray):
            if may_be_number and cells.dtype.kind in ("fiub" if self.kind else "fiu"):
                self.kind = "number"
                return cells.astype(np.float64, copy=False)
            if may_be_date and cells.dtype.kind == "M":
                self.kind = "date"
                return cells.astype(DATETIME)
        elif may_be_number and self.decimal == ".":
            values = cast_or_none(cells, pa.float64())  # the commonest column needs no copy
            if values is not None:
                self.kind = "number"
                return values
        texts = as_texts(cells)
        if may_be_number and (values := self._plain_numbers(texts)) is not None:
            self.kind = "number"
            return values
        if self.kind or not _is_clearly_text(texts):
            if may_be_number and (values := self._numbers(texts)) is not None:
                return values
            if may_be_date and (values := self._dates(texts)) is not None:
                return values
        self.kind, self.unit = "text", None
        distinct = Distinct.of(texts)
        return distinct.spread(
            [category_of(tidy(text), self.not_missing) for text in distinct.texts]
        )

    def _check_unit(self, trained: str) -> None:
        if self.unit and fold(self.unit) != fold(trained):
            raise ValueError(
                f"{self._column} is in {self.unit!r}, but was in {trained!r} in training."
            )
        if not self.unit and trained == "%":
            self._say(None, " was in % in training, so 10 is read as 10%.")

    def _example(self, is_meant: Array) -> str:
        """The start of a message that shows the first of some rows."""
        row = int(is_meant.argmax())
        cell = quoted(tidy(as_text(self._cells[row])))
        return f"{self._column}, {self.table.row_word} {self._lines[row]}, has {cell}"

    def _say(self, is_meant: Array | None, remark: str) -> None:
        """Give a notice on some rows, or on the whole column, unless an earlier batch did."""
        if remark not in self._said:
            self._said.add(remark)
            subject = self._column if is_meant is None else self._example(is_meant)
            self.table.notices.append(subject + remark)

    def _accepts(
        self, kind: Kind, texts: Texts, distinct: Distinct, parsed: Sequence[object]
    ) -> bool:
        """Whether this is a column of that kind, in which case other cells count as missing."""
        is_good = distinct.spread([bool(value) for value in parsed], bool)
        if not is_good.any() and self.kind is None:
            return False
        if is_good.all():
            self.kind = kind
            return True
        lower = [text.strip().lower() for text in distinct.texts]
        is_stray = ~is_good & distinct.spread([text not in MISSING for text in lower], bool)
        is_other = is_stray & distinct.spread([text not in NO_VALUE for text in lower], bool)
        good, others = int(is_good.sum()), int(is_other.sum())

        def different(is_meant: Array) -> int:
            return len(pc.unique(texts.filter(is_meant)))

        if self.kind is None and others > max(MAX_STRAY_SHARE * (good + others), good >= 3):
            values, words = different(is_good), different(is_other)
            if values <= MANY_VALUES or words > FEW_WORDS:
                if good >= others or values > max(MANY_VALUES, words):
                    why = f"As {others:,} of its cells are not {kind}s"
                    self._say(is_other, f". {why}, it is read as text, though {good:,} are.")
                return False
        elif self._is_first and not good and different(is_other) > 1:
            raise ValueError(f"{self._example(is_other)}, but held {kind}s in training.")
        if is_stray.any():
            count = "" if self._request.is_streamed else f"({is_stray.sum():,} of {len(texts):,}) "
            self._say(is_stray, f", which is not a {kind}. Such cells {count}are read as missing.")
        self.kind = kind
        return True

    def _plain_numbers(self, texts: Texts) -> Array | None:
        """The quick way, for numbers with no thousands marks and at most one unit after them."""
        if (values := numerals.plain_numbers(texts, self.decimal)) is not None:
            return values
        bare, unit = numerals.without_unit(texts) or (None, None)
        if not unit or self.unit not in (None, unit):
            return None
        if (values := numerals.plain_numbers(bare, self.decimal)) is not None:
            self.unit = unit
            self._say(None, f" is read without its {unit!r}.")
        return values

    def _numbers(self, texts: Texts) -> Array | None:
        """Convert numerals of any form, or return None if this is no column of numbers."""
        shapes = Distinct.of(numerals.shapes(texts))
        found = list(map(numerals.parse_shape, shapes.texts))
        if self.unit is None:
            self.unit = numerals.shared_unit(found)
        found = [each if each and each.unit in ("", self.unit) else None for each in found]
        if not self._accepts("number", texts, shapes, found):
            return None
        mark = self._decimal_mark(shapes, found)
        if self.unit:
            self._say(None, f" is read without its {self.unit!r}.")
        return numerals.numbers_of(texts, shapes, found, mark or ".")

    def _decimal_mark(self, shapes: Distinct, found: list[Numeral | None]) -> str | None:
        """The mark by which to read numerals such as 1,234, which could have either."""
        proven = {numeral.mark for numeral in found if numeral} - {None}
        mark, is_given = self.decimal, self._request.options.decimal is not None
        if not is_given and proven - {mark}:
            mark = next(iter(proven)) if len(proven) == 1 else None
        if any(are_unsure := [bool(each and each.is_ambiguous) for each in found]):
            is_unsure = shapes.spread(are_unsure, bool)
            if mark is None and not proven and (mark := self.like.decimal):
                self._say(is_unsure, f". As in training, {mark!r} marks decimals.")
            elif mark is None:
                raise ValueError(
                    f"{self._example(is_unsure)}, whose mark could set off decimals or thousands. "
                    "Name the decimal mark: --decimal point or --decimal comma."
                )
            elif not is_given and mark not in proven:
                is_grouped = is_unsure & shapes.spread([mark not in t for t in shapes.texts], bool)
                if is_grouped.any():
                    self._say(is_grouped, ", which is read as thousands; see --decimal.")
        self.decimal = mark if proven else self.decimal
        return mark

    def _dates(self, texts: Texts) -> Array | None:
        """Convert dates of any form, or return None if this is no column of dates."""
        if converted := plain_dates(texts, self.date_order):
            self.kind, (times, self.date_order) = "date", converted
            return times
        distinct = Distinct.of(texts)
        dates = [parse_date(text.strip()) for text in distinct.texts]
        if not self._accepts("date", texts, distinct, dates):
            return None
        proven = {date.order for date in dates if date} - {None}
        if self.date_order is None and len(proven) == 1:
            self.date_order = next(iter(proven))
        is_unsure = distinct.spread([bool(date and date.dmy != date.mdy) for date in dates], bool)
        if is_unsure.any() and self.date_order is None:
            if proven or not self.like.date_order:
                raise ValueError(
                    f"{self._example(is_unsure)}, and its dates do not settle whether the day or "
                    "the month comes first. Say which: --date-order dmy or --date-order mdy."
                )
            self.date_order = self.like.date_order
            self._say(is_unsure, f". As in training, its order is {self.date_order}.")
        spelt = [date and getattr(date, self.date_order or "dmy") for date in dates]
        is_spelt = distinct.spread([bool(text) for text in spelt], bool)
        if (is_unsure & ~is_spelt).any():
            raise ValueError(
                f"{self._example(is_unsure & ~is_spelt)}, which is no date in the order "
                f"{self.date_order}; see --date-order."
            )
        times = distinct.spread(as_datetimes(spelt), DATETIME)
        if (is_false := is_spelt & np.isnat(times)).any():
            self._say(is_false, ", which is not in the calendar. Such cells are read as missing.")
        return times
