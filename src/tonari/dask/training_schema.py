"""What the client knows of a training set on a cluster: its columns and classes, but no row."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from tonari._utils.arrays import Array, Table
from tonari._utils.workers import Workers
from tonari.dask.worker_shard import Summary
from tonari.estimators.inputs import as_table
from tonari.search import metrics, validation
from tonari.voting import labels


class Columns(BaseEstimator):  # type: ignore[misc]
    """Checks queries as a fitted estimator would. scikit-learn keeps columns only on one."""

    device = "cpu"

    def __init__(self, summary: Summary, options: Mapping[str, Any]) -> None:
        self.summary, self.options, self.n_features_in_ = summary, options, summary.columns
        if summary.names is not None:
            self.feature_names_in_ = np.array(summary.names, object)

    def checked_queries(self, X: Any) -> Table:
        table, given = as_table(self, X, reset=False), ("metric", "p", "metric_params")
        name, p, parameters = (self.options[option] for option in given)
        metric = metrics.resolve(name, p, parameters, self.n_features_in_)
        return validation.checked_queries(table, "X", metric, Workers(1))


def joined_classes(summaries: Sequence[Summary]) -> tuple[list[Array], Array, list[Array]]:
    """For each output: its classes, the class index of each shard's classes, and their sizes."""
    parts = [summary.classes for summary in summaries]
    kinds = {part.dtype.kind for part in parts}
    # NumPy would join one partition's numbers to another's text by turning them into text.
    joined = np.concatenate(
        parts, dtype=None if len(kinds) == 1 or kinds <= set("biuf") else object
    )
    classes, indices = zip(*map(labels.encode, joined.T), strict=True)
    counts = np.concatenate([summary.sizes for summary in summaries]).T
    sizes = [np.bincount(*pair).astype(np.int64) for pair in zip(indices, counts, strict=True)]
    return list(classes), np.stack(indices), sizes
