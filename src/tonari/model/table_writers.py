"""Batches of predictions, written as CSV, JSON, Parquet or Feather."""

import contextlib
import csv
import gzip
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any, TypeAlias

import numpy as np
import pyarrow as pa

from tonari._utils.arrays import Array
from tonari._utils.notices import Notices, quoted
from tonari.data.cells import as_text
from tonari.data.formats import REGISTRY
from tonari.model.explanations import lines_of

Batches: TypeAlias = Iterable[Mapping[str, Any]]

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_HARMLESS = re.compile(r"[-+](?:(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?)?|=|@")


def spreadsheet_safe(text: str) -> str:
    """An apostrophe stops a spreadsheet from running a cell. Numbers and lone signs are safe.

    A cell that only looks escaped gets one too, so that `unescaped` always gives it back.
    """
    bare = text.lstrip("'")
    return f"'{text}" if _FORMULA.match(bare) and not _HARMLESS.fullmatch(bare) else text


def unescaped(text: str) -> str:
    return text[1:] if text[:1] == "'" and spreadsheet_safe(text[1:]) == text else text


def _text(cell: Any) -> str:
    """A tuple is a prediction set, and a list holds neighbors."""
    if isinstance(cell, tuple):
        return json.dumps(cell, ensure_ascii=False)
    return "\n".join(lines_of(cell)) if isinstance(cell, list) else as_text(cell)


def _csv_cells(cells: Array, notices: Notices) -> list[Any]:
    if cells.dtype.kind == "f" and np.isnan(cells).any():
        return list(np.where(np.isnan(cells), np.array(None), cells).tolist())
    if cells.dtype.kind not in "OU":
        return list(cells.tolist())
    texts = [cell if type(cell) is str else _text(cell) for cell in cells.tolist()]
    changed = {text: safe for text in set(texts) if (safe := spreadsheet_safe(text)) is not text}
    if changed and not notices:
        notices.say(
            "apostrophes",
            f"Put an apostrophe before cells such as {quoted(min(changed))}, which a spreadsheet "
            "would run as formulas. Parquet, Feather and JSON files need none.",
        )
    return list(map(changed.get, texts, texts)) if changed else texts


def _open_text(path: Path, is_packed: bool) -> IO[str]:
    opener: Callable[..., IO[str]] = gzip.open if is_packed else open
    return opener(path, "wt", encoding="utf-8", errors="backslashreplace", newline="")


def write_csv(
    batches: Batches, path: Path, *, separator: str = ",", is_packed: bool = False
) -> None:
    with _open_text(path, is_packed) as file:
        # csv quotes a carriage return only if its own line end has one, so that is cut afterwards.
        lines = SimpleNamespace(write=lambda line: file.write(line[:-2] + "\n"))
        writer = csv.writer(lines, delimiter=separator, lineterminator="\r\n")
        cells = partial(_csv_cells, notices=Notices())
        for number, batch in enumerate(batches):
            if not number:
                writer.writerow(cells(np.array(list(batch), object)))
            writer.writerows(zip(*map(cells, batch.values()), strict=True))


def _json_cell(cell: Any) -> Any:
    if isinstance(cell, list):
        return [each.to_dict() for each in cell]
    return None if isinstance(cell, float) and not np.isfinite(cell) else cell


def json_records(batches: Batches) -> Iterator[str]:
    for batch in batches:
        for row in zip(*(cells.tolist() for cells in batch.values()), strict=True):
            yield json.dumps(dict(zip(batch, map(_json_cell, row), strict=True)))


def write_json(batches: Batches, path: Path, *, key: str, is_packed: bool = False) -> None:
    with _open_text(path, is_packed) as file:
        file.write(f'{{"{key}": [')
        for number, record in enumerate(json_records(batches)):
            file.write((",\n" if number else "\n") + record)
        file.write("\n]}\n")


def write_json_lines(batches: Batches, path: Path, *, is_packed: bool = False) -> None:
    with _open_text(path, is_packed) as file:
        file.writelines(record + "\n" for record in json_records(batches))


def _write_arrow(batches: Batches, open_writer: Callable[[Any], Any]) -> None:
    """Write typed columns. The first batch settles each type, and one from Arrow keeps its own."""

    def column(cells: Any) -> Any:
        if not (isinstance(cells, np.ndarray) and cells.dtype == object):
            return cells
        return pa.array([None if cell is None else _text(cell) for cell in cells], pa.string())

    with contextlib.ExitStack() as stack:
        schema = None
        for batch in batches:
            table = pa.table({name: column(cells) for name, cells in batch.items()})
            if schema is None:
                schema, writer = table.schema, stack.enter_context(open_writer(table.schema))
            writer.write_table(table.cast(schema))


def write_parquet(batches: Batches, path: Path) -> None:
    import pyarrow.parquet

    _write_arrow(batches, partial(pyarrow.parquet.ParquetWriter, path))


def write_feather(batches: Batches, path: Path) -> None:
    _write_arrow(batches, partial(pa.ipc.new_file, path))


def is_written_as_is(name: str) -> bool:
    """Whether a file is of a format that no spreadsheet runs, and so has no added apostrophes."""
    endings = (end for kind in ("parquet", "feather", "json") for end in REGISTRY[kind].extensions)
    return name.lower().removesuffix(".gz").endswith(tuple(endings))


def writer_for(name: str, json_key: str = "predictions") -> Callable[[Batches, Path], None]:
    """Choose a writer by the output's extension: that of CSV, if it names no other format."""
    name = name.lower()
    if name.endswith(REGISTRY["parquet"].extensions):
        return write_parquet
    if name.endswith(REGISTRY["feather"].extensions):
        return write_feather
    if name.endswith((".xlsx", ".xls", ".npz", ".npy", ".arff", ".zip", ".bz2", ".xz")):
        raise ValueError(f"Cannot write {Path(name).suffix} files; use .csv, .parquet or .json.")
    is_packed, name = name.endswith(".gz"), name.removesuffix(".gz")
    if name.endswith(REGISTRY["json"].extensions):
        if name.endswith(".json"):
            return partial(write_json, key=json_key, is_packed=is_packed)
        return partial(write_json_lines, is_packed=is_packed)
    return partial(write_csv, separator="\t" if name.endswith(".tsv") else ",", is_packed=is_packed)
