"""pandas DataFrames as tables."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari.data.inference.columns import as_text
from tonari.data.inference.dates import as_datetimes
from tonari.data.names import tidy, unique_names
from tonari.data.rows import Request
from tonari.data.tables import Block, Table, Wanted

NAME = "the DataFrame"


def cells_of(column: Any) -> Array:
    """A Series as one of the four types of column that a `Block` holds."""
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        if column.hasnans or dtype.categories.dtype.kind not in "iufb":
            texts = [*map(as_text, dtype.categories), ""]
            return np.asarray(np.array(texts, object)[column.cat.codes.to_numpy()])
        return np.asarray(column.to_numpy())
    if dtype.kind == "M":
        return as_datetimes(column)
    if dtype.kind == "m":
        return np.asarray(column.dt.total_seconds().to_numpy(np.float64, na_value=np.nan))
    if dtype.kind == "f":
        return np.asarray(column.to_numpy(getattr(dtype, "numpy_dtype", dtype), na_value=np.nan))
    if dtype.kind in "iub" and (isinstance(dtype, np.dtype) or not column.hasnans):
        return np.asarray(column.to_numpy(getattr(dtype, "numpy_dtype", dtype)))
    # As text, whole numbers with gaps keep every digit.
    return np.fromiter(map(as_text, column.tolist()), object, len(column))


def _spread_out(frame: Any) -> Any:
    """A column of equally long vectors is an embedding, as it is in Parquet."""
    places = [
        at for at, dtype in enumerate(frame.dtypes) if dtype == np.dtype(object) and len(frame)
    ]
    for at in [at for at in reversed(places) if isinstance(frame.iat[0, at], list | np.ndarray)]:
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
    asked = {request.label, *request.keep} - {None, *frame.columns}
    if levels := [name for name in frame.index.names if name in asked]:
        frame = frame.reset_index(levels)
    frame = _spread_out(frame)
    notices: list[str] = []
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
                    cells[at] = cells_of(part.iloc[:, at]).copy()
            yield Block(cells, start + 1 + np.arange(len(part)))

    categories = [at for at, dtype in enumerate(dtypes) if isinstance(dtype, pd.CategoricalDtype)]
    return Table(NAME, names, blocks, notices, categories=frozenset(categories))
