"""From a table's cells, whatever its format, to the rows that the caller asked for."""

from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tonari._utils.arrays import Array
from tonari.data import limits
from tonari.data.blocks import Block, Table, Wanted
from tonari.data.cells import Cells, as_texts
from tonari.data.conversion import Converter
from tonari.data.roles import assign_roles
from tonari.data.rows import Kept, NoRowsError, Request, Rows

BLOCK_CELLS = 1 << 20


def _joined(parts: list[Cells]) -> Cells:
    if len(parts) == 1:
        return parts[0]
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    # Whole numbers come as text in the blocks where some are missing.
    texts = (as_texts(part) if isinstance(part, np.ndarray) else part for part in parts)
    return pa.chunked_array([part.cast(pa.string()) for part in texts])


def _merged(blocks: list[Block]) -> Block:
    """One block of several, which are emptied so that their memory is freed on the way."""
    cells = {at: _joined([each.cells.pop(at) for each in blocks]) for at in list(blocks[0].cells)}
    return Block(cells, np.concatenate([block.lines for block in blocks]))


def _whole(table: Table, wanted: Wanted) -> Iterator[tuple[Block, bool]]:
    """All rows as one block, which is the last."""
    blocks, size = [], 0
    for block in table.blocks(wanted):
        blocks.append(block)
        size += 8 * len(block.lines) * len(block.cells)
        limits.check(table.name, size, limits.BYTES, "bytes or more as an array")
    if blocks:
        yield _merged(blocks), True


def _batches(table: Table, wanted: Wanted) -> Iterator[tuple[Block, bool]]:
    """Blocks of at most `wanted.rows` rows, and whether each is the last.

    Short ones are merged, since each batch has a cost.
    """
    held, count = [], 0
    # One block ahead, so that the last comes after any notice about the end of the file.
    for block, following in pairwise(chain(table.blocks(wanted), [None])):
        assert block
        held.append(block)
        count += len(block.lines)
        if count < wanted.rows and following:
            continue
        cells, lines = _merged(held)
        for start in range(0, count, wanted.rows):
            span = slice(start, start + wanted.rows)
            part = Block({at: column[span] for at, column in cells.items()}, lines[span])
            yield part, not following and span.stop >= count
        held, count = [], 0


def _frame(columns: dict[str, Array]) -> Any:
    """A DataFrame with all numbers in one pandas block, which a wide table needs for speed."""
    numeric = [name for name, values in columns.items() if values.dtype == np.float64]
    others = {
        name: pd.Series(values, dtype=values.dtype, copy=False)
        for name, values in columns.items()
        if values.dtype != np.float64
    }
    order = list(columns)
    block = np.empty((len(numeric), len(columns[order[0]])))
    for row, name in zip(block, numeric, strict=True):
        row[:] = columns.pop(name)
    frame = pd.DataFrame(block.T, columns=numeric, copy=False)
    return pd.concat([frame, pd.DataFrame(others)], axis=1)[order] if others else frame


def table_rows(table: Table, request: Request) -> Iterator[Rows]:
    """Read a table's rows: all at once, or in batches if the request is streamed."""
    limits.check(table.name, len(table.columns), limits.COLUMNS, "columns")
    if not table.columns:
        raise ValueError(f"{table.name} has no columns.")
    roles = assign_roles(table, request)
    converter = Converter(table, roles, request)
    numeric = {at for at, reader in converter.readers.items() if reader.kind in (None, "number")}
    wanted = Wanted(
        sorted({*converter.readers, *roles.as_typed}),
        request.rows_at_once(len(table.columns), BLOCK_CELLS),
        frozenset(numeric - roles.as_typed),
    )
    own_names = table.columns if table.has_header else roles.names
    done = 0
    for block, is_last in _batches(table, wanted) if request.is_streamed else _whole(table, wanted):
        columns, labels, typed = converter.convert(block, is_last=is_last)
        if not (count := len(next(iter(columns.values())))):
            continue
        kept = {name: Kept(own_names[at], typed[name]) for name, at in roles.kept.items()}
        layout = converter.layout(columns)
        features = _frame(columns) if layout.kinds else np.column_stack(list(columns.values()))
        if count > wanted.rows:
            pa.default_memory_pool().release_unused()
        numbers = done + 1 + np.arange(count)
        notices = tuple(dict.fromkeys(table.notices))
        table.notices.clear()
        done += count
        yield Rows(features, labels, numbers, layout, kept, notices=notices)
    if not done:
        raise NoRowsError(table.name)
