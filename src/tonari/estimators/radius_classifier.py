"""The classifier whose voters are all the rows within a radius."""

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.notices import counted
from tonari.estimators.inputs import as_table
from tonari.estimators.radius_base import RadiusNeighborsBase
from tonari.estimators.supervised import ClassifierBase
from tonari.voting import labels, tally
from tonari.voting.neighbors import Neighbors
from tonari.voting.rule import DEFAULT_TEMPERATURE, Rule, Weighting
from tonari.voting.tally import REJECTED, Voters


class RadiusNeighborsClassifier(ClassifierBase, RadiusNeighborsBase):
    """Classifies each query by the vote of all training rows within a radius.

    It stands in for scikit-learn's class of the same name. Equal votes go to the smallest label.

    Parameters
    ----------
    radius : float
        Rows at exactly this distance vote too.
    weights, temperature
        As for `KNeighborsClassifier`. A callable gets the distances of the queries that have
        equally many neighbors, (queries, neighbors), once for each number of them.
    algorithm, leaf_size, p, metric, metric_params, n_jobs, device
        As for `NearestNeighbors`.
    outlier_label : label, "most_frequent" or a list of one label for each output, optional
        The answer for a query that gets no votes. With None, such a query is an error.

    Attributes
    ----------
    classes_ : array of the sorted labels; a list of them if y has several columns
    outlier_label_ : list of one label for each output, or None
    algorithm_, effective_metric_, effective_metric_params_, n_features_in_, n_samples_fit_

    Examples
    --------
    >>> from tonari import RadiusNeighborsClassifier
    >>> X, y = [[0], [1], [2], [9]], ["low", "low", "low", "high"]
    >>> model = RadiusNeighborsClassifier(2, outlier_label="most_frequent").fit(X, y)
    >>> model.predict([[8], [50]]).tolist()
    ['high', 'low']
    """

    def __init__(
        self,
        radius: float = 1.0,
        *,
        weights: Weighting = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float = 2,
        metric: str | Callable[..., float] = "minkowski",
        outlier_label: Any = None,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        temperature: float = DEFAULT_TEMPERATURE,
        device: str = "cpu",
    ) -> None:
        self.radius, self.outlier_label = radius, outlier_label
        self.weights, self.temperature = weights, temperature
        self._set_search(algorithm, leaf_size, metric, p, metric_params, n_jobs, device)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Keep a copy of X, (rows, columns), and of its labels y, (rows,) or (rows, outputs).

        Each row's vote is multiplied by its `sample_weight`, (rows,).
        """
        with self._unchanged_on_failure():
            table = as_table(self, X, reset=True)
            self._fit_labels(y, sample_weight, table.shape[0])
            self.outlier_label_ = self._outlier_labels(self._classes_by_output())
            Rule.of(self)  # bad options are refused now, before the costly part
            self._fit_rows(table)
        return self

    def _outlier_labels(self, classes: list[Array]) -> list[Any] | None:
        given = self.outlier_label
        if given is None:
            return None
        if isinstance(given, str) and given == "most_frequent":
            sizes = (np.bincount(by_row, self._row_weights) for by_row in self._class_indices)
            return [names[each.argmax()] for names, each in zip(classes, sizes, strict=True)]
        chosen = list(given) if isinstance(given, list | tuple | np.ndarray) else None
        chosen = [given] * len(classes) if chosen is None else chosen
        if len(chosen) != len(classes):
            raise ValueError(
                f"outlier_label has {len(chosen)} labels, but y has "
                f"{counted(len(classes), 'column')}; give one label, or one for each column."
            )
        for label, names in zip(chosen, classes, strict=True):
            if np.ndim(label) or isinstance(label, str) != isinstance(names[0], str):
                raise TypeError(
                    f"outlier_label holds {label!r}; use one label of the same type as those in y, "
                    f"such as {names.tolist()[0]!r}."
                )
        return chosen

    def predict(self, X: Any) -> Array:
        """The winning label for each row of X, (queries, columns).

        X=None predicts each training row from the others.
        """
        choices, _ = self._vote(X, with_probabilities=False)
        found = []
        for output, names in enumerate(self._classes_by_output()):
            if self.outlier_label_ and self._outlier_index(output) == REJECTED:
                names = labels.with_reject_label(names, self.outlier_label_[output])
            found.append(names[choices[output]])
        return np.column_stack(found) if self.outputs_2d_ else np.asarray(found[0])

    def predict_proba(self, X: Any) -> Any:
        """Each class's part of the vote, (queries, classes); for several outputs, a list.

        A query with no votes has 1 for `outlier_label` or, if that is no class, 0 throughout.
        """
        _, outputs = self._vote(X, with_probabilities=True)
        return outputs if self.outputs_2d_ else outputs[0]

    def _outlier_index(self, output: int) -> int:
        """The class index of the outlier label, or REJECTED if it is no class."""
        assert self.outlier_label_
        found = np.flatnonzero(self._classes_by_output()[output] == self.outlier_label_[output])
        return int(found[0]) if len(found) else REJECTED

    def _vote(self, X: Any, *, with_probabilities: bool) -> tuple[Array, list[Array]]:
        """Class indices, (outputs, queries), and each output's probabilities if they are wanted."""
        (searcher, queries), rule = self._queries(X), Rule.of(self).without_thresholds()
        voters = [
            Voters(by_row, len(names), row_weights=self._row_weights)
            for by_row, names in zip(self._class_indices, self._classes_by_output(), strict=True)
        ]
        choices = np.full((len(voters), searcher.count(queries)), REJECTED)
        tables = [np.zeros((choices.shape[1], v.class_count)) for v in voters if with_probabilities]

        def keep(neighbors: Neighbors) -> None:
            for output, each in enumerate(voters):
                choices[output, neighbors.queries] = tally.vote(rule, each, neighbors).choices()
                if tables:
                    tables[output][neighbors.queries] = tally.probabilities(rule, each, neighbors)

        self._each_group(searcher, queries, rule, keep)
        if len(outliers := np.flatnonzero(choices[0] == REJECTED)):
            self._check_outliers(outliers)
            choices[:, outliers] = [[self._outlier_index(at)] for at in range(len(voters))]
            for table, chosen in zip(tables, choices, strict=False):
                table[outliers] = np.arange(table.shape[1]) == chosen[outliers, None]
        return choices, tables

    def _check_outliers(self, outliers: Array) -> None:
        if self.outlier_label_ is None:
            raise ValueError(
                f"No neighbors found for {counted(len(outliers), 'query', 'queries')}, the first "
                f"being query {outliers[0]}: no training row within radius={self.radius} has a "
                "vote. Use a larger radius, or set outlier_label."
            )
        for output, label in enumerate(self.outlier_label_):
            if self._outlier_index(output) == REJECTED:
                warnings.warn(
                    f"Outlier label {label} is not in training classes, so queries with no "
                    "neighbors have a probability of 0 for every class.",
                    stacklevel=4,
                )
