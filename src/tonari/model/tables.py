"""Batches of predictions, written as CSV, Parquet or JSON."""

import contextlib
import csv
import gzip
import json
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from tonari._utils.arrays import Array
from tonari.data.inference.columns import as_text

Batches: TypeAlias = Iterable[Mapping[str, Any]]

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_HARMLESS = re.compile(r"[-+](?:(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?)?|=|@")


def spreadsheet_safe(text: str) -> str:
    """An apostrophe stops a spreadsheet from running a cell. Numbers and lone signs are safe."""
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def _text(cell: Any) -> str:
    return "\n".join(map(str, cell)) if isinstance(cell, list) else as_text(cell)


def _csv_cells(cells: Array) -> list[Any]:
    if cells.dtype != object:
        return list(cells.tolist())
    texts = [cell if type(cell) is str else _text(cell) for cell in cells]
    changed = {text: safe for text in set(texts) if (safe := spreadsheet_safe(text)) is not text}
    return list(map(changed.get, texts, texts)) if changed else texts


def write_csv(
    batches: Batches, path: Path, *, separator: str = ",", is_packed: bool = False
) -> None:
    opener: Callable[..., Any] = gzip.open if is_packed else open
    with opener(path, "wt", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, delimiter=separator, lineterminator="\n")
        for number, batch in enumerate(batches):
            if not number:
                writer.writerow(map(spreadsheet_safe, batch))
            writer.writerows(zip(*map(_csv_cells, batch.values()), strict=True))


def _json_cell(cell: Any) -> Any:
    if isinstance(cell, list):
        return [each.to_dict() for each in cell]
    return None if isinstance(cell, float) and not np.isfinite(cell) else cell


def write_json(batches: Batches, path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write('{"predictions": [')
        separator = "\n"
        for batch in batches:
            for row in zip(*(cells.tolist() for cells in batch.values()), strict=True):
                file.write(
                    separator + json.dumps(dict(zip(batch, map(_json_cell, row), strict=True)))
                )
                separator = ",\n"
        file.write("\n]}\n")


def write_parquet(batches: Batches, path: Path) -> None:
    """The first batch settles each column's type. One from Arrow keeps its own."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    def column(cells: Any) -> Any:
        if not (isinstance(cells, np.ndarray) and cells.dtype == object):
            return cells
        return pa.array([None if cell is None else _text(cell) for cell in cells], pa.string())

    with contextlib.ExitStack() as stack:
        writer = None
        for batch in batches:
            table = pa.table({name: column(cells) for name, cells in batch.items()})
            writer = writer or stack.enter_context(pq.ParquetWriter(path, table.schema))
            writer.write_table(table.cast(writer.schema))


def writer_for(name: str) -> Callable[[Batches, Path], None]:
    """By the output's extension; CSV for any that names no other format."""
    name = name.lower()
    if name.endswith((".parquet", ".pq")):
        return write_parquet
    if name.endswith(".json"):
        return write_json
    if name.endswith((".xlsx", ".xls", ".jsonl", ".npz", ".npy", ".arff", ".zip", ".bz2", ".xz")):
        raise ValueError(f"Cannot write {Path(name).suffix} files; use .csv, .parquet or .json.")
    separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
    return lambda batches, path: write_csv(
        batches, path, separator=separator, is_packed=name.endswith(".gz")
    )
