"""Your data: an evaluation's rows in two dimensions, and their true neighbours in all of them.

Rows are numbered through the model's training rows, and on through the test rows.
"""

import functools
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
import scipy.sparse
from pydantic import Field
from sklearn.decomposition import PCA

from tonari._utils.arrays import Array, sample_of, stacked
from tonari.encoding.schema import dense
from tonari.estimators.classifier import KNeighborsClassifier
from tonari.evaluation.decision_map import decision_map
from tonari.explorer.questions import Question
from tonari.explorer.views.labelling import error_curve_of, labelling_of
from tonari.explorer.wire import Answer, packed
from tonari.model.explaining import shown
from tonari.selection.shared_search import by_split
from tonari.selection.splits import leave_one_out
from tonari.voting.neighbors import Neighbors
from tonari.workflow.evaluation import Evaluation
from tonari.workflow.regression.assessing import RegressionEvaluation
from tonari.workflow.report import cases, wording

MAX_TRAINING_POINTS, MAX_TEST_POINTS, MAX_MISTAKES = 2000, 700, 300
MAX_COLUMNS = 200
MAX_NEIGHBORS = 30
MAX_MAPPED_CLASSES = 255  # a cell is one byte
MAP_CELLS = 320, 240
COMPONENTS = ("PCA axis 1", "PCA axis 2")
MARGIN = 0.08

Axis = Annotated[int, Field(ge=0, lt=len(COMPONENTS) + MAX_COLUMNS)]


class Nothing(Question):
    pass


class Axes(Question):
    x: Axis
    y: Axis


class ScatterQuestion(Axes):
    with_map: bool


class RowQuestion(Axes):
    row: Annotated[int, Field(ge=0)]


