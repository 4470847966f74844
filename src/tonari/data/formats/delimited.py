"""Text tables: cells split by commas, semicolons, tabs, bars or runs of spaces.

A file is read in chunks. Arrow parses each, and long runs of plain rows go on as its columns.
Python's `csv` parses the lines between those runs, such as a footer or a repeated header.
"""

import csv
import functools
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from tonari.data.blocks import Block, Table
from tonari.data.formats.chunks import Chunk, parse_chunk
from tonari.data.formats.dialect import Dialect, find_dialect
from tonari.data.formats.grid import grid_table, take_sample
from tonari.data.formats.quoting import quoted_cells
from tonari.data.inference.body import Body, Line, Unfinished
from tonari.data.inference.heading import usual_width
from tonari.data.inference.marks import with_sample_mark
from tonari.data.rows import Request, Rows
from tonari.data.tables import table_rows
from tonari.data.text import open_text, text_lines

CHUNK_CHARACTERS = 1 << 21  # for each thousand columns
MAX_CHUNK_CHARACTERS = 1 << 25
MIN_RUN_ROWS = 32  # fewer are quicker one by one
_SAMPLE_CHARACTERS = 1 << 16


@dataclass
class _Splitter:
    """Splits one chunk of a file into rows."""

    text: str
    read: Callable[[int], str]  # gives more lines, where the last row goes on
    dialect: Dialect
    table: Table
    lines_above: int
    done: int = 0  # of its own lines

    @functools.cached_property
    def lines(self) -> list[str]:
        return list(io.StringIO(self.text))

    def _separator_counts(self, lines: list[str], width: int) -> set[int]:
        """For a row of several lines that could each be a row, their numbers of separators."""
        if len(lines) < 2 or self.dialect.separator == " ":
            return set()
        counts = [line.count(self.dialect.separator) for line in lines if line.strip()]
        return set(counts) if min(counts) >= min(width - 1, counts[0]) > 0 else set()

    def _has_rows(self, lines: list[str], row: list[str]) -> bool:
        """Whether any line below the first could be a row, or the rest of one."""
        return len(lines) > 1 and (len(row) < 2 or self.dialect.separator in "".join(lines[1:]))

    def _remark_on_lines(self, number: int) -> None:
        remark = "has a quoted cell whose lines look like rows. They are read as one cell."
        if not any(notice.endswith(remark) for notice in self.table.notices):
            self.table.say("rows-within-quotes", f"{self.table.name}, line {number}, {remark}")

    def one_by_one(self, stop: int | None = None) -> Iterator[Line]:
        """Parse with `csv`, until the line `stop` or the end is reached."""
        dialect, name, is_open, reader = self.dialect, self.table.name, False, None

        def feed(start: int) -> Iterator[str]:
            nonlocal is_open
            yield from (dialect.unescaped(self.lines[at]) for at in range(start, len(self.lines)))
            while line := self.read(0):
                self.lines.append(line)
                yield line
            is_open = True

        while self.done < (len(self.lines) if stop is None else stop):
            if reader is None:
                top, reader = self.done, dialect.reader(feed(self.done))
            try:
                row = next(reader)
            except csv.Error:  # a cell is past the limit
                row, is_open = [], True
            own = self.lines[self.done : top + reader.line_num]
            number = self.lines_above + self.done + 1
            if len(own) == 1 and not is_open and own[0].endswith("\n"):  # as most rows are
                self.done += 1
                yield number, row
                continue
            # Below a stray quote, the lines that it swallows are rows.
            is_cut = not own[-1].endswith("\n") and not (is_open and self._has_rows(own, row))
            if not is_open and (counts := self._separator_counts(own, len(row))):
                is_open = not dialect.is_well_quoted(own)
                if not is_open and counts == {len(row) - 1}:
                    self._remark_on_lines(number)
            if is_open and is_cut and (len(row) > 1 or dialect.separator in ",;|"):
                row = row[:-1] or row
            elif is_open and dialect.separator == "\t":  # many programs write tabs with no quoting
                own, row, is_open, reader = own[:1], own[0].rstrip("\n").split("\t"), False, None
            elif is_open:
                raise ValueError(
                    f"{name}, line {number}, opens a quote that it does not close. Remove it, or "
                    "put the whole cell in quotes and double each quote within it."
                )
            self.done += len(own)
            yield number, Unfinished(row) if is_cut else row

    def _plain_runs(self, chunk: Chunk, body: Body) -> Iterator[slice]:
        """The long runs of a chunk's rows that are data beyond doubt."""
        is_plain, width = body.is_plain(chunk.columns), len(chunk.columns)
        for row in np.flatnonzero(chunk.ends - chunk.starts > 1):
            lines = self.lines[chunk.starts[row] : chunk.ends[row]]
            if counts := self._separator_counts(lines, width):
                is_plain[row] &= counts != {width - 1} and self.dialect.is_well_quoted(lines)
        rows = np.flatnonzero(is_plain)
        breaks = 1 + np.flatnonzero(chunk.starts[rows[1:]] != chunk.ends[rows[:-1]])
        starts, stops = np.append(0, breaks), np.append(breaks, len(rows))
        is_long = stops - starts >= MIN_RUN_ROWS
        return map(slice, rows[starts[is_long]].tolist(), (rows[stops[is_long] - 1] + 1).tolist())

    def parts(self, body: Body, width: int) -> Iterator[Line | Block]:
        """Blocks of plain rows, and the lines between them."""
        if chunk := parse_chunk(self.text, self.dialect, width):
            for run in self._plain_runs(chunk, body):
                starts = chunk.starts[run]
                yield from self.one_by_one(int(starts[0]))
                if self.done == starts[0]:  # or else a quote ran on into these rows
                    cells = {at: column[run] for at, column in enumerate(chunk.columns)}
                    yield Block(cells, self.lines_above + 1 + starts)
                    self.done = int(chunk.ends[run][-1])
        if not chunk or self.done < chunk.line_count:
            yield from self.one_by_one()


def read_rows(path: Path, request: Request) -> Iterator[Rows]:
    """Read a text table."""
    options, table = request.options, Table(str(path), row_word="line")
    skipped = options.skip_rows or 0
    head = text_lines(path, options.encoding, is_streamed=True)
    dialect = find_dialect(islice(head, skipped, None), request)

    def parts(body: Body | None = None) -> Iterator[Any]:
        """Lines below the heading, and blocks of plain rows. With no `body`, all lines."""
        size, top = _SAMPLE_CHARACTERS, skipped
        if body:
            size, top = (
                min(CHUNK_CHARACTERS * (1 + width // 1000), MAX_CHUNK_CHARACTERS),
                body.start,
            )
        with open_text(path, options.encoding, request.is_streamed) as read:
            done = sum(1 for _ in islice(iter(lambda: read(0), ""), top))
            while text := read(size):
                chunk = _Splitter(text, read, dialect, table, done)
                yield from chunk.parts(body, max(width, body.end)) if body else chunk.one_by_one()
                done += chunk.done

    sample = take_sample(parts(), table.name)
    rows = [row for _, row in sample]
    width = usual_width(rows)
    marked = with_sample_mark(table, chain.from_iterable(rows), dialect.separator, request)
    are_quoted = functools.partial(quoted_cells, path, options.encoding, dialect)
    blank = replace(marked, are_quoted=are_quoted)
    return table_rows(grid_table(blank, sample, parts, request), request)
