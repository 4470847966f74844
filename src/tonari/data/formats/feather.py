"""Feather, which is Arrow's own file format."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.dataset
import pyarrow.feather

from tonari.data.files import reading
from tonari.data.formats import arrow
from tonari.data.rows import Request, Rows
from tonari.data.tables import table_rows


def _open(path: Path) -> Any:
    """Only the current form of the file can be read a part at a time."""
    with path.open("rb") as file:
        start = file.read(4)
    if start == b"FEA1":
        return pyarrow.dataset.dataset(pyarrow.feather.read_table(path))
    if start == b"\xff" * 4:
        return pyarrow.dataset.dataset(pa.ipc.open_stream(pa.memory_map(str(path))).read_all())
    return pyarrow.dataset.dataset(path, format="feather")


def read_rows(path: Path, request: Request) -> Iterator[Rows]:
    """Read a Feather file of either version, or a saved Arrow stream."""
    with reading(path, pa.ArrowException):
        dataset = _open(path)

    def batches(columns: list[str], rows: int) -> Iterator[Any]:
        with reading(path, pa.ArrowException):
            found = dataset.to_batches(columns, batch_size=rows, **arrow.NO_READAHEAD)
            yield from (batch for batch in found if batch.num_rows)

    return table_rows(arrow.arrow_table(str(path), dataset.schema, batches), request)
