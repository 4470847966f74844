"""Feather, which is Arrow's own file format."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.dataset

from tonari.data.files import reading
from tonari.data.formats import arrow
from tonari.data.rows import Request, Rows
from tonari.data.tables import table_rows


def read_rows(path: Path, request: Request) -> Iterator[Rows]:
    """Read a Feather file."""
    with reading(path, pa.ArrowException):
        dataset = pyarrow.dataset.dataset(path, format="feather")

    def batches(columns: list[str], rows: int) -> Iterator[Any]:
        with reading(path, pa.ArrowException):
            found = dataset.to_batches(columns, batch_size=rows, **arrow.NO_READAHEAD)
            yield from (batch for batch in found if batch.num_rows)

    return table_rows(arrow.arrow_table(str(path), dataset.schema, batches), request)
