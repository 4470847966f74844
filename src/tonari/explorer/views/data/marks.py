"""The changes that a user marks on rows, for the model that `tonari train` makes of DATA.

That model has held-out rows too, but not those of `--test` or of a file's own test split.
"""

import collections
import functools
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.checks import check_true_distance
from tonari._utils.notices import quoted
from tonari.data.cells import as_text
from tonari.data.examples import Examples
from tonari.evaluation.evidence import Evidence
from tonari.explorer.views.data.row_labels import Labelling, for_people
from tonari.explorer.wire import Answer

Action: TypeAlias = Literal["remove", "relabel", "correct"]  # each is a flag of `train`


class Mark(NamedTuple):
    action: Action
    label: str | float  # the new one
    was: str | float
    id: str
    is_in_model: bool  # so that its ID names it, and no other row
    source: Examples
    at: int  # its position there


class Marks:
    """Rows are numbered as in `labelling`. Each has at most one mark."""

    def __init__(self, evidence: Evidence, labelling: Labelling) -> None:
        self._evidence, self._labelling = evidence, labelling
        self._known, self._options = evidence.training.rows, evidence.training.tuned.options
        self._is_test_apart = evidence.rows.spellings is not self._known.spellings
        self._marks: dict[int, Mark] = {}

    @functools.cached_property
    def _first_rows(self) -> Array:
        """For each row, its first number: under --cv, a test row is a training row too."""
        numbers = np.append(self._known.row_numbers, self._evidence.rows.row_numbers)  # type: ignore[arg-type]
        numbers[len(self._known) :] *= -1 if self._is_test_apart else 1
        _, firsts, inverse = np.unique(numbers, return_index=True, return_inverse=True)
        return np.asarray(firsts[inverse])

    @functools.cached_property
    def _id_counts(self) -> collections.Counter[str]:
        """Among the rows of DATA."""
        rows = self._first_rows[: len(self._known) if self._is_test_apart else None]
        return collections.Counter(self._labelling.ids[np.unique(rows)])

    def _source(self, row: int) -> tuple[Examples, int, bool]:
        """The examples that hold a row, its position in them, and whether it is blank."""
        at, evidence = row - len(self._known), self._evidence
        rows, values = (
            (self._known, evidence.training.values) if at < 0 else (evidence.rows, evidence.values)
        )
        at = row if at < 0 else at
        return rows, at, bool(values.take([at]).are_blank()[0])

    def _why_not_in_model(self, row: int) -> str | None:
        schema = self._evidence.training.predictor.contents.encoder.schema
        source, at, is_blank = self._source(row)
        if self._is_test_apart and source is not self._known:
            return "The model does not have these test rows."
        if source.has_label(self._options.unknown_label)[at] or (is_blank and schema.is_all_text):
            return "The model is not trained on such a row."
        if self._options.reduce:
            return "A reduced model may not have this row."
        if not (id := self._labelling.ids[row]):
            return "This row has no ID."
        if self._id_counts[id] > 1:
            return "Other rows have the same ID, and would change too."
        return None

    def _why_no_correction(self, row: int) -> str | None:
        if self._known.layout.is_of_photos:
            return "To correct a photo, give --correct a folder that holds it."
        if self._source(row)[2]:
            return "A blank row cannot be a correction."
        try:
            check_true_distance(self._options.metric, "A correction")
        except ValueError as error:
            return str(error)
        return None

    def refusals(self, row: int) -> dict[str, str | None]:
        """For each action, why this row cannot have it, if it cannot."""
        absence = self._why_not_in_model(row)
        return {"remove": absence, "relabel": absence, "correct": self._why_no_correction(row)}

    def keys(self, rows: Array) -> Array:
        """The numbers under which these rows' marks are listed."""
        return np.asarray(self._first_rows[rows])

    def _checked_label(self, label: str | float) -> str | float:
        if self._labelling.is_ordered:
            if isinstance(label, str):
                raise ValueError("Give the row a number.")
        elif label not in self._labelling.names:
            raise ValueError(f"There is no class {quoted(label)}.")
        elif label == as_text(self._options.unknown_label):
            raise ValueError(f"{quoted(label)} is the --unknown-label, which is never trained on.")
        return label

    def put(self, row: int, action: Action | None, label: str | float) -> None:
        """Mark a row or, with no action, take its mark back."""
        self._labelling.check(row)
        row = int(self._first_rows[row])
        if action is None:
            self._marks.pop(row, None)
            return
        if refusal := self.refusals(row)[action]:
            raise ValueError(refusal)
        was, id = self._labelling.labels[row], self._labelling.ids[row]
        label = was if action == "remove" else self._checked_label(label)
        if action == "relabel" and label == was:
            raise ValueError("Choose another label first.")
        source, at, _ = self._source(row)
        is_in_model = not self._why_not_in_model(row)
        self._marks[row] = Mark(action, label, was, id, is_in_model, source, at)

    def every(self) -> dict[int, Mark]:
        """By row, as they are now."""
        return self._marks.copy()

    def listing(self) -> list[Answer]:
        return [
            {"row": row, "action": mark.action, "id": mark.id}
            | {"value": mark.label, "label": for_people(mark.label), "was": for_people(mark.was)}
            for row, mark in self.every().items()
        ]
