"""Parquet: one file, or a folder of them, in which folders named key=value add that column."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds

from tonari.data.blocks import Table
from tonari.data.files import natural_order, reading
from tonari.data.formats import REGISTRY
from tonari.data.formats.arrow import NO_READAHEAD, arrow_table
from tonari.data.names import abridged
from tonari.data.rows import Request, Rows
from tonari.data.tables import table_rows

# In nanoseconds, which is the default, old-style timestamps wrap round after the year 2262.
_FORMAT = ds.ParquetFileFormat(coerce_int96_timestamp_unit="us")
# By default, Arrow reads whole row groups.
_BUFFERED = ds.ParquetFragmentScanOptions(
    use_buffered_stream=True, buffer_size=1 << 20, pre_buffer=False
)


def _is_part(name: str) -> bool:
    """Whether a file is meant to be Parquet, even if it is damaged. Hive's have no extension."""
    if name.lower().endswith(REGISTRY["parquet"].extensions):
        return True
    with Path(name).open("rb") as file:
        return file.read(4) == b"PAR1"


def _folder(path: Path, notices: list[str]) -> Any:
    """A folder's Parquet files as an Arrow dataset, with the columns in its folders' names."""
    names = ds.dataset(path, pa.schema([]), _FORMAT).files
    parts = list(filter(_is_part, names))
    if others := [Path(name).name for name in sorted(set(names) - set(parts))]:
        notices.append(f"Skipped the files in {path} that are not Parquet: {abridged(others, 6)}.")

    def dataset(partitioning: Any) -> Any:
        base = path.absolute().as_posix()
        absolute = [Path(name).absolute().as_posix() for name in parts]
        return ds.dataset(
            absolute, format=_FORMAT, partitioning=partitioning, partition_base_dir=base
        )

    folders = {folder for name in parts for folder in Path(name).parent.relative_to(path).parts}

    def as_typed(key: Any) -> Any:
        """A key stays text if Arrow's integers would lose its spelling, as that of 01."""
        padded = re.compile(re.escape(key.name) + r"=(-?0.|-0)")
        is_lost = pa.types.is_integer(key.type) and any(map(padded.match, folders))
        return key.with_type(pa.string()) if is_lost else key

    plain = dataset(None)
    named = {folder.partition("=")[0] for folder in folders if "=" in folder}
    # Polars writes the keys in the files too, with types that Arrow would not guess.
    if named <= set(plain.schema.names):
        return plain
    found = dataset("hive")
    keys = found.partitioning.schema if isinstance(found.partitioning, ds.HivePartitioning) else []
    typed = list(map(as_typed, keys))
    return found if typed == list(keys) else dataset(ds.HivePartitioning(pa.schema(typed)))


def _common_field(field: Any, schemas: list[Any]) -> Any:
    """The field with a type that holds its values in every part: at worst, text."""
    kinds = {schema.field(field.name).type for schema in schemas if field.name in schema.names}
    if kinds <= {field.type}:
        return field
    plain = [kind.value_type if pa.types.is_dictionary(kind) else kind for kind in kinds]
    try:
        each = [pa.schema([(field.name, kind)]) for kind in plain]
        return pa.unify_schemas(each, promote_options="permissive").field(0)
    except pa.ArrowException:
        return pa.field(field.name, pa.string())


def open_files(path: Path, notices: list[str] | None = None) -> tuple[Any, list[Any]]:
    """The schema that fits all of a folder's files, or one file, and the files in order."""
    with reading(path, pa.ArrowException):
        if path.is_dir():
            dataset = _folder(path, [] if notices is None else notices)
        else:
            dataset = ds.dataset(path, format=_FORMAT)
        files = sorted(dataset.get_fragments(), key=lambda file: natural_order(file.path))
        schemas = [file.physical_schema for file in files]
    for file, schema in zip(files, schemas, strict=True):
        if lacking := set(schemas[0].names) - set(schema.names):
            raise ValueError(f"{file.path} lacks the column {min(lacking)!r} of the others.")
    different = [schema for schema in schemas if not schema.equals(schemas[0])]
    if not different:
        return dataset.schema, files
    fields = [_common_field(field, [schemas[0], *different]) for field in dataset.schema]
    return pa.schema(fields, dataset.schema.metadata), files


def table_of(name: str, schema: Any, files: list[Any]) -> Table:
    """Make a table of some of the files that `open_files` found."""

    def batches(columns: list[str], rows: int) -> Iterator[Any]:
        options = {"batch_size": rows, "fragment_scan_options": _BUFFERED, **NO_READAHEAD}
        for file in files:
            with reading(file.path, pa.ArrowException):
                found = file.to_batches(schema, columns, **options)
                yield from (batch for batch in found if batch.num_rows)

    return arrow_table(name, schema, batches)


def read_rows(path: Path, request: Request) -> Iterator[Rows]:
    """Read a Parquet file or folder."""
    notices: list[str] = []
    table = table_of(str(path), *open_files(path, notices))
    table.notices.extend(notices)
    return table_rows(table, request)
