"""Rows to train or to test on, with their labels, IDs, groups, times and tags."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari._utils.file_access import OPEN, Access
from tonari._utils.notices import quoted
from tonari.data import label_text
from tonari.data.cells import as_text
from tonari.data.rows import Layout
from tonari.data.spellings import Spellings


@dataclass(frozen=True, eq=False, kw_only=True)
class Examples:
    labels: Array
    ids: Array  # from a column, or file names, or else row numbers from 1
    layout: Layout
    features: Any = None  # as a reader gives them
    groups: Array | None = None
    weights: Array | None = None  # positive
    times: Array | None = None  # only where rows are split by time
    tags: Mapping[str, Array] = dataclasses.field(default_factory=dict)
    row_numbers: Array | None = None  # in their source, from 1
    id_column: str | None = None
    group_column: str | None = None
    weight_column: str | None = None
    time_column: str | None = None
    rows_read: int = 0  # with those that were left out
    whole: Any = None  # if rows were held out, the features of all that `train` would use
    spellings: Spellings | None = None
    folder: Any = None  # if the IDs are the names of the files in one
    access: Access = OPEN  # to their source

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, is_taken: Array) -> "Examples":
        if is_taken.all():
            return self
        by_row = ("labels", "ids", "features", "groups", "weights", "times", "row_numbers")
        taken = {name: own[is_taken] for name in by_row if (own := getattr(self, name)) is not None}
        tags = {name: cells[is_taken] for name, cells in self.tags.items()}
        return dataclasses.replace(self, **taken, tags=tags)

    @property
    def label_in_words(self) -> str:
        return "The label" + (f" {quoted(self.layout.label)}" if self.layout.label else "")

    def has_label(self, label: Any) -> Array:
        """Whether each row has this label. None has the label None."""
        if label is None:
            return np.zeros(len(self), bool)
        return np.asarray(label_text.indices_among(np.array([as_text(label)]), self.labels) == 0)

    def group_hashes(self) -> Array | None:
        """A number for each row's group, which a model can keep in place of its name."""
        if self.groups is None:
            return None
        texts = np.array(label_text.texts_of(label_text.plain(self.groups)), object)
        return np.asarray(pd.util.hash_array(texts).view(np.int64))

    def group_indices(self) -> Array | None:
        return None if self.groups is None else label_text.encode(label_text.plain(self.groups))[1]
