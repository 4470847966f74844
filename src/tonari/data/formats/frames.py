"""pandas DataFrames as tables."""

from collections.abc import Iterator
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa

from tonari._utils.arrays import Array
from tonari._utils.notices import Notice
from tonari.data.blocks import Block, Table, Wanted
from tonari.data.cells import Cells, as_cell, text_cells
from tonari.data.inference.dates import as_datetimes
from tonari.data.names import tidy, unique_names
from tonari.data.rows import Request

NAME = "the DataFrame"


def cells_of(column: Any) -> Cells:
    """Convert a Series to one of the types of column that a `Block` holds."""
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        if column.hasnans or dtype.categories.dtype.kind not in "iufb":
            texts = [*map(as_cell, dtype.categories), ""]
            return text_cells(texts).take(column.cat.codes.to_numpy(np.intp) % len(texts))
        return np.asarray(column.to_numpy())
    if dtype.kind == "M":
        return as_datetimes(column)
    if dtype.kind == "m":
        return np.asarray(column.dt.total_seconds().to_numpy(np.float64, na_value=np.nan))
    if dtype.kind == "f":
        return np.asarray(column.to_numpy(getattr(dtype, "numpy_dtype", dtype), na_value=np.nan))
    if dtype.kind in "iub" and (isinstance(dtype, np.dtype) or not column.hasnans):
        return np.asarray(column.to_numpy(getattr(dtype, "numpy_dtype", dtype)))
    if isinstance(dtype, pd.StringDtype) and dtype.storage == "pyarrow":
        return pa.array(column).fill_null("")
    # As text, whole numbers among missing values keep every digit.
    return text_cells(list(map(as_cell, column.tolist())))


def frame_column(source: Any, name: str | None) -> Array | None:
    """A column of any data frame as Python objects, or None if `source` has no such column."""
    if isinstance(source, pd.DataFrame):
        if name not in source.columns or not source.columns.is_unique:
            return None
        return np.asarray(source[name].astype(object).to_numpy(object, na_value=None))
    frame = nw.from_native(source, pass_through=True)
    if not isinstance(frame, nw.DataFrame) or name is None or name not in frame.columns:
        return None
    return np.fromiter(frame[name].to_list(), object)


def _spread_out(frame: Any) -> Any:
    """Turn each column of equally long vectors, an embedding, into one column a number."""
    objects = [at for at, dtype in enumerate(frame.dtypes) if dtype.kind == "O" and len(frame)]
    for at in [at for at in reversed(objects) if isinstance(frame.iat[0, at], list | np.ndarray)]:
        name = frame.columns[at]
        try:
            vectors = np.array(frame.iloc[:, at].tolist(), np.float64).reshape(len(frame), -1)
        except (TypeError, ValueError):
            continue  # lists of words, or of any length, are text
        wide = pd.DataFrame(vectors, frame.index).rename(
            columns=lambda j, name=name: f"{name}[{j}]"
        )
        frame = pd.concat([frame.iloc[:, :at], wide, frame.iloc[:, at + 1 :]], axis=1)
    return frame


def open_table(frame: Any, request: Request) -> Table:
    """Make a table of a DataFrame. A level of its index is a column if the request names it."""
    asked = {request.label, *request.keep} - {None, *frame.columns}
    if levels := [name for name in frame.index.names if name in asked]:
        frame = frame.reset_index(levels)
    frame = _spread_out(frame)
    notices: list[Notice] = []
    names = unique_names([tidy(str(name)) for name in frame.columns], NAME, notices)
    dtypes = frame.dtypes.tolist()

    def blocks(wanted: Wanted) -> Iterator[Block]:
        step = wanted.rows if request.is_streamed else max(1, len(frame))
        floats = [at for at in sorted(wanted.as_numbers) if dtypes[at].kind == "f"]
        for start in range(0, len(frame), step):
            part = frame.iloc[start : start + step]
            # Together, since pandas takes 20 µs or so to hand over one column.
            numbers = part.iloc[:, floats].to_numpy(np.float64, na_value=np.nan)
            cells = dict(zip(floats, numbers.T, strict=True))
            for at in wanted.columns:
                if at not in cells:
                    own = cells_of(part.iloc[:, at])
                    cells[at] = own.copy() if isinstance(own, np.ndarray) else own
            yield Block(cells, start + 1 + np.arange(len(part)))

    categories = {at: () for at, kind in enumerate(dtypes) if isinstance(kind, pd.CategoricalDtype)}
    return Table(NAME, names, blocks, notices, is_in_memory=True, categories=categories)
