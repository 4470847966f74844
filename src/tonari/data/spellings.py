"""A table's cells as its file spelt them, such as 02134 and 18%, for showing to people.

Reading keeps only the values, which is far quicker, so the spellings are read again when wanted.
"""

import contextlib
import dataclasses
import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from tonari.data.cells import Texts, as_text, text_cells
from tonari.data.reading import read_batches
from tonari.data.rows import Layout, Request

MAX_CELLS = 20_000_000


def _stamp(source: Any) -> tuple[int, int] | None:
    if not isinstance(source, Path):
        return None
    status = source.stat()
    return status.st_size, status.st_mtime_ns


class Spellings:
    """Has none for an array, for a very large table, or for a file that has changed since."""

    def __init__(self, source: Any, request: Request, layout: Layout, rows: int) -> None:
        label = [layout.label] if request.is_labelled and layout.label else []
        options = dataclasses.replace(request.options, na_label="class")  # spares a second pass
        self._request = dataclasses.replace(request, options=options, like=layout, is_streamed=True)
        self._names, self._rows, self._source = (*layout.sources, *label), rows, None
        if layout.kinds and not layout.is_of_photos:
            if isinstance(source, str | os.PathLike):
                self._source = Path(source).absolute()
            elif isinstance(source, pd.DataFrame):
                self._source = source.copy(deep=False)
        self._stamp = _stamp(self._source)

    def columns(self, names: Sequence[str]) -> dict[str, Texts]:
        """Read those of these columns that the table has."""
        if not 0 < self._rows * len(names) <= MAX_CELLS:
            return {}
        request = dataclasses.replace(self._request, keep=(*names,), may_lack=(*names,))
        parts: dict[str, list[Any]] = {name: [] for name in names}
        with contextlib.suppress(OSError, ValueError):
            if self._source is not None and _stamp(self._source) == self._stamp:
                for rows in read_batches(self._source, request):
                    for name, kept in rows.kept.items():
                        parts[name].append(text_cells(list(map(as_text, kept.values))))
        columns = {name: pa.chunked_array(each, pa.string()) for name, each in parts.items()}
        return {name: cells for name, cells in columns.items() if len(cells) == self._rows}

    @functools.cached_property
    def _columns(self) -> dict[str, Texts]:
        return self.columns(self._names)

    def of_row(self, number: int) -> dict[str, str]:
        """The cells of the data row with this number, from 1."""
        return {name: cells[number - 1].as_py() for name, cells in self._columns.items()}
