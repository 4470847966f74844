"""Lists rows: the mistakes, those of a class or of a cell of the confusion matrix, or by a text."""

import functools
from collections.abc import Mapping
from typing import Annotated

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from pydantic import Field

from tonari._utils.arrays import Array
from tonari.data.cells import Texts, text_cells
from tonari.data.names import tidy
from tonari.explorer.questions import Question
from tonari.explorer.views.data.row_labels import NO_VERDICT, REJECT, Labelling
from tonari.explorer.wire import Answer
from tonari.model.explanations import shortened

ANY = NO_VERDICT  # in place of a class index
OTHER = REJECT - 1  # a verdict for which the confusion matrix has no column
MAX_LISTED = 300

ClassIndex = Annotated[int, Field(ge=ANY)]


class Filter(Question):
    label: ClassIndex
    verdict: Annotated[int, Field(ge=OTHER)]
    text: Annotated[str, Field(max_length=200)]
    columns: Annotated[tuple[ClassIndex, ...], Field(max_length=100)] = ()  # of the matrix


def confusion(labelling: Labelling) -> Array:
    """The cells that hold any test row, each as its class, its verdict and its count."""
    pairs = np.column_stack([labelling.indices, labelling.verdicts])
    cells, counts = np.unique(pairs[pairs[:, 1] != NO_VERDICT], axis=0, return_counts=True)
    return np.column_stack([cells, counts])


def _passes(labelling: Labelling, wanted: Filter) -> Array:
    """Whether each row has the class and the verdict that are wanted."""
    label, verdict, verdicts = wanted.label, wanted.verdict, labelling.verdicts
    if max(label, verdict) >= len(labelling.names):
        raise ValueError(f"There are only {len(labelling.names):,} classes, numbered from 0.")
    passes = (labelling.indices == label) | (label == ANY)
    if verdict == OTHER:
        return np.asarray(passes & (verdicts >= 0) & ~np.isin(verdicts, wanted.columns))
    return np.asarray(passes & ((verdicts == verdict) | (verdict == ANY)))


def _lengths(cells: Texts, text: str) -> Array:
    """Of each cell that holds the text, in any letter case. Other cells get infinity."""
    has_it = pc.match_substring(cells, text, ignore_case=True)
    return np.where(has_it, pc.utf8_length(cells), np.inf)


class RowFinder:
    """Looks for a text in the IDs, and in the `unused` columns."""

    def __init__(self, labelling: Labelling, unused: Mapping[str, Texts]) -> None:
        self._labelling, self._unused = labelling, unused
        self._ids, self._wrong = text_cells(labelling.ids), set(labelling.wrong.tolist())

    def _found(self, wanted: Filter, text: str) -> tuple[Array, int]:
        """The rows, and how many of them pass only for having the text as their whole ID."""
        labelling, passes = self._labelling, _passes(self._labelling, wanted)
        if (wanted.label, wanted.verdict, text) == (ANY, ANY, ""):
            return labelling.wrong, 0
        rows = pd.unique(np.append(labelling.wrong, np.arange(len(passes))[::-1]))
        if not text:
            return rows[passes[rows]], 0
        of_ids = _lengths(self._ids, text)
        others = (_lengths(cells, text) for cells in self._unused.values())
        is_exact, lengths = of_ids == len(text), functools.reduce(np.minimum, others, of_ids)
        rows = rows[(is_exact | (passes & np.isfinite(lengths)))[rows]]
        return rows[np.lexsort([lengths[rows], ~is_exact[rows]])], int((~passes[rows]).sum())

    def _outcome(self, row: int) -> str:
        labelling = self._labelling
        if row in self._wrong:
            return f"taken for {labelling.answer(row)}"
        if row < labelling.trained:
            return (
                "left out by the reduction" if labelling.is_reduced_away[row] else "a training row"
            )
        return "rejected" if labelling.verdicts[row] == REJECT else "a test row"

    def _matches(self, rows: Array, text: str) -> dict[int, str]:
        """For each row that has one, an unused cell with the text."""
        return {
            row: f"{name}: {shortened(cells[row].as_py())}"
            for name, cells in self._unused.items()
            for row in rows[np.isfinite(_lengths(cells.take(rows), text))].tolist()
        }

    def listing(self, wanted: Filter) -> Answer:
        """The rows that match: mistakes first, or the closest texts. With no filter, mistakes."""
        rows, outside = self._found(wanted, text := tidy(wanted.text))
        matches = self._matches(rows[:MAX_LISTED], text) if text else {}
        listed = [
            {
                "row": row,
                "id": self._labelling.ids[row],
                "label": self._labelling.text(row),
                "outcome": self._outcome(row),
                "match": matches.get(row),
            }
            for row in rows[:MAX_LISTED].tolist()
        ]
        return {"count": len(rows) - outside, "outside": outside, "listed": listed}
