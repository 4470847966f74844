"""The one-machine classifier, with the shards' finished lists in place of its search."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from tonari._utils.arrays import Array, Table
from tonari._utils.workers import Workers
from tonari.dask.merging import Neighbours
from tonari.dask.shard import Summary
from tonari.estimators import labels
from tonari.estimators.classifier import KNeighborsClassifier
from tonari.lots import draw_lots
from tonari.search import metrics, validation
from tonari.selection.outcomes import right_and_rejected
from tonari.selection.splits import UNSEEN
from tonari.voting import Ballots


class Poll:
    """Stands where the classifier expects a searcher, with the answer to its one question."""

    def __init__(self, neighbours: Neighbours, lots: Array | None) -> None:
        count, k = neighbours.distances.shape
        entries = np.arange(count * k).reshape(count, k)
        self.ballots = Ballots(np.arange(count), neighbours.distances, entries, lots=lots)

    def count(self, _queries: None) -> int:
        return len(self.ballots.queries)


class Tally(KNeighborsClassifier):
    """Knows the columns, the classes and the options, but no training row.

    `predict` and its like take a `Poll`, on the copy that `polling` makes for it.
    """

    def fit_summaries(self, summaries: Sequence[Summary], metric: Mapping[str, Any]) -> Self:
        """Fit on one row for each class of each shard, and then put in the true class sizes."""
        classes = _joined([summary.classes for summary in summaries])
        self.fit(np.zeros((len(classes), 1)), classes if classes.shape[1] > 1 else classes[:, 0])
        sizes = np.concatenate([summary.sizes for summary in summaries]).T
        self._class_sizes = [
            np.bincount(numbers, counts).astype(np.int64)
            for numbers, counts in zip(self._class_numbers, sizes, strict=True)
        ]
        self._metric = metric["metric"], metric["p"], metric["metric_params"]
        self.n_features_in_ = summaries[0].columns
        if summaries[0].names is not None:
            self.feature_names_in_ = np.array(summaries[0].names, object)
        return self

    def checked_queries(self, X: Any) -> Table:
        table = self._as_table(X, reset=False)
        metric = metrics.resolve(*self._metric, self.n_features_in_)
        return validation.checked_queries(table, "X", metric, Workers(1))

    def lots(self, queries: Table) -> Array:
        return draw_lots(queries, self._seed(), is_precomputed=False)

    def polling(self, neighbours: Neighbours, lots: Array | None) -> tuple[Self, Poll]:
        """A copy whose training rows are the entries of these lists."""
        tally, entries = copy.copy(self), neighbours.classes.reshape(len(neighbours.classes), -1)
        tally._class_numbers = np.take_along_axis(self._class_numbers, entries, axis=1)
        return tally, Poll(neighbours, lots)

    def outcomes(self, poll: Poll, y: Any, ks: Array) -> tuple[Array, Array, int]:
        """For each k, the queries right and rejected; and those whose label is a known class."""
        names, numbers = labels.encode(labels.as_one_output(y, poll.count(None)))
        known = {label: number for number, label in enumerate(self.classes_)}
        truth = np.array([known.get(label, UNSEEN) for label in names], np.int32)[numbers]
        counts = right_and_rejected(ks, self._rule(), self._voters()[0], poll.ballots, truth)
        return *counts, int((truth != UNSEEN).sum())

    def _fit_rows(self, table: Table) -> None:
        pass

    def _queries(self, X: Any) -> tuple[Any, None]:
        return X, None

    def _k(self, searcher: Any, queries: None) -> int:
        return int(searcher.ballots.indices.shape[1])

    def _each_block(self, searcher: Any, queries: None, count: Callable[[Ballots], None]) -> None:
        if searcher.count(queries):
            count(searcher.ballots)


def _joined(classes: list[Array]) -> Array:
    """NumPy would join one partition's numbers to another's text by turning them into text."""
    kinds = {part.dtype.kind for part in classes}
    are_alike = len(kinds) == 1 or kinds <= set("biuf")
    return np.concatenate(classes, dtype=None if are_alike else object)
