"""Reads a small table that a person has edited, with every cell as the text that it shows."""

import dataclasses
import os
from collections.abc import Sequence

from tonari.data.cells import as_text
from tonari.data.options import ReadOptions
from tonari.data.reading import read
from tonari.data.rows import Request


def read_columns(
    path: str | os.PathLike[str], reading: ReadOptions
) -> tuple[Sequence[str] | None, list[list[str]]]:
    """The names of a file's columns, if its format has any, and all their cells as text."""
    # With both marks settled, no column can be refused as ambiguous.
    reading = dataclasses.replace(reading, header=False, decimal=".", date_order="dmy", format=None)
    layout = read(path, Request(reading, is_labelled=False)).layout
    kept = read(path, Request(reading, is_labelled=False, keep=layout.columns)).kept.values()
    names = layout.columns if layout.has_header else None
    return names, [list(map(as_text, each.values)) for each in kept]
