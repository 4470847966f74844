"""Turns a user's rows into a model's `Values`: read, checked, and with their documents' vectors."""

import functools
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from narwhals.dependencies import is_into_dataframe

from tonari._utils.arrays import Array
from tonari._utils.notices import Notices, Remarks, quoted
from tonari.data.names import Finder
from tonari.data.reading import read
from tonari.data.rows import Request
from tonari.encoding.columns.column_encoder import Batch
from tonari.encoding.pretrained.embedder import Embedder
from tonari.encoding.schema import NUMBER, Values
from tonari.model.contents import Contents
from tonari.model.empty_columns import MANY_ROWS, EmptyColumns
from tonari.model.record_reader import RecordReader
from tonari.model.tags import as_tags, own_names


def _cells_of(records: list[Any], name: str) -> Array:
    cells = np.empty(len(records), object)
    for row, record in enumerate(records):
        keys = list(record.keys())
        if (at := Finder(list(map(str, keys))).index(name)) is None:
            raise ValueError(f"Row {row + 1} lacks the column {quoted(name)}, which --same needs.")
        if pd.api.types.is_list_like(cell := record[keys[at]]):
            raise ValueError(f"Row {row + 1} has several values in {quoted(name)}; give one.")
        cells[row] = cell
    return cells


class Intake:
    """Reads rows for one model. `is_cached` keeps a pretrained encoder's vectors on disk."""

    def __init__(self, contents: Contents, *, is_cached: bool = False) -> None:
        self._contents, self._is_cached = contents, is_cached
        self._encoder, self._schema = contents.encoder, contents.encoder.schema

    @functools.cached_property
    def embedder(self) -> Embedder | None:
        """Runs the model's pretrained encoder, which must be on this machine."""
        checkpoint, options = self._encoder.checkpoint, self._contents.options
        return checkpoint and Embedder(
            checkpoint, options.device, options.jobs, is_cached=self._is_cached
        )

    @functools.cached_property
    def _numeric_columns(self) -> Any:
        units = self._contents.layout.units  # the reader checks bare numbers among percentages
        is_numeric = all(
            c.kind == NUMBER and units.get(c.name) != "%" for c in self._schema.columns
        )
        return pd.Index([column.name for column in self._schema.columns] if is_numeric else [])

    @functools.cached_property
    def _record_reader(self) -> RecordReader:
        return RecordReader(self._schema, self._contents.layout)

    def request(self, **fields: Any) -> Request:
        """What to ask a reader for, to get rows with no labels."""
        layout = self._contents.layout
        embed = self.embedder.of_photos if layout.is_of_photos and self.embedder else None
        return Request(is_labelled=False, like=layout, embed=embed, **fields)

    def values(self, rows: Any, *, is_strict: bool = False) -> Values:
        """Read a user's rows. Those of a list stand each alone, and need no column filled."""
        values = self._values(rows, is_strict)
        if values.size >= MANY_ROWS and not isinstance(rows, list):
            EmptyColumns(self._contents).check(values)
        return values

    def tags(self, rows: Any, same: Any) -> dict[str, Array]:
        """The rows' own values of the tags that `same` names."""
        if not (names := own_names(same, self._contents.tag_names)):
            return {}
        rows = [rows] if isinstance(rows, Mapping | pd.Series) else rows
        if type(rows) is list and all(isinstance(row, Mapping | pd.Series) for row in rows):
            return {name: as_tags(_cells_of(rows, name)) for name in names}
        kept = read(rows, self.request(keep=tuple(names))).kept
        return {name: as_tags(kept[name].values) for name in names}

    def _values(self, rows: Any, is_strict: bool) -> Values:
        """Numbers in the right order skip the reader, to save time."""
        if plain := self.plain_values(rows):
            return plain
        schema, numbers = self._schema, None
        if isinstance(rows, pd.DataFrame) and len(self._numeric_columns):
            numbers = rows.to_numpy() if rows.columns.equals(self._numeric_columns) else None
        elif type(rows) is np.ndarray and not schema.is_sparse:
            width = schema.width or len(self._numeric_columns)
            numbers = rows if width and rows.shape[1:] == (width,) else None
        if numbers is not None and numbers.dtype.kind in "iuf" and np.isfinite(numbers).all():
            return Values.of_numbers(numbers)
        if (isinstance(rows, np.ndarray | list) or is_into_dataframe(rows)) and not len(rows):
            return self._contents.rows.take(np.arange(0)).values
        if isinstance(rows, str) and self._schema.is_all_text and not os.path.exists(rows):  # noqa: PTH110
            raise ValueError(
                f"There is no file {quoted(rows)}. If that is a text, put it in a list."
            )
        found, remarks = read(rows, self.request(is_strict=is_strict)), Remarks()
        values = self.checked_values(found.features, found.row_numbers, remarks)
        Notices().add(*found.notices, *remarks.values())
        return values

    def plain_values(self, rows: Any) -> Values | None:
        """Read dicts or texts quickly, or return None if they need the table reader."""
        if not (values := self._record_reader.values(self._as_records(rows))):
            return None
        values = self.completed(values, np.arange(values.size) + 1, remarks := Remarks())
        Notices().add(*remarks.values())
        return values

    def _as_records(self, rows: Any) -> Any:
        """A model of one column of text also takes a list of texts."""
        if not self._schema.is_all_text or len(self._schema.columns) > 1:
            return rows
        name = self._schema.columns[0].name
        is_column = isinstance(rows, pd.Series) and name not in rows.index
        if is_column or (isinstance(rows, np.ndarray) and rows.ndim == 1):
            rows = [None if pd.isna(cell) else cell for cell in rows.tolist()]
        is_texts = type(rows) is list and all(cell is None or type(cell) is str for cell in rows)
        return [{name: cell} for cell in rows] if is_texts else rows

    def checked_values(self, features: Any, names: Array, remarks: Remarks) -> Values:
        """Take the values from a reader's features."""
        return self.completed(self._schema.values(features), names, remarks)

    def completed(self, values: Values, names: Array, remarks: Remarks) -> Values:
        """Check values, and add their vectors. A message calls each row by its name."""
        return self._encoder.accept(Batch(values, names, remarks, self.embedder))
