"""How rows are shown to people: as pictures, or as cells with the columns that matter first."""

import functools
from typing import Any, NamedTuple

import numpy as np

from tonari._utils.number_text import is_computed
from tonari.encoding.schema import plain_number
from tonari.encoding.text import words
from tonari.evaluation.cases import ShownRow
from tonari.evaluation.column_parts import ColumnParts, separation
from tonari.model.explanations import shortened, shown
from tonari.report.row_pictures import pixels_of
from tonari.training.pipeline import Training

MAX_COLUMNS = 500  # of an array, more say nothing to a reader
FEW_COLUMNS = 12  # so many are all shown at first, in their own order
LEADING_COLUMNS = 4  # of more, these come even before the ones that differ
MAX_ACROSS = 4  # so many columns fit side by side


class SheetRow(NamedTuple):
    """One row. Each cell is some stretches of text, of which every second one is marked."""

    id: str
    label: str
    distance: float | None
    picture: str | None
    cells: list[list[str]]


class Sheet(NamedTuple):
    """A row, and then its neighbors."""

    columns: list[str]
    first_columns: int  # how many to show until the rest are asked for
    column_count: int  # with those beyond MAX_COLUMNS
    has_text: bool
    by_row: int  # how many of the first are laid out with a line for each row, as suits text
    lines: list[SheetRow]


def _cell(value: Any, spelling: str | None) -> str:
    """A value as its file spelt it, if that is known and can be read."""
    return shortened(spelling) if spelling and not is_computed(value) else shown(value)


class RowSheets:
    """Lays out the rows of one training, and those that it was tested on."""

    def __init__(self, training: Training, parts: ColumnParts | None = None) -> None:
        self._training, self._encoder = training, training.predictor.contents.encoder
        self._schema, self._layout = self._encoder.schema, training.predictor.contents.layout
        self.pixels, self._parts = pixels_of(training), parts

    @functools.cached_property
    def _ranked(self) -> list[str]:
        """The columns to show: free text, and then the others by how much they matter."""
        schema = self._schema
        if self.pixels or self._layout.is_of_photos or (schema.width or 0) > MAX_COLUMNS:
            return []
        count = schema.documents_start
        ranked = [c.name for c in schema.columns] or list(map(schema.name_of, range(count)))
        if count and len(ranked) > FEW_COLUMNS:
            if (parts := self._encoder.importance) is None:
                parts = separation(self._training)
            found = self._parts.ranked if self._parts else []
            clear = [each.positions[0] for each in found if each.is_clear]
            ranked = list(map(schema.name_of, [*clear, *np.argsort(-parts, kind="stable")]))
        return list(dict.fromkeys([*(column.name for column in schema.documents), *ranked]))

    def meaning_of_marks(self) -> str:
        """What is marked in a neighbor's cells, as a sentence; empty if nothing is."""
        meanings = {
            "the words that it shares": self._encoder.is_sparse and self._schema.documents,
            "the values that differ most": self._ranked and not self._schema.is_all_documents,
        }
        marked = " and ".join(meaning for meaning, applies in meanings.items() if applies)
        return marked and f"In each neighbour, {marked} are marked."

    def _label(self, row: ShownRow) -> str:
        return _cell(row.label, row.spellings().get(self._layout.label or ""))

    def _line(self, row: ShownRow, columns: list[str]) -> SheetRow:
        picture, cells = None, []
        if self.pixels:
            picture = self.pixels.picture(row.values.numbers)
        elif self._layout.is_of_photos and row.values.documents is not None:
            picture = row.values.documents[0, 0]
        if columns:
            values, spelt = self._encoder.shown(row.values, 0), row.spellings()
            if not isinstance(values, dict):
                values = {str(at): plain_number(value) for at, value in enumerate(values, 1)}
            for name in columns:
                text = _cell(values[name], spelt.get(name))
                stretches = words.marked(text, row.shared_words.get(name, ()))
                cells.append(["", text] if name in row.differing else stretches)
        return SheetRow(shown(row.id), self._label(row), row.distance, picture, cells)

    def sheet(self, rows: list[ShownRow]) -> Sheet:
        """Lay out a row and its neighbors."""
        ranked, texts = self._ranked, len(self._schema.documents)
        if len(ranked) > FEW_COLUMNS:
            differing = [name for row in rows for name in row.differing if name in ranked]
            ranked = list(
                dict.fromkeys([*ranked[: max(texts, LEADING_COLUMNS)], *differing, *ranked])
            )
        columns = ranked[:MAX_COLUMNS]
        lines = [self._line(row, columns) for row in rows]
        titles = ["column " * bool(self._schema.width) + shortened(name) for name in columns]
        first = min(FEW_COLUMNS, len(columns))
        by_row = first if first <= MAX_ACROSS else min(texts, MAX_ACROSS)
        return Sheet(titles, first, len(ranked), bool(texts), by_row, lines)
