"""Parquet: one file, or a folder of them. A column of equally long lists is an embedding."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

from tonari._utils.arrays import Array
from tonari.data import limits
from tonari.data.files import natural_order, reading
from tonari.data.formats.frames import cells_of
from tonari.data.names import tidy, unique_names
from tonari.data.rows import Request
from tonari.data.tables import Block, Table, Wanted

_INDEX_COLUMNS = ("__index_level_", "__null_dask_index__")
# By default, Arrow reads whole row groups, and many ahead.
_FRUGAL = {
    "batch_readahead": 0,
    "fragment_readahead": 0,
    "use_threads": False,
    "fragment_scan_options": ds.ParquetFragmentScanOptions(
        use_buffered_stream=True, buffer_size=1 << 20, pre_buffer=False
    ),
}


def open_files(path: Path) -> tuple[Any, list[Any]]:
    """The schema, and the files in order. Folders named key=value add that column."""
    with reading(path, pa.ArrowException):
        dataset = ds.dataset(path, format="parquet", partitioning="hive" if path.is_dir() else None)
        files = sorted(dataset.get_fragments(), key=lambda file: natural_order(file.path))
        for file in files:
            if lacking := set(files[0].physical_schema.names) - set(file.physical_schema.names):
                raise ValueError(f"{file.path} lacks the column {min(lacking)!r} of the others.")
    return dataset.schema, files


def batches(schema: Any, files: list[Any], columns: list[str], rows: int) -> Iterator[Any]:
    for file in files:
        with reading(file.path, pa.ArrowException):
            found = file.to_batches(schema, columns, batch_size=rows, **_FRUGAL)
            yield from (batch for batch in found if batch.num_rows)


def _is_vector(kind: Any) -> bool:
    is_list = pa.types.is_list(kind) or pa.types.is_large_list(kind)
    if not (is_list or pa.types.is_fixed_size_list(kind)):
        return False
    return bool(pa.types.is_floating(kind.value_type) or pa.types.is_integer(kind.value_type))


def _vector_length(schema: Any, files: list[Any], name: str) -> int:
    for batch in batches(schema, files, [name], 1):
        return int(pc.list_value_length(batch[0])[0].as_py() or 0)
    return 0


def _vectors(column: Any, length: int, place: str, done: int) -> Array:
    lengths = pc.list_value_length(column).fill_null(0).to_numpy()
    for row in np.flatnonzero(lengths != length)[:1]:
        raise ValueError(
            f"{place}, row {done + row + 1}, has {lengths[row]} numbers, but the first row has "
            f"{length}. Give every row a list of the same length."
        )
    return np.asarray(column.flatten().to_numpy(zero_copy_only=False)).reshape(-1, length)


def _cells(column: Any) -> Array:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_decimal(column.type) and column.type.scale:
        column = column.cast(pa.float64())
    if pa.types.is_integer(column.type) and column.null_count:
        return cells_of(pd.Series(column.to_pylist(), dtype=object))  # floats would lose digits
    return cells_of(column.to_pandas(date_as_object=False))


def table_of(name: str, schema: Any, files: list[Any]) -> Table:
    if len(set(schema.names)) < len(schema.names):
        raise ValueError(f"{name} has two columns of one name. Rename one, and save it again.")
    fields = [field for field in schema if not field.name.startswith(_INDEX_COLUMNS)]
    # pandas writes its index last, where it would be taken for the label.
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    fields.sort(key=lambda field: field.name not in index)
    lengths = {f.name: _vector_length(schema, files, f.name) for f in fields if _is_vector(f.type)}
    limits.check(name, len(fields) + sum(lengths.values()), limits.COLUMNS, "columns")
    # Each column of the table: its field and, within a vector, its place.
    sources = [(f.name, at) for f in fields for at in range(lengths.get(f.name, 0)) or [None]]
    given = [tidy(field) + ("" if at is None else f"[{at}]") for field, at in sources]

    def blocks(wanted: Wanted) -> Iterator[Block]:
        done, needed = 0, list(dict.fromkeys(sources[at][0] for at in wanted.columns))
        for batch in batches(schema, files, needed, wanted.rows):
            found = {
                field: _vectors(batch[field], length, f"Column {field!r} of {name}", done)
                if (length := lengths.get(field))
                else _cells(batch[field])
                for field in needed
            }
            cells = {}
            for at in wanted.columns:
                field, place = sources[at]
                cells[at] = found[field] if place is None else found[field][:, place]
            yield Block(cells, done + 1 + np.arange(batch.num_rows))
            done += batch.num_rows

    notices: list[str] = []
    declared = {f.name for f in fields if pa.types.is_dictionary(f.type)}
    categories = frozenset(at for at, (field, _) in enumerate(sources) if field in declared)
    return Table(name, unique_names(given, name, notices), blocks, notices, categories=categories)


def open_table(path: Path, _request: Request) -> Table:
    return table_of(str(path), *open_files(path))
