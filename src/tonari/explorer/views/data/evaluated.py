"""One evaluation: its summary, and any of its rows beside their neighbors."""

import functools

import numpy as np

from tonari._utils.arrays import stacked
from tonari._utils.number_text import amount
from tonari.api.result import Evaluation
from tonari.data.cells import Texts
from tonari.evaluation import cases
from tonari.evaluation.error_curves import error_curve_of
from tonari.explorer.views.data import row_lists
from tonari.explorer.views.data.row_labels import labelling_of
from tonari.explorer.views.data.scatter import Scatter
from tonari.explorer.views.data.unused_columns import unused_columns
from tonari.explorer.wire import Answer
from tonari.model.explanations import shortened
from tonari.report import summary_lines
from tonari.report.row_sheets import RowSheets
from tonari.selection.shared_search import by_split
from tonari.selection.splits import leave_one_out
from tonari.voting.neighbors import Neighbors

MAX_NEIGHBORS = 30


class Evaluated:
    def __init__(self, evaluation: Evaluation) -> None:
        self.evaluation, self._evidence = evaluation, evaluation.evidence
        self._training = training = self._evidence.training
        self._predictor, self._trained = training.predictor, len(training.rows)
        self._sheets, self.labelling = RowSheets(training), labelling_of(self._evidence)
        tested, contents = self._evidence.values, self._predictor.contents
        self._features = stacked(training.tuned.features, self._predictor.encode(tested))
        numbers = stacked(training.values.numbers, tested.numbers)
        schema = None if self._sheets.pixels else contents.encoder.schema
        self.scatter = Scatter(self._features, numbers, schema, self.labelling, evaluation.k)

    @functools.cached_property
    def _unused(self) -> dict[str, Texts]:
        return unused_columns(self._evidence)

    @functools.cached_property
    def finder(self) -> row_lists.RowFinder:
        return row_lists.RowFinder(self.labelling, self._unused)

    def overview(self) -> Answer:
        facts = self.evaluation.to_dict()
        return {
            "lines": [*summary_lines.result_lines(facts), *summary_lines.model_lines(facts)],
            "warnings": summary_lines.warnings_of(facts),
            "notices": facts["notices"],
            "distance": facts["distance"],
            "classes": self.labelling.names,
            "is_ordered": self.labelling.is_ordered,
            "confusion": row_lists.confusion(self.labelling),
            "marks": self._sheets.meaning_of_marks(),
            "unused": list(self._unused),
            "axes": self.scatter.axes,
            "dates": self.scatter.date_axes,
            "features": self._features.shape[1],
            "first_row": self.labelling.wrong[0] if len(self.labelling.wrong) else 0,
        }

    @functools.cached_property
    def errors(self) -> Answer:
        curve, name = error_curve_of(self._training), self._training.tuned.space.tuner().error_name
        return {
            "title": name[0].upper() + name[1:] + "," * ("," in name),
            "ks": curve.ks,
            "training": curve.train_error,
            "held_out": curve.cv_error,
            "k": self.evaluation.k,
        }

    def _with_neighbors(self, row: int) -> tuple[cases.ShownRow, Neighbors]:
        """A training row is left out of its own neighbors."""
        training, evidence = self._training, self._evidence
        if row >= self._trained:
            itself = cases.ShownRow.of(evidence.rows, evidence.values, row - self._trained)
        else:
            itself = cases.ShownRow.of(training.rows, training.values, row)
        if not len(own := np.flatnonzero(training.kept == row)):
            return itself, self._predictor.neighbors(itself.values, self._features[[row]])
        reference = self._predictor.reference_set()
        split = leave_one_out(reference.size)._replace(test=own)
        return itself, next(
            by_split(reference, [split], min(self._predictor.k, reference.size - 1))
        )

    def _unused_cells(self, row: int) -> list[str]:
        return [shortened(cells[row].as_py()) for cells in self._unused.values()]

    def row(self, row: int, axes: tuple[int, int]) -> Answer:
        self.labelling.check(row)
        itself, neighbors = self._with_neighbors(row)
        summary, listed = cases.beside_neighbors(self._training, itself, neighbors, MAX_NEIGHBORS)
        if row < self._trained and self.evaluation.distance == "learned":
            summary += " The distance was learned from this row's label too, so this is no test."
        if self.labelling.is_reduced_away[row]:
            summary += " The reduction left this row out, so it has no vote."
        rows = np.append(row, self._training.kept[neighbors.indices[neighbors.indices >= 0]])
        sheet = self._sheets.sheet(listed)
        lines = [
            line._asdict()
            | {
                "distance": line.distance is not None and amount(line.distance),
                "unused": self._unused_cells(at),
            }
            for line, at in zip(sheet.lines, rows.tolist(), strict=False)
        ]
        return {
            **sheet._asdict(),
            "lines": lines,
            "summary": summary,
            "is_test": row >= self._trained,
            "label": self.labelling.labels[row],
            "rows": rows,
            "points": self.scatter.coordinates(rows, axes),
            "labels": self.labelling.indices[rows],
        }
