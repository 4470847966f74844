"""Arrow data as a table: that of Parquet and Feather files, and of any data frame but pandas'.

A column of equally long lists of numbers, or of fixed-shape tensors, is an embedding.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tonari._utils.arrays import Array
from tonari._utils.notices import Notice
from tonari.data.blocks import Block, Table, Wanted
from tonari.data.cells import Cells
from tonari.data.formats import frames
from tonari.data.formats.embeddings import Fields
from tonari.data.names import numbered, unique_names
from tonari.data.rows import Request

# From column names and a number of rows to record batches of at most so many.
Batches: TypeAlias = Callable[[list[str], int], Iterator[Any]]

NO_READAHEAD = {"batch_readahead": 0, "fragment_readahead": 0, "use_threads": False}
_INDEX_COLUMNS = ("__index_level_", "__null_dask_index__")
_LISTS = pa.ListType, pa.LargeListType, pa.FixedSizeListType


def _is_vector(kind: Any) -> bool:
    if isinstance(kind, pa.FixedShapeTensorType):
        kind = kind.storage_type
    if not isinstance(kind, _LISTS):
        return False
    return bool(pa.types.is_floating(kind.value_type) or pa.types.is_integer(kind.value_type))


def _lists(column: Any) -> Any:
    return column.storage if isinstance(column, pa.ExtensionArray) else column


def _vector_length(batches: Batches, field: str) -> int:
    """The length of a column's first list. With 0, the column is text and no embedding."""
    first = next(batches([field], 1), None)
    return 0 if first is None else int(pc.list_value_length(_lists(first[0]))[0].as_py() or 0)


def _vectors(fields: Fields, field: str, column: Any, done: int) -> Array:
    lists = _lists(column)
    fields.check_lengths(field, pc.list_value_length(lists).fill_null(0).to_numpy(), done)
    return np.asarray(lists.flatten().to_numpy(zero_copy_only=False)).reshape(len(lists), -1)


def _cells(column: Any) -> Cells:
    """Convert an Arrow array to one of the types of column that a `Block` holds."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    kind = column.type
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        return column.cast(pa.string()).fill_null("")
    if pa.types.is_decimal(kind) and kind.scale:
        column = column.cast(pa.float64())
    if pa.types.is_floating(column.type) or (pa.types.is_integer(kind) and not column.null_count):
        return column.to_numpy(zero_copy_only=False)
    if pa.types.is_integer(kind):
        return frames.cells_of(pd.Series(column.to_pylist(), dtype=object))  # floats lose digits
    return frames.cells_of(column.to_pandas(date_as_object=False))


def arrow_table(name: str, schema: Any, batches: Batches) -> Table:
    """Make a table of record batches that all have one schema."""
    if len(set(schema.names)) < len(schema.names):
        raise ValueError(f"{name} has two columns of one name. Rename one, and save it again.")
    own = [field for field in schema if not field.name.startswith(_INDEX_COLUMNS)]
    # pandas writes its index last, where it would be taken for the label.
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    own.sort(key=lambda field: field.name not in index)
    lengths = {f.name: _vector_length(batches, f.name) for f in own if _is_vector(f.type)}
    fields = Fields(name, [field.name for field in own], lengths)

    def blocks(wanted: Wanted) -> Iterator[Block]:
        done, needed = 0, fields.needed(wanted)
        for batch in batches(needed, wanted.rows):
            found = {
                field: _vectors(fields, field, batch[field], done)
                if field in fields.lengths
                else _cells(batch[field])
                for field in needed
            }
            yield fields.block(found, wanted, done, batch.num_rows)
            done += batch.num_rows

    notices: list[Notice] = []
    names = unique_names(fields.names, name, notices)
    declared = {field.name for field in own if pa.types.is_dictionary(field.type)}
    categories = {at: () for at, (field, _) in enumerate(fields.sources) if field in declared}
    return Table(name, names, blocks, notices, categories=categories)


def in_memory(name: str, data: Any) -> Table:
    """Make a table of a `pyarrow.Table`."""

    def batches(columns: list[str], rows: int) -> Iterator[Any]:
        return (batch for batch in data.select(columns).to_batches(rows) if batch.num_rows)

    return replace(arrow_table(name, data.schema, batches), is_in_memory=True)


def frame_table(source: Any, request: Request) -> Table | None:
    """Make a table of any data frame that Narwhals knows, or return None for another object."""
    if isinstance(source, pa.RecordBatch):
        source = pa.table(source)
    frame = nw.from_native(source, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        return None
    table = in_memory(frames.NAME, frame.to_arrow())
    like, width = request.like, len(table.columns)
    if like and like.has_header and not set(like.sources) <= set(table.columns):
        # Names that a library made up for an array's columns say nothing.
        is_unnamed = table.columns == [f"column_{at}" for at in range(width)]
        if is_unnamed or like.columns == tuple(map(str, range(len(like.columns)))):
            return replace(table, columns=numbered(width), has_header=False)
    return table
