"""Parsing a chunk of a text table with Arrow, and finding the lines that each row came from."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tonari._utils.arrays import Array
from tonari.data.cells import Texts
from tonari.data.formats.dialect import LONE_APOSTROPHE, Dialect
from tonari.data.names import numbered


class Chunk(NamedTuple):
    """The rows that have the table's width. Each spans the lines `starts[i]:ends[i]`."""

    columns: list[Texts]
    starts: Array
    ends: Array
    line_count: int


def _for_arrow(text: str, dialect: Dialect) -> str | None:
    """The same lines in a form that Arrow parses as `dialect.reader` does, or None."""
    separator, quote = dialect
    if "\0" in text or not separator.isascii():
        return None
    if separator == " ":
        text = text.replace("\t", " ")
    if quote == "'" and LONE_APOSTROPHE.search(text):
        return None
    if quote in text:
        # Arrow knows neither padding before a quote nor R's escapes.
        padded = ["  " + quote, f"{separator} {quote}", "\n " + quote]
        unknown = ["\\" + quote, *(["  ", " \n", "\n "] if separator == " " else padded)]
        return None if text.startswith(" ") or any(mark in text for mark in unknown) else text
    if separator == " ":
        while "  " in text:
            text = text.replace("  ", " ")
        text = text.replace(" \n", "\n").replace("\n ", "\n").strip(" ")
    return text


def parse_chunk(text: str, dialect: Dialect, width: int) -> Chunk | None:
    """Parse whole lines that start with a row. None if they have a habit that Arrow lacks."""
    if (usable := _for_arrow(text, dialect)) is None:
        return None
    ragged: dict[int, int] = {}  # for each row of another width, its number of lines

    def skip(row: Any) -> str:
        ragged[row.number - 1] = 1 + row.text.count("\n")
        return "skip"

    # The last row is never kept: it is this empty line, or has an open quote that swallows it.
    content = usable.encode() + (b"\n" if text.endswith("\n") else b"\n\n")
    names = numbered(width)
    table = pyarrow.csv.read_csv(
        pa.py_buffer(content),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content)),
        pyarrow.csv.ParseOptions(
            delimiter=dialect.separator,
            quote_char=dialect.quote,
            ignore_empty_lines=False,
            invalid_row_handler=skip,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), check_utf8=False
        ),
    )
    if not table.num_rows:
        return None
    columns = [column.chunk(0) for column in table.combine_chunks().columns]
    heights = np.ones(table.num_rows + len(ragged), np.int64)
    rows = np.delete(np.arange(len(heights)), list(ragged))
    line_count = len(heights) - 1
    if dialect.quote in text:
        line_count = int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n"))) - 1
    if line_count >= len(heights):
        heights[list(ragged)] = list(ragged.values())
        for column in columns:
            if b"\n" in column.buffers()[2].to_pybytes():
                heights[rows] += pc.count_substring(column, "\n").to_numpy()
    rows = rows[rows < len(heights) - 1]
    ends = heights.cumsum()[rows]
    return Chunk([each[: len(rows)] for each in columns], ends - heights[rows], ends, line_count)
