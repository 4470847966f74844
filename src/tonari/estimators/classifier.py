"""The k-nearest-neighbour classifier."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, MultiOutputMixin

from tonari import voting
from tonari.arrays import Array
from tonari.estimators import labels
from tonari.estimators.base import NeighborsBase
from tonari.search.checks import Table
from tonari.search.engine import Lists
from tonari.search.searcher import Searcher


class KNeighborsClassifier(MultiOutputMixin, ClassifierMixin, NeighborsBase):  # type: ignore[misc]
    """Classifies each query by the vote of its k nearest training rows.

    It stands in for scikit-learn's class of the same name. Equal votes go to the smallest label.

    Parameters
    ----------
    n_neighbors : int
    weights : {"uniform", "distance"} or callable
        "distance" weighs a vote by 1 / distance; if any row is at distance 0, such rows alone
        vote. A callable maps all distances, of shape (queries, k), to weights of that shape.
    algorithm, p, metric, metric_params, n_jobs, device
        As for `tonari.Index`.
    leaf_size : int
        Accepted and ignored.
    eps : float
        As for `tonari.Index.query`.

    Attributes
    ----------
    classes_ : array of the sorted labels; a list of them if y has several columns
    algorithm_, effective_metric_, effective_metric_params_, n_features_in_, n_samples_fit_
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: voting.Weighting = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float = 2,
        metric: str | Callable[..., float] = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        eps: float = 0.0,
        device: str = "cpu",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.eps = eps
        self.device = device

    def fit(self, X: Any, y: Any) -> Self:
        """Keep a copy of X, (rows, columns), and of its labels y, (rows,) or (rows, outputs)."""
        voting.check_weighting(self.weights)
        with self._unchanged_on_failure():
            table = self._as_table(X, reset=True)
            y = labels.as_label_array(y, table.shape[0])
            classes, numbers = zip(*map(labels.encode, y.reshape(len(y), -1).T), strict=True)
            self._fit_rows(table)
        self.outputs_2d_ = y.ndim == 2
        self.classes_: Any = list(classes) if self.outputs_2d_ else classes[0]
        self._class_numbers = np.stack(numbers)  # (outputs, rows)
        return self

    def predict(self, X: Any) -> Array:
        """The winning label for each query. X=None predicts each training row from the others."""
        searcher, queries = self._queries(X)
        outputs = [np.empty(searcher.count(queries), np.int32) for _ in self._classes()]
        self._vote(searcher, queries, voting.winners, outputs)
        found = [classes[won] for classes, won in zip(self._classes(), outputs, strict=True)]
        return np.column_stack(found) if self.outputs_2d_ else found[0]

    def predict_proba(self, X: Any) -> Any:
        """Each class's share of the vote, (queries, classes); for several outputs, a list."""
        searcher, queries = self._queries(X)
        outputs = [np.empty((searcher.count(queries), len(classes))) for classes in self._classes()]
        self._vote(searcher, queries, voting.shares, outputs)
        return outputs if self.outputs_2d_ else outputs[0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of queries whose label, in every output, is right. X=None leaves one out."""
        predicted = self.predict(X)
        is_right = labels.matches(predicted, labels.as_label_array(y, len(predicted)))
        return float(np.average(is_right, weights=sample_weight))

    def _classes(self) -> list[Array]:
        return list(self.classes_) if self.outputs_2d_ else [self.classes_]

    def _vote(
        self,
        searcher: Searcher,
        queries: Table | None,
        tally: Callable[[Array, Array, int], Array],
        outputs: list[Array],
    ) -> None:
        voting.check_weighting(self.weights)
        k = searcher.checked_k(queries, self.n_neighbors, "n_neighbors")

        def vote(numbers: Array, lists: Lists) -> None:
            weights = voting.weights_for(self.weights, lists.distances, numbers)
            for output, classes, by_row in zip(
                outputs, self._classes(), self._class_numbers, strict=True
            ):
                output[numbers] = tally(by_row.take(lists.indices), weights, len(classes))

        if callable(self.weights):
            # It may look across queries, so how they are split into blocks must not show.
            vote(np.arange(searcher.count(queries)), searcher.nearest(queries, k, self.eps))
        else:
            searcher.each_block(queries, k, self.eps, vote)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
