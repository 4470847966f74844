"""A model's training rows as they were given, and finding them by their IDs."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari._utils.spliced_rows import Spliced
from tonari.data.cells import as_text
from tonari.data.label_text import texts_of
from tonari.encoding.schema import Values

NO_ROWS = np.empty(0, np.int64)
MAX_SCANNED_IDS = 1024  # a newly made piece is seldom asked twice, and so needs no index


@dataclass(frozen=True, eq=False)
class StoredRows:
    """Each row's values, ID and tags. A tag is text, or None."""

    values: Values
    ids: Array
    tags: Mapping[str, Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: Any) -> "StoredRows":
        tags = {name: cells[rows] for name, cells in self.tags.items()}
        return StoredRows(self.values.take(rows), self.ids[rows], tags)

    def followed_by(self, *others: "StoredRows") -> "StoredRows":
        every = self, *others
        return StoredRows(
            self.values.followed_by(*(each.values for each in others)),
            np.concatenate([each.ids for each in every]),
            {name: np.concatenate([each.tags[name] for each in every]) for name in self.tags},
        )

    @functools.cached_property
    def _by_id(self) -> Any:
        return pd.Index(self.ids, dtype=self.ids.dtype)

    def rows_with(self, id: Any) -> Array:
        """The rows that have this ID. Training lets several share one."""
        if len(self) <= MAX_SCANNED_IDS:
            return np.flatnonzero(self.ids == id)
        if id not in self._by_id:
            return NO_ROWS
        found = self._by_id.get_loc(id)
        return np.array([found]) if np.isscalar(found) else np.arange(len(self))[found]


def _as_own_type(texts: list[str], dtype: np.dtype[Any]) -> list[Any]:
    """IDs in the type of a model's, or None for those that it cannot spell."""
    if dtype.kind == "O":
        return texts
    parse = {"b": "True".__eq__, "f": float}.get(dtype.kind, int)

    def parsed(text: str) -> Any:
        try:
            return value if as_text(value := parse(text)) == text else None
        except ValueError:
            return None

    return list(map(parsed, texts))


def find(rows: Spliced[StoredRows], ids: Array) -> list[Array]:
    """For each ID, the numbers of the rows that have it. IDs match by their text, as 7 and "7"."""
    found = []
    for id in _as_own_type(texts_of(ids), rows.pieces[0].source.ids.dtype):
        parts = [NO_ROWS]
        for piece, start in zip(rows.pieces, rows.starts, strict=False):
            if id is not None and len(own := piece.source.rows_with(id)):
                positions = piece.positions_of(own)
                parts.append(start + positions[positions >= 0])
        found.append(np.concatenate(parts))
    return found
