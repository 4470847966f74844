"""Marks as the files that `tonari train --update` takes, one for each of its flags.

IDs and labels go in CSV, escaped for spreadsheets. `--correct` reads its rows as they stand, so
those go in formats that no spreadsheet runs, and that keep every digit.
"""

import functools
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array, dense
from tonari.data.cells import as_text
from tonari.data.examples import Examples
from tonari.data.rows import Layout
from tonari.explorer.views.data.marks import Action, Mark
from tonari.model import change_files, table_writers


class UpdateFile(NamedTuple):
    name: str
    rows: int
    write: Callable[[Path], None]

    def content(self) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            self.write(path := Path(folder, self.name))
            return path.read_bytes()


def _columns(records: list[Mapping[str, Any]]) -> dict[str, Array]:
    return {name: np.array([each[name] for each in records], object) for name in records[0]}


def _spelt(label: str | float, layout: Layout) -> str:
    """A number gets the decimal mark by which the model will read it."""
    mark = layout.decimals.get(layout.label or "", layout.decimal) or "."
    return label if isinstance(label, str) else as_text(label).replace(".", mark)


def _write_ids(marks: list[Mark], header: Iterable[str], layout: Layout, path: Path) -> None:
    lines = [(mark.id, _spelt(mark.label, layout), _spelt(mark.was, layout)) for mark in marks]
    columns = dict(zip(change_files.RELABELS, np.array(lines, object).T, strict=True))
    table_writers.write_csv([{name: columns[name] for name in header}], path)


def _asides(mark: Mark, known: Examples) -> dict[str, Any]:
    """A row's cells that are no features: its tags, group, weight and ID."""
    source, at = mark.source, mark.at
    number = int(np.asarray(source.row_numbers)[at])
    spelt = (
        source.spellings.columns(list(known.tags)) if source.spellings and not source.tags else {}
    )
    cells: dict[str | None, Any] = dict.fromkeys(known.tags)
    cells |= {name: column[number - 1].as_py() for name, column in spelt.items()}
    cells |= {name: column[at] for name, column in source.tags.items()}
    if known.group_column:
        cells[known.group_column] = (
            f"row {number}" if source.groups is None else as_text(source.groups[at])
        )
    if known.weights is not None:
        cells[known.weight_column] = float(
            np.median(known.weights) if source.weights is None else source.weights[at]
        )
    # Any other row's ID may be taken.
    cells[known.id_column] = mark.id if mark.is_in_model else f"{mark.id} (correction {number})"
    return {name: cell for name, cell in cells.items() if name}


def _write_records(marks: list[Mark], known: Examples, path: Path) -> None:
    def record(mark: Mark) -> Mapping[str, Any]:
        # Test rows were read without the columns that the model leaves out.
        cells = dict.fromkeys(known.layout.kinds) | mark.source.features.iloc[mark.at].to_dict()
        cells = {
            name: None if pd.isna(cell) else cell if isinstance(cell, float) else as_text(cell)
            for name, cell in cells.items()
        }
        return _asides(mark, known) | cells | {str(known.layout.label): mark.label}

    table_writers.write_json_lines([_columns(list(map(record, marks)))], path)


def _write_arrays(marks: list[Mark], known: Examples, path: Path) -> None:
    asides = _columns([_asides(mark, known) for mark in marks])
    arrays: dict[str, Any] = {name: list(map(as_text, cells)) for name, cells in asides.items()}
    arrays["X"] = np.vstack([dense(mark.source.features[[mark.at]]) for mark in marks])
    arrays["y"] = [mark.label for mark in marks]
    np.savez_compressed(path, **arrays)


def update_files(marks: Iterable[Mark], known: Examples) -> dict[Action, UpdateFile]:
    """The files that have any row. `known` are the training rows."""
    own: dict[Action, list[Mark]] = {"remove": [], "relabel": [], "correct": []}
    for mark in marks:
        own[mark.action].append(mark)
        # With no column of IDs a correction is a new row, and the old must not vote against it.
        is_added = mark.action == "correct" and mark.is_in_model and not known.id_column
        if is_added and mark.label != mark.was:
            own["relabel"].append(mark)
    ending, write_rows = ("jsonl", _write_records) if known.layout.kinds else ("npz", _write_arrays)
    writers: dict[Action, tuple[str, Callable[..., None], tuple[Any, ...]]] = {
        "remove": ("csv", _write_ids, (change_files.REMOVALS, known.layout)),
        "relabel": ("csv", _write_ids, (change_files.RELABELS, known.layout)),
        "correct": (ending, write_rows, (known,)),
    }
    return {
        flag: UpdateFile(
            f"{flag}.{end}", len(own[flag]), functools.partial(write, own[flag], *given)
        )
        for flag, (end, write, given) in writers.items()
        if own[flag]
    }
