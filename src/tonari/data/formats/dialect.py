"""How a text table separates and quotes its cells, judged from its first lines."""

import csv
import functools
import re
from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple

from tonari.data import limits
from tonari.data.inference.heading import usual_width
from tonari.data.inference.money import looks_like_money
from tonari.data.inference.numerals import parse_numeral
from tonari.data.names import fold
from tonari.data.rows import Layout, Request

# Of those that fit equally well, the earlier wins: commas also mark decimals.
_SEPARATORS = "\t;| ,"
_ONE_COLUMN = "\x1f"
_MIN_LINES, _MAX_LINES = 8, 200
_MAX_CHARACTERS = 50_000
LONE_APOSTROPHE = re.compile(r"\w'\w|\\'")


@functools.cache
def _single_quoted(separators: str) -> re.Pattern[str]:
    """Match a cell in single quotes, whose apostrophes are doubled, escaped or before a letter."""
    ends = re.escape(separators)
    return re.compile(rf"(?<![^{ends}]) *'((?:''|\\'|[^']|'(?=\w))*+)' *(?![^{ends}\n])")


def _with_doubled_apostrophes(cell: re.Match[str]) -> str:
    inner = re.sub(r"''|\\?'", "''", cell[1])
    return cell[0].replace(f"'{cell[1]}'", f"'{inner}'", 1)


class Dialect(NamedTuple):
    """A separator, where " " stands for any run of spaces and tabs, and a quote character."""

    separator: str
    quote: str = '"'

    def reader(self, lines: Iterable[str], *, strict: bool = False) -> Any:
        if self.separator == " ":
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        # The module's own limit is below that of a long text in a cell.
        csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
        marks: dict[str, Any] = {"delimiter": self.separator, "quotechar": self.quote}
        return csv.reader(lines, skipinitialspace=True, strict=strict, **marks)

    def is_well_quoted(self, lines: list[str]) -> bool:
        """Whether every quote that opens a cell also closes at the end of one."""
        unpadded = (re.sub(f"{self.quote} +(?=[\t;|,]|$)", self.quote, line) for line in lines)
        try:
            return bool(list(self.reader(unpadded, strict=True)))
        except csv.Error:
            return False

    def unescaped(self, line: str) -> str:
        """Double the quotes within cells that R and Weka escape, and that other programs leave."""
        if self.quote == "'" and LONE_APOSTROPHE.search(line):
            return _single_quoted(self.separator).sub(_with_doubled_apostrophes, line)
        if "\\" + self.quote not in line or self.is_well_quoted([line]):
            return line
        doubled = line.replace("\\" + self.quote, 2 * self.quote)
        return doubled if self.is_well_quoted([doubled]) else line


def _fit(lines: list[str], dialect: Dialect) -> float:
    """The share of rows that are equally wide, times that of cells with no other separator."""
    rows = [row for row in dialect.reader(lines) if any(row) and not row[0].startswith("#")]
    width = usual_width(rows)
    if width < 2:
        return 0
    cells = [cell for row in rows if len(row) == width for cell in row]
    other = re.compile(f"[{_SEPARATORS.replace(dialect.separator, '').replace(' ', '')}]")
    if len(cells) == width * len(rows) and "," not in "".join(rows[0]):
        cells = [cell.replace(", ", " ") for cell in cells]  # below such a header, those are prose
    marked = filter(other.search, cells)
    mixed = sum(not (parse_numeral(cell) or looks_like_money(cell)) for cell in marked)
    return len(cells) / width / len(rows) * (1 - 0.9 * mixed / len(cells))


def _quote(head: list[str]) -> str:
    """The single quote, if it wraps the whole header or, on most lines, all but a stray one."""
    rest = [_single_quoted(" ").sub(" ", line).rstrip() for line in head]
    if re.search("[\t;|,]", "".join(rest[-3:])):  # so spaces are not what separates cells
        rest = [_single_quoted("\t;|,").sub("", line).rstrip() for line in head]
    wrapped = sum(left.count("'") < line.count("'") for left, line in zip(rest, head, strict=True))
    is_common = 2 * wrapped > len(head) or (wrapped and not rest[0].strip("\t;|, "))
    has_others = re.search(r"""(?m)(^|[\t;|,]) *["']""", "\n".join(rest))
    return "'" if is_common and not has_others else '"'


def _has_columns(head: list[str], dialect: Dialect, like: Layout) -> bool:
    """Whether lines for a model of one text column are a table, and not sentences with commas."""
    rows, (name,) = list(dialect.reader(head)), like.kinds
    is_like_training = {len(row) for row in rows} == {len(like.columns)}
    if any(fold(name) in map(fold, row) for row in rows[:_MIN_LINES]):
        return dialect.separator != " " or is_like_training
    return is_like_training and (dialect.separator != " " or not like.has_header)


def find_dialect(lines: Iterable[str], request: Request) -> Dialect:
    """Choose the separator that splits the first lines most evenly, unless the user named one."""
    head, size = [], 0
    for line in islice(filter(str.strip, lines), _MAX_LINES):
        head.append(line)
        if (size := size + len(line)) > _MAX_CHARACTERS and len(head) >= _MIN_LINES:
            break
    options, like, quote = request.options, request.like, _quote(head)
    if options.separator or options.format == "tsv":
        return Dialect(options.separator or "\t", quote)
    if (
        head
        and like
        and [fold(head[0].strip().strip(quote))] == [fold(name) for name in like.sources]
    ):
        return Dialect(_ONE_COLUMN, quote)
    text = "".join(head)
    seen = [mark for mark in _SEPARATORS if mark in text or (mark == " " and "\t" in text)]
    fits = {mark: _fit(head, Dialect(mark, quote)) for mark in seen}
    best = max(fits, key=fits.__getitem__, default=",")
    dialect = Dialect(best if fits.get(best) else _ONE_COLUMN, quote)
    if like and list(like.sources.values()) == ["text"] and not request.is_labelled:
        return dialect if _has_columns(head, dialect, like) else Dialect(_ONE_COLUMN, quote)
    return dialect
