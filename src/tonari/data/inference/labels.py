"""Which of a table's labels are missing, though their cells are not empty."""

import re

import numpy as np
import pyarrow.compute as pc

from tonari._utils.arrays import Array
from tonari._utils.notices import counted, listed
from tonari.data.blocks import Table
from tonari.data.cells import Cells, Distinct, as_texts, as_typed
from tonari.data.inference.numerals import MISSING
from tonari.data.names import tidy
from tonari.data.rows import UNTRAINED, Request
from tonari.data.typography import with_one_punctuation

# A spreadsheet's errors in any language: #N/A, #NV, #DIV/0!, #ЗНАЧ! and so on.
_ERROR = re.compile(r"#(?:[¡¿]?(?:[^\W\d_]|[/0]){3,10}[!?]|[^\W\d_]/[^\W\d_]|NV)")


def _is_error(label: str) -> bool:
    return label[0] == "#" and label.isupper() and _ERROR.fullmatch(label) is not None


class LabelReader:
    """Keeps labels as typed. A bare NA is no label in a file that writes missing numbers so."""

    def __init__(self, name: str, index: int, table: Table, request: Request) -> None:
        self._index, self._table, self._request = index, table, request
        like = request.like or UNTRAINED
        self._name, self._choice = name, request.options.na_label
        self.missing = set(like.missing_labels)
        self.classes = {
            *like.not_missing.get(like.label or "", ()),
            *table.categories.get(index, ()),
        }
        self._doubtful: set[str] = set()
        self._said: set[str] = set()

    def read(self, cells: Cells) -> Array:
        """A batch's labels, in which only empty cells and errors are missing so far."""
        self._doubtful = set()
        if isinstance(cells, np.ndarray):
            return as_typed(cells)
        distinct = Distinct.of(as_texts(cells))
        labels = [
            None if not (label := tidy(text)) or _is_error(label) else label
            for text in distinct.texts
        ]
        self._doubtful = {label for label in labels if label and label.lower() in MISSING}
        return distinct.spread(with_one_punctuation(labels, distinct.indices))

    def learn_from(self, cells: Cells, values: Array) -> None:
        """Learn from another column of the batch how the file spells a missing number or date."""
        undecided = self._doubtful - self.missing - self.classes
        if undecided and values.dtype != object and not isinstance(cells, np.ndarray):
            gaps = pc.unique(as_texts(cells).filter(np.isnan(values)))
            self.missing |= undecided.intersection(map(tidy, gaps.to_pylist()))

    def settled(self, labels: Array, lines: Array) -> Array:
        """The batch's labels with None for each that turns out to be missing."""
        if self._choice:
            self.missing = self.missing | self._doubtful if self._choice == "missing" else set()
        self.classes |= self._doubtful - self.missing
        if not (spellings := self._doubtful & self.missing):
            return labels
        rows = np.flatnonzero(np.any([labels == spelling for spelling in spellings], axis=0))
        if self._table.are_quoted and not self._choice:
            rows = rows[~self._table.are_quoted(lines[rows], self._index)]
        labels[rows] = None
        if len(rows) and not self._choice and spellings - self._said:
            self._said |= spellings
            self._table.say(
                "missing-labels",
                f"{self._table.name} has {listed(sorted(spellings))} as the label of "
                f"{counted(len(rows), 'row')}, which marks a missing number, and so no label. If "
                "it is a class, add --na-label class.",
            )
        return labels

    @property
    def doubtful_classes(self) -> list[str]:
        """The classes that look like missing values."""
        return sorted(label for label in self.classes if label.lower() in MISSING)
