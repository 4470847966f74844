"""Reads the files that people edit to change a model: IDs, or IDs with new labels."""

import dataclasses
import os
from collections.abc import Sequence

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.notices import listed
from tonari.data.cells import as_text
from tonari.data.names import Finder
from tonari.data.options import ReadOptions
from tonari.data.reading import read
from tonari.data.rows import Request
from tonari.model.contents import Contents
from tonari.model.table_writers import spreadsheet_safe

ID, LABEL = "id", "label"


def _unescaped(cell: object) -> str:
    """A cell as text, without the apostrophe that kept a spreadsheet from running it."""
    text = as_text(cell)
    return text[1:] if text[:1] == "'" and spreadsheet_safe(text[1:]) == text else text


def _columns(
    path: str | os.PathLike[str], reading: ReadOptions, wanted: Sequence[Sequence[str | None]]
) -> list[Array]:
    """Read a column for each list of the names that it may have, or else by position."""
    # With both marks settled, no column that is not wanted can be refused as ambiguous.
    reading = dataclasses.replace(reading, header=False, decimal=".", date_order="dmy", format=None)
    layout = read(path, Request(reading, is_labelled=False)).layout
    rows = read(path, Request(reading, is_labelled=False, keep=layout.columns))
    columns = [[_unescaped(cell) for cell in kept.values] for kept in rows.kept.values()]
    header = list(layout.columns) if layout.has_header else [cells[0] for cells in columns]
    finder = Finder(header)
    found = [
        next((at for name in names if name and (at := finder.index(name)) is not None), None)
        for names in wanted
    ]
    has_top_row = not layout.has_header and found[0] is not None
    if None in found and len(columns) != len(wanted):
        names = " and ".join(str(names[0]) for names in wanted)
        raise ValueError(f"{path} has the columns {listed(header)}. Give it a header with {names}.")
    others = (at for at in range(len(columns)) if at not in found)
    return [
        np.array(columns[next(others) if at is None else at][has_top_row:], object) for at in found
    ]


def read_ids(path: str | os.PathLike[str], reading: ReadOptions, contents: Contents) -> Array:
    """The IDs of `--remove`."""
    (ids,) = _columns(path, reading, [(ID, contents.id_column, "file")])
    return np.asarray(ids[ids != ""])


def read_labels(
    path: str | os.PathLike[str], reading: ReadOptions, contents: Contents
) -> tuple[Array, Array]:
    """The IDs and labels of `--relabel`. A row with no label asks for no change."""
    wanted = (ID, contents.id_column, "file"), (LABEL, contents.layout.label)
    ids, labels = _columns(path, reading, wanted)
    return ids[labels != ""], labels[labels != ""]
