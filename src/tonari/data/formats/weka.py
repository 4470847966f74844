"""Weka's ARFF, dense or sparse. Each line is first brought to the form that liac-arff takes."""

import dataclasses
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import arff
import numpy as np
import pandas as pd

from tonari._utils.notices import Notice
from tonari.data.blocks import MAX_LOOSE_CELLS, MIN_HABIT_CELLS, Block, Table, Wanted
from tonari.data.cells import Texts, as_text, text_cells
from tonari.data.files import reading
from tonari.data.names import tidy, unique_names
from tonari.data.rows import Request, Rows
from tonari.data.tables import table_rows
from tonari.data.text import text_lines

_FAULTS = (arff.ArffException, TypeError, IndexError)
_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_TOKEN = re.compile(rf"""{_QUOTED}|%.*|[{{}},]|[^\s{{}},]+""")
_DECLARATION = re.compile(rf"""(@attribute)\s+({_QUOTED}|[^\s{{]+)\s*(.*)""", re.IGNORECASE)
_NEEDS_TOKENS = re.compile(r"[\s%{]")
_JAVA_FIELD = re.compile(r"'([^']*)'|([A-Za-z])\2*|%")
# The fields of Java's date patterns, by their letter and their length up to 4.
_DIRECTIVES = {
    **dict.fromkeys(("y", "yyy", "yyyy"), "%Y"),
    **{"yy": "%y", "M": "%m", "MM": "%m", "MMM": "%b", "MMMM": "%B", "EEEE": "%A"},
    **{"d": "%d", "D": "%j", "E": "%a", "H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f"},
    **{"a": "%p", "z": "%Z", "Z": "%z", "X": "%z", "%": "%%"},
}


def _strptime_format(pattern: str) -> str | None:
    """Translate a Java date pattern. None if it gives no month, or has a field with no match."""

    def directive(found: re.Match[str]) -> str:
        if found[1] is not None:
            return found[1].replace("%", "%%") or "'"
        return _DIRECTIVES.get(found[0][:4]) or _DIRECTIVES[found[0][0]]

    try:
        translated = _JAVA_FIELD.sub(directive, pattern)
    except KeyError:
        return None
    directives = re.findall("%[^%]", translated)
    has_month = bool({"%m", "%b", "%B", "%j"}.intersection(directives))
    return translated if has_month and len(set(directives)) == len(directives) else None


def _with_commas(tokens: list[str]) -> str:
    """Join values that Weka lets white space separate."""
    text = ""
    for token in tokens:
        is_new_value = text and text[-1] not in "{," and token not in ("}", ",")
        text += "," + token if is_new_value else token
    return text


class _Lines:
    """A file's lines for the library, which knows no dates, weights, tabs or trailing comments."""

    def __init__(self, path: Path, request: Request, notices: list[Notice]) -> None:
        self.path, self.request, self.notices = path, request, notices
        self.date_formats: list[str | None] = []  # for each attribute
        self.is_unfinished = False  # whether the latest line had no line end
        self.weights: dict[int, str] = {}  # by row number, for a labelled request
        self._may_hold_percent, self._rows = False, 0

    def __iter__(self) -> Iterator[str]:
        options = self.request.options
        lines = text_lines(self.path, options.encoding, is_streamed=self.request.is_streamed)
        has_relation = False
        for line in map(str.strip, lines):
            word = line.lower()
            if word.startswith("@attribute"):
                if not has_relation:
                    yield "@relation unnamed"
                has_relation = True
                yield self._attribute(line)
            elif word.startswith("@data") and has_relation:
                yield "@data"
                for row in lines:
                    self.is_unfinished = not row.endswith("\n")
                    yield self._row(row.strip())
                return
        if has_relation:
            raise ValueError(f"{self.path} has no @data line. Add one above its first row.")
        raise ValueError(
            f"{self.path} has no ARFF header of @attribute lines. Export it from Weka again or, "
            "if it is a plain table, read it with --format csv."
        )

    def _attribute(self, line: str) -> str:
        """Rewrite an @attribute line for the library, and note any date pattern."""
        found = _DECLARATION.match(line)
        tokens = [token for token in _TOKEN.findall(found[3]) if token[0] != "%"] if found else []
        if not found or not tokens:
            return line  # for the library to refuse
        kind, pattern = tokens[0].lower(), " ".join(tokens[1:]).strip("\"'").replace("\\'", "'")
        self.date_formats.append(_strptime_format(pattern) if kind == "date" else None)
        if kind == "relational":
            raise ValueError(
                f"{self.path} has the relational attribute {found[2]}. Flatten it in Weka, with "
                "the filter MultiInstanceToPropositional."
            )
        if kind == "{":
            kind = _with_commas(tokens)
        elif kind[0] in "inr":
            kind = "real"  # the library would cut 2.5 to 2 in an "integer" column
        self._may_hold_percent = kind == "string" or "%" in kind
        return f"{found[1]} {found[2]} {'string' if kind == 'date' else kind}"

    def _row(self, line: str) -> str:
        """Rewrite a line of data with commas, and without its comment or weight."""
        self._rows += line[:1] not in ("", "%")
        if not _NEEDS_TOKENS.search(line):
            return line
        tokens = [token for token in _TOKEN.findall(line) if token[0] != "%"]
        if tokens and tokens[-1][0] not in "'\"" and not self._may_hold_percent:
            tokens[-1] = tokens[-1].partition("%")[0]
        if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
            if self.request.is_labelled:
                self.weights[self._rows] = tokens[-2]
            tokens = tokens[: -4 if tokens[-4] == "," else -3]
        return " ".join(tokens) if tokens[:1] == ["{"] else _with_commas(tokens)


