"""What a column's cells mean: numbers, dates or text."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from tonari._utils.arrays import Array
from tonari.data.blocks import Table
from tonari.data.cells import TOP_CELLS, Cells, Distinct, Texts, as_texts
from tonari.data.inference import clock, local_dates, money
from tonari.data.inference.dates import DATETIME, Date, as_datetimes, parse_date, plain_dates
from tonari.data.inference.heading import is_word
from tonari.data.inference.messages import Messages
from tonari.data.inference.numerals import MANY_VALUES, MAX_STRAY_SHARE, MISSING, NO_VALUE
from tonari.data.inference.quantities import Quantities
from tonari.data.names import tidy
from tonari.data.rows import UNTRAINED, Kind, Request
from tonari.data.typography import with_one_punctuation

FEW_WORDS = 3
_DIGIT = re.compile(r"\d")
_SAMPLE_CELLS, _LOCAL_SAMPLE_CELLS = 200, 10
_LOCAL_FORMS = local_dates.looks_like_date, clock.looks_like_time, money.looks_like_money


def _has_digits(texts: Sequence[str]) -> bool:
    return _DIGIT.search("".join(texts)) is not None


def _is_clearly_text(texts: Texts) -> bool:
    """Whether a sample has many different words and no value, which spares parsing the rest."""
    if len(texts) <= _SAMPLE_CELLS:
        return False
    rows = np.random.default_rng(0).integers(len(texts), size=_SAMPLE_CELLS)
    cells = dict.fromkeys(text.strip() for text in texts.take(rows).to_pylist())
    sample = [
        text for text in cells if text.lower() not in MISSING and text.lower() not in NO_VALUE
    ]
    if len(sample) <= _SAMPLE_CELLS // 4 or not all(map(is_word, sample)):
        return False
    some = sample[:_LOCAL_SAMPLE_CELLS]
    # Money has marks in only some of its cells.
    return not any(3 * sum(map(is_local, some)) >= len(some) for is_local in _LOCAL_FORMS)


def category_of(text: str, not_missing: Sequence[str]) -> str | None:
    """A tidy cell of a text column, or None if it says that the value is missing."""
    lower = text.lower()
    if lower in MISSING and text not in not_missing:
        return None
    return lower if lower in ("true", "false") else text  # each program has its own spelling


class ColumnReader:
    """Converts one column. The kind, unit and marks of its first batch hold for later ones."""

    def __init__(self, name: str, index: int, table: Table, request: Request) -> None:
        self.name, self._table, self._like = name, table, request.like or UNTRAINED
        self.kind: Kind | None = "text" if index in table.categories else None
        self.not_missing = [
            v for v in table.categories.get(index, ()) if v and v.lower() in MISSING
        ]
        if request.like:
            is_mixed = name in self._like.unit_columns.values()
            self.kind = "number" if is_mixed else self._like.kinds.get(name, "number")
            self.not_missing = list(self._like.not_missing.get(name, ()))
        self.messages = Messages(name, table)
        self.quantities = Quantities(name, index, table, request, self.messages)
        self.date_order, self.languages = request.options.date_order, self._like.languages
        self.was_plain = (
            True  # whether no cell of the latest batch could sway how the rest are read
        )
        self._request, self._is_first = request, True

    def read(self, cells: Cells, lines: Array) -> Array:
        """Return float64, datetime64[us], or objects that are `str` or None."""
        self.messages.start(cells, lines)
        self.was_plain, self.quantities.cell_units = True, None
        if self._is_first:
            self.quantities.mark.start(len(lines))
        values = self._convert(cells)
        if self.kind == "number" and (is_infinite := np.isinf(values)).any():
            remark = ", an infinite value. Such cells are read as missing."
            self.messages.say("infinite-values", is_infinite, remark)
            values = np.where(is_infinite, np.nan, values)
        self.messages.finish()
        self._is_first = False
        return values

    def _convert(self, cells: Cells) -> Array:
        """Try numbers, then dates, then text, and settle the kind if it is open."""
        may_be_number, may_be_date = self.kind in (None, "number"), self.kind in (None, "date")
        dtype = cells.dtype.kind if isinstance(cells, np.ndarray) else None
        if may_be_date and dtype == "M":
            self.kind = "date"
            return np.asarray(cells.astype(DATETIME))
        may_be_bare = may_be_number and (not dtype or dtype in ("fiub" if self.kind else "fiu"))
        if may_be_bare and (values := self.quantities.bare(cells)) is not None:
            self.kind = "number"
            return values
        texts = as_texts(cells)
        if may_be_number and (values := self.quantities.plain(texts)) is not None:
            self.kind = "number"
            return values
        self.was_plain = False
        # Most columns of categories have no digit, and so no number or date.
        words = (
            None if self.kind or _has_digits(texts[:TOP_CELLS].to_pylist()) else Distinct.of(texts)
        )
        if self.kind or ((not words or _has_digits(words.texts)) and not _is_clearly_text(texts)):
            if may_be_number:
                parsed = self.quantities.parsed(texts, is_expected=self.kind is not None)
                if self._accepts("number", texts, parsed.shapes, parsed.found):
                    return self.quantities.values(parsed)
            if may_be_date and (values := self._dates(texts)) is not None:
                return values
        self.kind, distinct = "text", words or Distinct.of(texts)
        categories = [category_of(tidy(text), self.not_missing) for text in distinct.texts]
        if self._request.like:
            return distinct.spread(categories)
        return distinct.spread(with_one_punctuation(categories, distinct.indices))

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
        good, others, messages = int(is_good.sum()), int(is_other.sum()), self.messages

        def different(is_meant: Array) -> int:
            return len(pc.unique(texts.filter(is_meant)))

        if self.kind is None and others > max(MAX_STRAY_SHARE * (good + others), good >= 3):
            values, words = different(is_good), different(is_other)
            if values <= MANY_VALUES or words > FEW_WORDS:
                if good >= others or values > max(MANY_VALUES, words):
                    why = f"As {others:,} of its cells are not {kind}s"
                    remark = f". {why}, it is read as text, though {good:,} are."
                    messages.say("read-as-text", is_other, remark)
                return False
        elif self._request.is_strict and is_stray.any():
            raise ValueError(f"{messages.example(is_stray)}, which is not a {kind}.")
        elif self._is_first and not good and different(is_other) > 1:
            raise ValueError(f"{messages.example(is_other)}, but held {kind}s in training.")
        if is_stray.any():
            count = "" if self._request.is_streamed else f"({is_stray.sum():,} of {len(texts):,}) "
            remark = f", which is not a {kind}. Such cells {count}are read as missing."
            messages.say("stray-cells", is_stray, remark)
        self.kind = kind
        return True

    def _parsed_dates(self, distinct: Distinct) -> list[Date | None]:
        """Parse each text, in any language."""
        dates = [parse_date(text.strip()) for text in distinct.texts]
        others = [at for at, date in enumerate(dates) if not date]
        found = local_dates.respelt(
            [distinct.texts[at] for at in others],
            self._like.languages,
            is_expected=self.kind == "date" or 2 * len(others) < len(dates),
            is_one_file=not (self._request.like and self._table.is_in_memory),
        )
        for at, text, is_unsure in zip(others, found.texts, found.unsure, strict=True):
            if is_unsure:
                raise ValueError(
                    f"{self.messages.example(distinct.indices == at)}, whose month has that name "
                    "in one language, and another month in another. Write it as a number."
                )
            if text is not distinct.texts[at]:
                dates[at] = parse_date(text)
        self.languages = found.languages
        return dates

    def _order_of(self, distinct: Distinct, dates: list[Date | None]) -> str | None:
        """The order of day and month in dates such as 01/02/2024, or None if there are none.

        As with the decimal mark, only a file can overrule the order of training.
        """
        proofs: Counter[str] = Counter()
        for date, count in zip(dates, np.bincount(distinct.indices).tolist(), strict=True):
            if date and date.order:
                proofs[date.order] += count
        trained, is_later = self._like.date_order, self._request.like is not None
        if len(proofs) == 1:
            rows = len(distinct.indices) if trained else 1
            if not is_later or trained in proofs or self._table.shows_habit(proofs.total(), rows):
                return next(iter(proofs))
        is_unsure = distinct.spread([bool(d and d.dmy != d.mdy) for d in dates], bool)
        if is_later and self._table.is_in_memory:  # each date that proves an order has its own
            is_unsure &= distinct.spread([bool(date and not date.order) for date in dates], bool)
        if not is_unsure.any():
            return None
        if proofs or not trained:
            advice = "Say which: --date-order dmy or --date-order mdy."
            if is_later and self._table.is_in_memory:
                advice = "Write it as year-month-day."
            raise ValueError(
                f"{self.messages.example(is_unsure)}, and its dates do not settle whether the day "
                f"or the month comes first. {advice}"
            )
        remark = f". As in training, its order is {trained}."
        self.messages.say("date-order-of-training", is_unsure, remark)
        return trained

    def _dates(self, texts: Texts) -> Array | None:
        """Convert dates of any form, or return None if this is no column of dates."""
        if converted := plain_dates(texts, self.date_order):
            times, order = converted
            if order in (self.date_order, self._like.date_order) or not self._request.like:
                self.kind, self.date_order = "date", order
                return times
        distinct = Distinct.of(texts)
        dates = self._parsed_dates(distinct)
        if not self._accepts("date", texts, distinct, dates):
            return None
        order = self.date_order = self.date_order or self._order_of(distinct, dates)
        spelt = [
            date and (getattr(date, order) if order else date.dmy or date.mdy) for date in dates
        ]
        if (
            is_unfit := distinct.spread(
                [bool(d and not t) for d, t in zip(dates, spelt, strict=True)], bool
            )
        ).any():
            raise ValueError(
                f"{self.messages.example(is_unfit)}, which is no date in the order {order}; see "
                "--date-order."
            )
        times = distinct.spread(as_datetimes(spelt), DATETIME)
        is_false = distinct.spread([bool(text) for text in spelt], bool) & np.isnat(times)
        if is_false.any() and self._request.is_strict:
            raise ValueError(f"{self.messages.example(is_false)}, which is not in the calendar.")
        if is_false.any():
            remark = ", which is not in the calendar. Such cells are read as missing."
            self.messages.say("impossible-dates", is_false, remark)
        return times
