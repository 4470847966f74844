"""One evaluation: its summary, and any of its rows beside their neighbors."""

import functools
from typing import Any

import numpy as np

from tonari._utils.arrays import stacked
from tonari.explorer.views.data import finding
from tonari.explorer.views.data.labelling import error_curve_of, labelling_of
from tonari.explorer.views.data.scatter import Scatter
from tonari.explorer.wire import Answer
from tonari.selection.shared_search import by_split
from tonari.selection.splits import leave_one_out
from tonari.voting.neighbors import Neighbors
from tonari.workflow.report import cases, wording
from tonari.workflow.report.showing import Showing

MAX_NEIGHBORS = 30


class Evaluated:
    def __init__(self, evaluation: Any) -> None:
        self.evaluation, self._evidence = evaluation, evaluation.evidence
        self._training = training = self._evidence.training
        self._predictor, self._trained = training.predictor, len(training.kept)
        self._showing, self.labelling = Showing(training), labelling_of(evaluation)
        tested, contents = self._evidence.values, self._predictor.contents
        self._features = stacked(
            self._predictor.reference_set().searcher.rows, self._predictor.encode(tested)
        )
        numbers = stacked(contents.values.numbers, tested.numbers)
        schema = None if self._showing.pixels else contents.encoder.schema
        self.scatter = Scatter(self._features, numbers, schema, self.labelling, evaluation.k)

    def overview(self) -> Answer:
        facts = self.evaluation.to_dict()
        return {
            "lines": [*wording.result_lines(facts), *wording.model_lines(facts)],
            "warnings": wording.warnings_of(facts),
            "notices": facts["notices"],
            "distance": facts["distance"],
            "classes": self.labelling.names,
            "is_regression": facts["task"] == "regress",
            "confusion": finding.confusion(self.labelling),
            "marks": self._showing.meaning_of_marks(),
            "axes": self.scatter.axes,
            "dates": self.scatter.date_axes,
            "features": self._features.shape[1],
            "first_row": self.labelling.wrong[0] if len(self.labelling.wrong) else 0,
        }

    @functools.cached_property
    def errors(self) -> Answer:
        keys = "title", "ks", "training", "held_out"
        return dict(zip(keys, error_curve_of(self.evaluation), strict=True), k=self.evaluation.k)

    def _with_neighbors(self, row: int) -> tuple[cases.Row, Neighbors]:
        """A training row is left out of its own neighbors."""
        training, evidence = self._training, self._evidence
        if row >= self._trained:
            itself = cases.Row.of(evidence.rows, evidence.values, row - self._trained)
            return itself, self._predictor.search(self._features[[row]])
        reference, k = self._predictor.reference_set(), min(self._predictor.k, self._trained - 1)
        split = leave_one_out(reference.size)._replace(test=np.array([row]))
        itself = cases.Row.of(training.rows, training.values, training.kept[row])
        return itself, next(by_split(reference, [split], k))

    def row(self, row: int, axes: tuple[int, int]) -> Answer:
        if row >= len(self.labelling.ids):
            raise ValueError(f"There are only {len(self.labelling.ids):,} rows, numbered from 0.")
        itself, neighbors = self._with_neighbors(row)
        summary, listed = cases.beside_neighbors(self._training, itself, neighbors, MAX_NEIGHBORS)
        if row < self._trained and self.evaluation.distance == "learned":
            summary += " The distance was learned from this row's label too, so this is no test."
        rows, sheet = (
            np.append(row, neighbors.indices[neighbors.indices >= 0]),
            self._showing.sheet(listed),
        )
        return {
            **sheet._asdict(),
            "lines": [line._asdict() for line in sheet.lines],
            "summary": summary,
            "is_test": row >= self._trained,
            "rows": rows,
            "points": self.scatter.coordinates(rows, axes),
            "labels": self.labelling.indices[rows],
        }
