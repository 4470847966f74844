"""Parquet: one file, or a folder of them, in which folders named key=value add that column."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds

from tonari._utils.notices import Notice
from tonari.data.blocks import Table
from tonari.data.files import is_hidden, natural_order, reading
from tonari.data.formats import REGISTRY
from tonari.data.formats.arrow import NO_READAHEAD, arrow_table
from tonari.data.names import abridged
from tonari.data.rows import Request, Rows
from tonari.data.tables import table_rows

# By default, Arrow reads whole row groups, and checks no checksums.
_SCAN = ds.ParquetFragmentScanOptions(
    use_buffered_stream=True, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
)
# In nanoseconds, which is the default, old-style timestamps wrap round after the year 2262.
_FORMAT = ds.ParquetFileFormat(
    ds.ParquetReadOptions(coerce_int96_timestamp_unit="us"), default_fragment_scan_options=_SCAN
)
# These tables keep the files of deleted and replaced rows, and only a log says which they are.
_LOGGED_TABLES = {
    "_delta_log": ("a Delta table", "deltalake.DeltaTable(path).to_pandas()"),
    "metadata/*.metadata.json": ("an Iceberg table", "table.scan().to_pandas()"),
    ".hoodie": ("a Hudi table", 'spark.read.format("hudi").load(path).toPandas()'),
}
_BOOKKEEPING = re.compile(
    r"_(SUCCESS|(common_)?metadata|(committed|started)_.*)|\._.*|\.DS_Store|.*\.crc"
)


def _refuse_logged_table(path: Path, files: list[Path]) -> None:
    """Refuse a folder that is such a table, holds one, or is a partition of one."""
    folders = {path / folder for file in files for folder in file.parents}
    above = path.resolve()
    while "=" in above.name or above.name == "data":
        folders.add(above := above.parent)
    for folder in sorted(folders):
        for log, (kind, code) in _LOGGED_TABLES.items():
            if any(folder.glob(log)):
                raise ValueError(
                    f"{folder} is {kind}, whose files also hold rows that were deleted or "
                    "replaced. Export its current rows to a Parquet file, as with "
                    f'{code}.to_parquet("rows.parquet").'
                )


def _is_part(folder: Path, name: Path) -> bool:
    """Whether a file is meant to be Parquet, even if it is damaged. Hive's have no extension."""
    # Writers keep unfinished parts in hidden files, and in folders such as _temporary.
    if any(each[0] == "_" and "=" not in each for each in name.parts[:-1]) or is_hidden(
        name.as_posix()
    ):
        return False
    if name.suffix.lower() in REGISTRY["parquet"].extensions:
        return True
    with (folder / name).open("rb") as file:
        return file.read(4) == b"PAR1"


def _parts(path: Path, notices: list[Notice]) -> list[Path]:
    """The files of a folder that hold its rows."""
    listed = ds.dataset(path, pa.schema([]), _FORMAT, ignore_prefixes=[]).files
    files = [Path(name).relative_to(path) for name in listed]
    _refuse_logged_table(path, files)
    files = [name for name in files if not _BOOKKEEPING.fullmatch(name.name)]
    parts = [name for name in files if _is_part(path, name)]
    if others := [name.name for name in sorted(set(files) - set(parts))]:
        which = "that are hidden, unfinished or not Parquet"
        text = f"Skipped the files in {path} {which}: {abridged(others, 6)}."
        notices.append(Notice("skipped-files", text))
    return sorted((path / name for name in parts), key=lambda name: natural_order(str(name)))


def _folder(path: Path, notices: list[Notice]) -> Any:
    """A folder's Parquet files as an Arrow dataset, with the columns in its folders' names."""
    parts = _parts(path, notices)

    def dataset(partitioning: Any) -> Any:
        base = path.absolute().as_posix()
        absolute = [name.absolute().as_posix() for name in parts]
        return ds.dataset(
            absolute, format=_FORMAT, partitioning=partitioning, partition_base_dir=base
        )

    folders = {folder for name in parts for folder in name.parent.relative_to(path).parts}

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


def open_files(path: Path, notices: list[Notice] | None = None) -> tuple[Any, list[Any]]:
    """The schema that fits all of a folder's files, or one file, and the files in order."""
    notices = [] if notices is None else notices
    with reading(path, pa.ArrowException):
        dataset = _folder(path, notices) if path.is_dir() else ds.dataset(path, format=_FORMAT)
        files = sorted(dataset.get_fragments(), key=lambda file: natural_order(file.path))
        schemas = [file.physical_schema for file in files]
    different = [schema for schema in schemas if not schema.equals(schemas[0])]
    if not different:
        return dataset.schema, files
    fields = list(dataset.schema)
    own = {field.name: field for schema in different for field in schema}
    # A column that later parts added goes before the first part's last, which may be the label.
    at = len(schemas[0]) - 1
    fields[at:at] = [field for name, field in own.items() if name not in dataset.schema.names]
    for name in dict.fromkeys([*schemas[0].names, *own]):
        if lacking := [
            f.path for f, each in zip(files, schemas, strict=True) if name not in each.names
        ]:
            if name in schemas[0].names:
                raise ValueError(f"{lacking[0]} lacks the column {name!r} of the others.")
            text = f"Column {name!r} is read as missing in {abridged(lacking, 4)}."
            notices.append(Notice("column-in-some-parts", text))
    fields = [_common_field(field, [schemas[0], *different]) for field in fields]
    return pa.schema(fields, dataset.schema.metadata), files


def table_of(name: str, schema: Any, files: list[Any]) -> Table:
    """Make a table of some of the files that `open_files` found."""

    def batches(columns: list[str], rows: int) -> Iterator[Any]:
        options = {"batch_size": rows, **NO_READAHEAD}
        for file in files:
            with reading(file.path, pa.ArrowException):
                found = file.to_batches(schema, columns, **options)
                yield from (batch for batch in found if batch.num_rows)

    return arrow_table(name, schema, batches)


def read_rows(path: Path, request: Request) -> Iterator[Rows]:
    """Read a Parquet file or folder."""
    notices: list[Notice] = []
    table = table_of(str(path), *open_files(path, notices))
    table.notices.extend(notices)
    return table_rows(table, request)
