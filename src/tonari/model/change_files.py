"""Reads the files that people edit to change a model: IDs, or IDs with new labels."""

import contextlib
import csv
import itertools
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.notices import listed
from tonari.data.names import Finder
from tonari.data.options import ReadOptions
from tonari.data.rows import NoRowsError
from tonari.data.text import text_lines
from tonari.data.text_grid import read_columns
from tonari.model.contents import Contents
from tonari.model.table_writers import is_written_as_is, unescaped

ID, LABEL = "id", "label"
SUSPECTS = ID, LABEL, "was", "confidence"  # the columns that --suspects writes
RELABELS, REMOVALS = (ID, LABEL, "was"), (ID, "was")  # those that the explorer writes


def _cells(path: Path, reading: ReadOptions) -> tuple[Sequence[str] | None, list[list[str]]]:
    """The names of a file's columns, if its format has any, and their cells as text."""
    if path.is_file() and not is_written_as_is(path.name):
        # We know how our own table is written, and a guess could take its apostrophes for quotes.
        with contextlib.suppress(ValueError, csv.Error):
            first = next(lines := text_lines(path, reading.encoding), "")
            for mark, names in itertools.product(",\t", (SUSPECTS, RELABELS, REMOVALS)):
                if first.rstrip() != mark.join(names):
                    continue
                rows = [[*row, ""] for row in csv.reader(lines, delimiter=mark, strict=True) if row]
                return names[:2], [[row[at].strip() for row in rows] for at in range(2)]
    try:
        return read_columns(path, reading)
    except NoRowsError:
        return SUSPECTS[:2], [[], []]


def _columns(
    path: str | os.PathLike[str], reading: ReadOptions, wanted: Sequence[Sequence[str | None]]
) -> list[Array]:
    """Read a column for each list of the names that it may have, or else by position."""
    own_names, columns = _cells(Path(path), reading)
    if not is_written_as_is(os.fspath(path)):
        columns = [list(map(unescaped, cells)) for cells in columns]
    header = list(own_names or (cells[0] for cells in columns))
    finder = Finder(header)
    found = [
        next((at for name in names if name and (at := finder.index(name)) is not None), None)
        for names in wanted
    ]
    has_top_row = not own_names and found[0] is not None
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
