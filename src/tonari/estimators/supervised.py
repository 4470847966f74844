"""What the classifiers share, and what the regressors do: keeping y."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin

from tonari._utils.arrays import Array
from tonari.estimators.base import SearchingEstimator
from tonari.estimators.inputs import as_table
from tonari.voting import labels
from tonari.voting.averager import Averager
from tonari.voting.rule import Rule


class ClassifierBase(MultiOutputMixin, ClassifierMixin, SearchingEstimator):  # type: ignore[misc]
    """An estimator whose training rows vote with their labels."""

    _row_weights: Array | None = None  # older pickles lack it

    def _fit_labels(self, y: Any, sample_weight: Any, rows: int) -> None:
        y = labels.as_label_array(y, rows)
        classes, indices = zip(*map(labels.encode, y.reshape(rows, -1).T), strict=True)
        self.outputs_2d_ = y.ndim == 2
        self.classes_: Any = list(classes) if self.outputs_2d_ else classes[0]
        self._class_indices = np.stack(indices)  # (outputs, rows)
        self._row_weights = labels.voting_weights(sample_weight, rows)

    def _classes_by_output(self) -> list[Array]:
        return list(self.classes_) if self.outputs_2d_ else [self.classes_]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class RegressorBase(MultiOutputMixin, RegressorMixin, SearchingEstimator):  # type: ignore[misc]
    """An estimator that averages its training rows' targets."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Keep a copy of X, (rows, columns), and of its targets y, (rows,) or (rows, outputs).

        Each row's vote is multiplied by its `sample_weight`, (rows,), as in the classifier.
        """
        with self._unchanged_on_failure():
            table = as_table(self, X, reset=True)
            self._y = labels.as_targets(y, table.shape[0])
            self._row_weights = labels.voting_weights(sample_weight, table.shape[0])
            Rule.of(self)  # bad options are refused now, before the costly part
            self._fit_rows(table)
            self._averager = self._new_averager()
        return self

    def _new_averager(self) -> Averager:
        return Averager(self._y.reshape(len(self._y), -1).astype(np.float64), self._row_weights)

    def _fitted_averager(self) -> Averager:
        """The averager of y, rebuilt after unpickling."""
        self._averager = vars(self).get("_averager") or self._new_averager()
        return self._averager

    def _like_y(self, means: Array) -> Array:
        """Means, (queries, outputs), in the shape and the type of y."""
        return means.reshape(len(means), *self._y.shape[1:]).astype(self._y.dtype, copy=False)