class Data:
    def __init__(self, name: str, evaluation: Evaluation | RegressionEvaluation) -> None:
        self._name, self._evaluation = name, evaluation
        evidence = evaluation.evidence
        self._predictor = evidence.training.predictor
        contents = self._predictor.contents
        self._trained = len(contents.class_indices)
        self._values = contents.values.followed_by(evidence.values)
        self._features = stacked(
            self._predictor.reference_set().searcher.rows, self._predictor.encode(evidence.values)
        )
        self._ids = [*contents.ids.tolist(), *evidence.rows.ids.tolist()]
        self._labelling = labelling_of(evaluation)
        self._names, self._labels = self._labelling.names, self._labelling.indices
        self._wrong = self._trained + self._labelling.wrong
        tested = self._trained + sample_of(len(evidence.rows), MAX_TEST_POINTS)
        some = sample_of(self._trained, MAX_TRAINING_POINTS), tested, self._wrong[:MAX_MISTAKES]
        self._drawn = np.unique(np.concatenate(some))
        schema = contents.encoder.schema
        count = 0 if contents.encoder.image_shape else min(schema.number_count, MAX_COLUMNS)
        prefix = "column " * bool(schema.width)
        self._axes = [*COMPONENTS, *(prefix + schema.name_of(at) for at in range(count))]

    def routes(self) -> dict[str, Callable[[Any], Answer]]:
        return {
            "data/overview": self.overview,
            "data/errors": self.errors,
            "data/scatter": self.scatter,
            "data/row": self.row,
        }

    @functools.cached_property
    def _components(self) -> Any:
        rows = self._features[self._drawn[self._drawn < self._trained]].astype(np.float64)
        is_sparse = scipy.sparse.issparse(rows)
        with np.errstate(invalid="ignore", divide="ignore"):
            return PCA(min(2, *(size - is_sparse for size in rows.shape)), random_state=0).fit(rows)

    def _coordinates(self, rows: Array, axes: Axes) -> Array:
        if max(axes.x, axes.y) >= len(self._axes):
            raise ValueError(f"There are only {len(self._axes)} axes, numbered from 0.")
        scores = np.zeros((len(rows), len(COMPONENTS)))
        if min(axes.x, axes.y) < len(COMPONENTS):
            found = self._components.transform(self._features[rows].astype(np.float64))
            scores[:, : found.shape[1]] = found
        columns = dense(self._values.numbers[rows][:, : len(self._axes) - len(COMPONENTS)])
        return np.column_stack([scores, columns])[:, [axes.x, axes.y]]

    def overview(self, _question: Nothing) -> Answer:
        facts, labelling = self._evaluation.to_dict(), self._labelling
        schema = self._predictor.contents.encoder.schema
        return {
            "name": self._name,
            "lines": [*wording.result_lines(facts), *wording.model_lines(facts)],
            "warnings": wording.warnings_of(facts),
            "classes": self._names,
            "is_regression": self._evaluation.task == "regress",
            "axes": self._axes,
            "dates": [
                len(COMPONENTS) + at for at, c in enumerate(schema.numeric) if c.kind == "date"
            ],
            "features": self._features.shape[1],
            "mistake_count": len(self._wrong),
            "mistakes": [
                {
                    "row": row,
                    "id": str(self._ids[row]),
                    "label": labelling.text(row),
                    "verdict": shown(labelling.answers[row - self._trained]),
                }
                for row in self._wrong[:MAX_MISTAKES]
            ],
        }

    @functools.cached_property
    def _errors(self) -> Answer:
        keys = "title", "ks", "training", "held_out"
        return dict(zip(keys, error_curve_of(self._evaluation), strict=True), k=self._evaluation.k)

    def errors(self, _question: Nothing) -> Answer:
        return self._errors

    def _map(self, points: Array, rows: Array, bounds: Array) -> Answer | None:
        """Of another classifier, which sees only these two axes, each stretched as it is drawn."""
        is_trained = rows < self._trained
        if len(self._names) > MAX_MAPPED_CLASSES or not is_trained.any():
            return None
        drawn = (points[is_trained] - bounds[:, 0]) / np.ptp(bounds, axis=1) * MAP_CELLS
        classifier = KNeighborsClassifier(min(self._evaluation.k, len(drawn)), ties="nearest")
        classifier.fit(drawn, self._labels[rows[is_trained]])
        width, height = MAP_CELLS
        cells = decision_map(classifier, (0, width, 0, height), MAP_CELLS).label + 1
        return {"bounds": bounds.ravel(), "width": width, "height": height, "cells": packed(cells)}

    def scatter(self, question: ScatterQuestion) -> Answer:
        points = self._coordinates(self._drawn, question)
        is_drawable = np.isfinite(points).all(axis=1)
        if not is_drawable.any():
            raise ValueError("No row has values in both of these columns.")
        points, rows = points[is_drawable], self._drawn[is_drawable]
        low, high = points.min(axis=0), points.max(axis=0)
        margin = MARGIN * np.where(high > low, high - low, np.abs(high) + 1)
        bounds = np.column_stack([low - margin, high + margin])
        return {
            "bounds": bounds.ravel(),
            "rows": rows,
            "points": points,
            "labels": self._labels[rows],
            "is_wrong": np.isin(rows, self._wrong),
            "total": len(self._labels),
            "map": self._map(points, rows, bounds) if question.with_map else None,
        }

    def _neighbors(self, row: int) -> Neighbors:
        """A row's neighbors. A training row is left out of its own."""
        if row >= self._trained:
            return self._predictor.search(self._features[[row]])
        reference, k = self._predictor.reference_set(), min(self._predictor.k, self._trained - 1)
        split = leave_one_out(reference.size)._replace(test=np.array([row]))
        return next(by_split(reference, [split], k))

    def row(self, question: RowQuestion) -> Answer:
        row = question.row
        if row >= len(self._labels):
            raise ValueError(f"There are only {len(self._labels):,} rows, numbered from 0.")
        neighbors, itself = self._neighbors(row), (self._ids[row], self._labelling.labels[row])
        summary, listed = cases.beside_neighbors(
            self._predictor, self._values.take([row]), *itself, neighbors, MAX_NEIGHBORS
        )
        if row < self._trained and self._evaluation.distance == "learned":
            summary += " The distance was learned from this row's label too, so this is no test."
        rows = np.append(row, neighbors.indices[0])
        return {
            "summary": summary,
            "is_test": row >= self._trained,
            "rows": rows,
            "points": self._coordinates(rows, question),
            "labels": self._labels[rows],
            "shown": [
                {
                    "id": str(each.id),
                    "label": self._labelling.text(at),
                    "distance": each.distance,
                    "cells": list(each.cells.items()),
                    "differing": sorted(each.differing),
                    "picture": each.picture,
                }
                for at, each in zip(rows, listed, strict=False)
            ],
        }
