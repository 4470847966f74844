"""Places rows on two axes: principal components of the model's space, or the user's own columns."""

import functools
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.decomposition import PCA

from tonari._utils.arrays import Array, Table, dense, sample_of
from tonari.encoding.schema import Schema
from tonari.estimators.classifier import KNeighborsClassifier
from tonari.explorer.views.data.row_labels import Labelling
from tonari.explorer.wire import Answer, packed
from tonari.statistics.decision_map import decision_map

MAX_TRAINING_POINTS, MAX_TEST_POINTS, MAX_MISTAKES, MAX_CLASS_POINTS = 2000, 700, 300, 1000
COMPONENTS = ("PCA axis 1", "PCA axis 2")
MAX_AXES = 1000
MAX_MAPPED_CLASSES = 253  # a cell is one byte, and three values have other meanings
MAP_CELLS = 320, 240
MARGIN = 0.08


class Scatter:
    """`schema` names the columns of `numbers`; None offers none of them, as for pixels."""

    def __init__(
        self, features: Table, numbers: Table, schema: Schema | None, labelling: Labelling, k: int
    ) -> None:
        self._features, self._numbers, self._labelling, self._k = features, numbers, labelling, k
        trained = labelling.trained
        tested = trained + sample_of(len(labelling.ids) - trained, MAX_TEST_POINTS)
        kept = np.flatnonzero(~labelling.is_reduced_away[:trained])
        some = (
            kept[sample_of(len(kept), MAX_TRAINING_POINTS)],
            tested,
            labelling.wrong[:MAX_MISTAKES],
        )
        self._drawn, schema = np.unique(np.concatenate(some)), schema or Schema()
        places = range(min(schema.number_count, MAX_AXES - len(COMPONENTS)))
        prefix = "column " * bool(schema.width)
        self.axes = [*COMPONENTS, *(prefix + schema.name_of(at) for at in places)]
        columns = enumerate(schema.numeric, len(COMPONENTS))
        self.date_axes = [axis for axis, column in columns if column.kind == "date"]

    @functools.cached_property
    def _components(self) -> Any:
        rows = self._features[self._drawn[self._drawn < self._labelling.trained]].astype(np.float64)
        is_sparse = scipy.sparse.issparse(rows)
        with np.errstate(invalid="ignore", divide="ignore"):
            return PCA(min(2, *(size - is_sparse for size in rows.shape)), random_state=0).fit(rows)

    def coordinates(self, rows: Array, axes: tuple[int, int]) -> Array:
        if max(axes) >= len(self.axes):
            raise ValueError(f"There are only {len(self.axes)} axes, numbered from 0.")
        scores = np.zeros((len(rows), len(COMPONENTS)))
        if min(axes) < len(COMPONENTS):
            found = self._components.transform(self._features[rows].astype(np.float64))
            scores[:, : found.shape[1]] = found
        columns = dense(self._numbers[rows][:, : len(self.axes) - len(COMPONENTS)])
        return np.column_stack([scores, columns])[:, list(axes)]

    def _map(self, points: Array, rows: Array, bounds: Array) -> Answer | None:
        """Of another classifier, which sees only these two axes, each stretched as it is drawn."""
        labelling = self._labelling
        is_trained = rows < labelling.trained
        if len(labelling.names) > MAX_MAPPED_CLASSES or not is_trained.any():
            return None
        drawn = (points[is_trained] - bounds[:, 0]) / np.ptp(bounds, axis=1) * MAP_CELLS
        classifier = KNeighborsClassifier(min(self._k, len(drawn)), ties="nearest")
        classifier.fit(drawn, labelling.indices[rows[is_trained]])
        width, height = MAP_CELLS
        cells = decision_map(classifier, (0, width, 0, height), MAP_CELLS).label + 1
        return {"bounds": bounds.ravel(), "width": width, "height": height, "cells": packed(cells)}

    def picture(self, axes: tuple[int, int], label: int, *, with_map: bool) -> Answer:
        """A sample of the rows, with more of the class `label`, if that is one."""
        labelling = self._labelling
        own = np.flatnonzero((labelling.indices == label) & ~labelling.is_reduced_away)
        rows = np.union1d(self._drawn, own[sample_of(len(own), MAX_CLASS_POINTS)])
        points = self.coordinates(rows, axes)
        if not (is_drawable := np.isfinite(points).all(axis=1)).any():
            raise ValueError("No row has values in both of these columns.")
        points, rows = points[is_drawable], rows[is_drawable]
        low, high = points.min(axis=0), points.max(axis=0)
        margin = MARGIN * np.where(high > low, high - low, np.abs(high) + 1)
        bounds = np.column_stack([low - margin, high + margin])
        is_sampled = np.isin(rows, self._drawn)  # more of one class would bend the map
        return {
            "bounds": bounds.ravel(),
            "rows": rows,
            "ids": labelling.ids[rows].tolist(),
            "points": points,
            "labels": labelling.indices[rows],
            "is_wrong": np.isin(rows, labelling.wrong),
            "total": len(labelling.ids),
            "map": self._map(points[is_sampled], rows[is_sampled], bounds) if with_map else None,
        }
