"""Where the titles, the header and the data start, judged from a table's first rows."""

import functools
from collections import Counter
from itertools import islice, pairwise
from typing import NamedTuple

from tonari.data.inference.dates import parse_date
from tonari.data.inference.numerals import MISSING, NO_VALUE, parse_numeral
from tonari.data.names import fold
from tonari.data.rows import Request

MAX_TITLES = 50
RULE_CHARACTERS = "-=_:+| \t"
_TYPICAL_ROWS = 20


class Heading(NamedTuple):
    header: int | None  # its index among the rows
    start: int  # that of the first row of data
    is_doubtful: bool = False


def usual_width(rows: list[list[str]]) -> int:
    widths = Counter(map(len, filter(any, rows)))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def is_rule(text: str) -> bool:
    """Whether a row's cells, joined, are a line drawn across the table."""
    return not text.strip(RULE_CHARACTERS) and ("---" in text or "===" in text)


def _filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _has_just(row: list[str], names: set[str]) -> bool:
    """Whether a row has these cells, in any order and letter case."""
    return row[0].lower() in names and {"", *map(str.lower, row)} == names


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number, a date nor missing."""
    return cell.lower() not in MISSING and cell.lower() not in NO_VALUE and not _is_value(cell)


def _is_value(cell: str) -> bool:
    is_bare = cell.removeprefix("-").replace(".", "", 1).isdecimal()
    return is_bare or bool(parse_numeral(cell) or parse_date(cell))


class _Sample:
    """A table's first rows, with tests of what each of them is."""

    def __init__(self, rows: list[list[str]], request: Request) -> None:
        self.rows = rows
        self.like = request.like
        self.width = usual_width(rows)
        full = [row for row in rows if len(row) == self.width and any(row)]
        self.typical = full[len(full) // 2 :][:_TYPICAL_ROWS]
        self.usual_filled = sorted(map(_filled, self.typical))[len(self.typical) // 2]
        self.is_numeric = [
            sum(map(_is_value, column)) > sum(map(is_word, column))
            for column in map(set, zip(*self.typical, strict=True))
        ]
        known = [request.label or "", *request.keep, *request.drop]
        known += self.like.columns if self.like and self.like.has_header else ()
        self.known_names = {fold(name) for name in known if is_word(name)}

    def cells(self, at: int) -> list[str]:
        """A row's cells, aligned with the columns: R's header has none above its row names."""
        row = self.rows[at]
        return ["", *row] if len(row) == self.width - 1 else row

    def is_wide(self, at: int) -> bool:
        row = self.rows[at]
        return len(row) >= self.width - 1 and 2 * _filled(row) > self.usual_filled - (not row[0])

    def is_full(self, at: int) -> bool:
        return len(self.rows[at]) == self.width and _filled(self.rows[at]) >= self.usual_filled

    @functools.cached_property
    def counts(self) -> list[Counter[str]]:
        """How often each value occurs, in each column of text."""
        rows = [row for row in self.rows if len(row) >= self.width]
        # Files that were joined repeat their header.
        first = next((row for row in rows if _filled(row) >= self.usual_filled), [])
        if any(self.is_numeric):
            names = {"", *map(str.lower, first)}
            rows = [row for row in rows if row is first or not _has_just(row, names)]
        return [
            Counter(() if is_numeric else (row[at] for row in rows))
            for at, is_numeric in enumerate(self.is_numeric)
        ]

    def evidence(self, at: int) -> tuple[int, list[str], int]:
        """A row's words above numbers, its values above numbers, and its texts that recur."""
        columns = list(zip(self.cells(at), self.is_numeric, self.counts, strict=False))
        above_numbers = [cell for cell, is_numeric, _ in columns if is_numeric]
        recurring = sum(counts[cell] > 1 for cell, _, counts in columns if cell)
        values = [cell for cell in above_numbers if _is_value(cell)]
        return sum(map(is_word, above_numbers)), values, recurring

    def has_known_names(self, at: int) -> bool:
        like, row = self.like, self.cells(at)
        if like and like.has_header and len(like.sources) > 2 and set(like.sources) <= set(row):
            return True
        return any(
            fold(cell) in self.known_names and counts[cell] <= 1
            for cell, counts in zip(row, self.counts, strict=False)
        )

    def is_names(self, at: int) -> bool:
        """Whether a row looks like column names, beside the rows below it."""
        if self.has_known_names(at):
            return True
        words, values, recurring = self.evidence(at)
        if not any(self.is_numeric):
            return not self.like and 4 * recurring < _filled(self.rows[at])
        if words and (len(values) < words - 1 or not (recurring or len(values) > words)):
            return True
        if len(values) > 2 and values == [str(number) for number in range(len(values))]:
            return not recurring  # as pandas names columns
        # Years or wavelengths can name columns too, but some word then stands beside them.
        stands_out = words or any(
            cell and 0 < len(counts) <= counts.total() // 4
            for cell, counts in zip(self.cells(at), self.counts, strict=False)
        )
        return bool(stands_out and not recurring and len(values) > 1 and self._rise(values))

    @staticmethod
    def _rise(values: list[str]) -> bool:
        numbers = [parse_numeral(value) for value in values]
        keys = [number.with_point for number in numbers if number]
        is_rising = len(keys) == len(values) and all(a < b for a, b in pairwise(keys))
        return is_rising and (len(keys) > 5 or all(key > 999 and key % 1 == 0 for key in keys))

    def is_units(self, at: int) -> bool:
        words, values, recurring = self.evidence(at)
        return bool(words and not values and not recurring)

    def is_title(self, at: int) -> bool:
        row = self.rows[at]
        if not any(row) or is_rule("".join(row)):
            return True
        if len(row) < self.width or (row[0].startswith("#") and len(row) != self.width):
            return any(map(is_word, row)) and not any(map(_is_value, row[:1]))
        return _filled(row) == 1 < self.usual_filled and self.is_numeric[0] and is_word(row[0])


def find_heading(rows: list[list[str]], request: Request) -> Heading:
    """Find the header and the first row of data. `rows` are stripped, and not all empty."""
    options, sample = request.options, _Sample(rows, request)
    with_text = (at for at, row in enumerate(rows) if any(row) and not is_rule("".join(row)))
    filled = list(islice(with_text, MAX_TITLES))
    if options.skip_rows is not None and options.header is not None:
        first = filled[0] if filled else 0
        return Heading(first, first + 1) if options.header else Heading(None, first)

    candidates = []
    for at in filled if options.header is not False else ():
        if sample.is_wide(at) and (sample.is_names(at) or (options.header and sample.is_full(at))):
            candidates.append(at)
            if sample.has_known_names(at) and sample.is_full(at):
                candidates = [at]
                break
            if sample.is_full(at) and not sample.is_units(at):
                break
        elif sample.is_full(at) or options.skip_rows is not None:
            break
    if not candidates:
        if options.header and filled:
            return Heading(filled[0], filled[0] + 1)
        titles = len(rows) if options.skip_rows is None else 0
        return Heading(None, next((at for at in range(titles) if not sample.is_title(at)), 0))

    # Of several rows of words, the header has the most names. A blank row sets off what is above.
    def rank(at: int) -> tuple[int, int, int]:
        return len(set(rows[at]) - {""}), sum(not any(row) for row in rows[:at]), -at

    header = candidates[0] if options.skip_rows is not None else max(candidates, key=rank)
    start = header + 1
    for at in [at for at in filled if at > header][:2]:
        if at == filled[-1] or len(rows[at]) != sample.width or not sample.is_units(at):
            break
        start = at + 1
    words, values, _ = sample.evidence(header)
    is_sure = options.header or sample.has_known_names(header) or (words and not values)
    return Heading(header, start, not is_sure)
