"""Text tables: cells split by commas, semicolons, tabs, bars or runs of spaces.

A file is read in chunks. Arrow parses each as far as its lines are plain rows of data, and Python's
`csv` parses the rest, such as a footer or cells of several lines.
"""

import csv
import io
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from tonari.data.blocks import Block, Table
from tonari.data.formats.dialect import Dialect, find_dialect
from tonari.data.formats.grid import grid_table, take_sample
from tonari.data.inference.body import Body, Line, Unfinished
from tonari.data.inference.heading import usual_width
from tonari.data.inference.numerals import decimal_mark
from tonari.data.names import numbered
from tonari.data.rows import Request, Rows
from tonari.data.tables import table_rows
from tonari.data.text import open_text, text_lines

CHUNK_CHARACTERS = 1 << 22
_SAMPLE_CHARACTERS = 1 << 16


def _plain_columns(text: str, dialect: Dialect, width: int) -> list[Any]:
    """Parse with Arrow, up to the first line of another width. [] if a row is not one line."""
    separator, quote = dialect
    if separator == " ":
        text = text.replace("\t", " ")
        while "  " in text and quote not in text:
            text = text.replace("  ", " ")
        if quote not in text:
            text = text.replace(" \n", "\n").replace("\n ", "\n").strip(" ")
    # Arrow knows neither padding before a quote nor R's escapes.
    unknown = ["  ", " \n"] if separator == " " else ["  " + quote, separator + " " + quote]
    if quote in text and any(map(("\n" + text).__contains__, [*unknown, "\n ", "\\" + quote])):
        return []
    if "\0" in text or not separator.isascii():
        return []
    ragged: list[int] = []

    def skip(row: Any) -> str:
        ragged.append(row.number)
        return "skip"

    # The empty last line gives a row, unless a quote is still open and swallows it.
    content = (text + ("\n" if text.endswith("\n") else "\n\n")).encode()
    names = numbered(width)
    table = pyarrow.csv.read_csv(
        pa.py_buffer(content),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content)),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            quote_char=quote,
            ignore_empty_lines=False,
            invalid_row_handler=skip,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    if table.num_rows + len(ragged) != np.count_nonzero(np.frombuffer(content, "u1") == ord("\n")):
        return []
    count = min(ragged, default=table.num_rows) - 1
    return [column.chunk(0)[:count] for column in table.combine_chunks().columns]


def _split(
    lines: list[str], read: Callable[[int], str], dialect: Dialect, table: Table, done: int
) -> Iterator[Line]:
    """Parse with `csv`. Where the last row goes on, more lines are read and added to `lines`."""
    start, is_open, reader = 0, False, None

    def feed(start: int) -> Iterator[str]:
        nonlocal is_open
        yield from (dialect.unescaped(lines[at]) for at in range(start, len(lines)))
        while line := read(0):
            lines.append(line)
            yield line
        is_open = True

    while start < len(lines):
        if reader is None:
            top, reader = start, dialect.reader(feed(start))
        try:
            row = next(reader)
        except csv.Error:  # a cell is past the limit
            row, is_open = [], True
        own, number = lines[start : top + reader.line_num], done + start + 1
        is_cut = len(own) == 1 and not own[0].endswith("\n")
        if len(own) > 1 and not is_open and dialect.separator != " ":
            counts = [line.count(dialect.separator) for line in own if line.strip()]
            if min(counts) >= min(len(row) - 1, counts[0]) > 0:  # each line could be a row
                is_open = not dialect.is_well_quoted(own)
                if not is_open and set(counts) == {len(row) - 1}:
                    table.notices.append(
                        f"{table.name} has a quoted cell whose lines look like rows of their own."
                    )
        if is_open and is_cut and len(row) > 1:
            row = row[:-1]
        elif is_open and dialect.separator == "\t":  # many programs write tabs with no quoting
            own, row, is_open, reader = own[:1], own[0].rstrip("\n").split("\t"), False, None
        elif is_open:
            raise ValueError(
                f"{table.name}, line {number}, opens a quote that it does not close. Remove it, or "
                "put the whole cell in quotes and double each quote within it."
            )
        yield number, Unfinished(row) if is_cut else row
        start += len(own)


def read_rows(path: Path, request: Request) -> Iterator[Rows]:
    """Read a text table."""
    options, table = request.options, Table(str(path), row_word="line")
    skipped = options.skip_rows or 0
    head = text_lines(path, options.encoding, is_streamed=True)
    dialect = find_dialect(islice(head, skipped, None), request)

    def parts(body: Body | None = None) -> Iterator[Any]:
        """Lines below the heading, and blocks of plain rows. With no `body`, all lines."""
        with open_text(path, options.encoding, request.is_streamed) as read:
            done = sum(
                1 for _ in islice(iter(lambda: read(0), ""), body.start if body else skipped)
            )
            while text := read(CHUNK_CHARACTERS if body else _SAMPLE_CHARACTERS):
                columns = _plain_columns(text, dialect, max(width, body.end)) if body else []
                if body and columns and (count := body.count_plain(columns)):
                    cells = {at: column[:count] for at, column in enumerate(columns)}
                    yield Block(cells, done + 1 + np.arange(count))
                    done += count
                    is_all = count == text.count("\n", 0, -1) + 1
                    text = "" if is_all else text.split("\n", count)[-1]
                lines = list(io.StringIO(text))
                yield from _split(lines, read, dialect, table, done)
                done += len(lines)

    sample = take_sample(parts(), table.name)
    rows = [row for _, row in sample]
    width = usual_width(rows)
    decimal = options.decimal or decimal_mark(chain.from_iterable(rows), dialect.separator)
    return table_rows(grid_table(replace(table, decimal=decimal), sample, parts, request), request)