def _dates(values: list[Any], form: str, column: str, notices: list[Notice]) -> Texts:
    """Spell dates of a declared pattern in ISO 8601, which cannot be misread."""
    texts = pd.Series(list(map(as_text, values)), dtype=object)
    times = pd.to_datetime(texts, format=form, errors="coerce", utc=True).dt.tz_localize(None)
    if (times.isna() & (texts != "")).any():
        remark = f"{column} has dates that do not fit its pattern, and are read without it."
        notices.append(Notice("dates-off-pattern", remark))
    return text_cells([as_text(time) or text for time, text in zip(times, texts, strict=True)])


def read_rows(path: Path, request: Request) -> Iterator[Rows]:
    """Read an ARFF file."""
    notices: list[Notice] = []
    lines = _Lines(path, request, notices)
    with reading(path, *_FAULTS):
        content = arff.load(iter(lines), return_type=arff.DENSE_GEN)
    attributes = content["attributes"]
    names = unique_names([tidy(name) for name, _ in attributes], str(path), notices)

    def cells(values: list[Any], at: int) -> Texts:
        if form := lines.date_formats[at]:
            return _dates(values, form, f"Column {names[at]!r} of {path}", notices)
        return text_cells(list(map(as_text, values)))

    def blocks(wanted: Wanted) -> Iterator[Block]:
        done = 0
        while True:
            some: list[Any] = []
            try:
                some.extend(islice(content["data"], 1 + MAX_LOOSE_CELLS // len(names)))
            except _FAULTS as error:
                where = f"{path}, data row {done + len(some) + 1}"
                if not (lines.is_unfinished and isinstance(error, arff.BadDataFormat)):
                    cause = str(error).replace(" at line -1", "").replace(" in line -1", "")
                    raise ValueError(f"{where}: {cause}") from None
                text = f"{where}, is skipped: the file looks cut short."
                notices.append(Notice("cut-short", text))
            if not some:
                return
            columns = {at: cells([row[at] for row in some], at) for at in wanted.columns}
            yield Block(columns, done + 1 + np.arange(len(some)))
            done += len(some)

    nominal = {
        at: [tidy(value) for value in kind if value]
        for at, (_, kind) in enumerate(attributes)
        if isinstance(kind, list)
    }
    # The format has no other mark than the point.
    table = Table(
        str(path), names, blocks, notices, decimal_proofs=MIN_HABIT_CELLS, categories=nominal
    )
    for rows in table_rows(table, request):
        weights = [lines.weights.get(number, "1") for number in rows.row_numbers.tolist()]
        yield (
            dataclasses.replace(rows, weights=np.array(weights, object)) if lines.weights else rows
        )
