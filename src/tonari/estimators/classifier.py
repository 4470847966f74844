"""The k-nearest-neighbour classifier."""

import functools
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import sklearn.neighbors

from tonari._utils.arrays import Array, Table
from tonari.estimators.base import NeighborsBase
from tonari.estimators.inputs import as_table
from tonari.estimators.supervised import ClassifierBase
from tonari.estimators.vote_options import draw_seed, new_decider, tie_seed
from tonari.search.searcher import Searcher
from tonari.voting import labels
from tonari.voting.decider import Decider, Decisions
from tonari.voting.neighbors import Neighbors
from tonari.voting.reference_set import ReferenceSet
from tonari.voting.rule import Weighting
from tonari.voting.tied_rows import by_stand_in


class KNeighborsClassifier(ClassifierBase, NeighborsBase):
    """Classifies each query by the vote of its k nearest training rows, or rejects it.

    It stands in for scikit-learn's class of the same name.

    Parameters
    ----------
    n_neighbors : int
    weights : {"uniform", "distance", "softmax"} or callable
        "distance" weighs a vote by 1 / distance; if any row is at distance 0, such rows alone
        vote. "softmax" weighs it by exp(-distance / temperature). A callable maps all distances,
        of shape (queries, k), to weights of that shape.
    algorithm, p, metric, metric_params, n_jobs, device
        As for `tonari.Index`.
    leaf_size : int
        Accepted and ignored.
    ties : {"smallest", "nearest", "random", "reject"}
        Equal votes go to the smallest label, to the tied class with the closest row, to one drawn
        from `random_state` and the query's values, or to nobody.
    tied_neighbors : {"first", "share"}
        Where more rows are at the k-th distance than there is room for, either the first of them
        vote, or all of them share the votes that are left. With "share", the order of the
        training rows changes no vote.
    reject_distance : float, optional
        Reject a query whose nearest row is this far away, or farther.
    reject_confidence : float, optional
        Reject a query whose confidence, the winner's probability, is below this.
    reject_label : optional
        What `predict` gives for a rejected query: by default -1 for numeric labels, and
        "rejected" for others.
    class_weight : dict or "balanced", optional
        Scales each class's votes; "balanced" by 1 / its number of training rows. Probabilities
        are then tilted by the weights. For several outputs, it may be a list of these.
    temperature : float
        For "softmax", in units of distance.
    eps : float
        As for `tonari.Index.query`.
    random_state : int, RandomState or Generator, optional
        For random ties. None acts as 0.

    Attributes
    ----------
    classes_ : array of the sorted labels; a list of them if y has several columns
    algorithm_, effective_metric_, effective_metric_params_, n_features_in_, n_samples_fit_

    Examples
    --------
    >>> from tonari import KNeighborsClassifier
    >>> X, y = [[0.0], [1.0], [8.0], [9.0]], ["low", "low", "high", "high"]
    >>> KNeighborsClassifier(3, reject_distance=5).fit(X, y).predict([[2.0], [50.0]]).tolist()
    ['low', 'rejected']
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Weighting = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float = 2,
        metric: str | Callable[..., float] = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        ties: str = "smallest",
        tied_neighbors: str = "first",
        reject_distance: float | None = None,
        reject_confidence: float | None = None,
        reject_label: Any = None,
        class_weight: Any = None,
        temperature: float = 0.07,
        eps: float = 0.0,
        device: str = "cpu",
        random_state: Any = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.ties = ties
        self.tied_neighbors = tied_neighbors
        self.reject_distance = reject_distance
        self.reject_confidence = reject_confidence
        self.reject_label = reject_label
        self.class_weight = class_weight
        self.temperature = temperature
        self.eps = eps
        self.device = device
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Keep a copy of X, (rows, columns), and of its labels y, (rows,) or (rows, outputs).

        Each row's vote is multiplied by its `sample_weight`, (rows,). A row of weight 0 has no
        vote, but still takes its place among the k neighbors.
        """
        with self._unchanged_on_failure():
            table = as_table(self, X, reset=True)
            self._fit_labels(y, sample_weight, table.shape[0])
            # Only class weights need these, and counting can take as long as the copy.
            is_weighted = self.class_weight is not None
            self._class_sizes = [
                np.bincount(each) if is_weighted else None for each in self._class_indices
            ]
            self._drawn_seed = draw_seed(self.random_state)
            # Bad options are refused now, before the costly part.
            self.decider(), tie_seed(self, self._drawn_seed)
            self._fit_rows(table)
        return self

    def predict(self, X: Any) -> Array:
        """The winning label, or `reject_label`, for each row of X, (queries, columns).

        X=None predicts each training row from the others.
        """
        decider, choices = self._choices(X)
        return decider.labels(choices)

    def predict_proba(self, X: Any) -> Any:
        """Each class's part of the vote, (queries, classes); for several outputs, a list.

        Rejection plays no part. Where all weights are zero and a reject rule is on, all classes
        get the same probability.
        """
        reference, decider, queries, k = self._search_for(X)
        count = reference.searcher.count(queries)
        outputs = [np.empty((count, len(output.classes))) for output in decider.outputs]

        def keep(neighbors: Neighbors) -> None:
            for output, found in zip(outputs, decider.probabilities(neighbors), strict=True):
                output[neighbors.queries] = found

        reference.each_block(queries, k, decider.rule, keep)
        return outputs if self.outputs_2d_ else outputs[0]

    def decide(self, X: Any) -> Decisions:
        """From one search: each query's label, why it was rejected, confidence and neighbours.

        X=None decides each training row from the others.
        """
        reference, decider, queries, k = self._search_for(X)
        return decider.decide(reference.neighbors(queries, k))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The fraction of queries whose label, in every output, is right. X=None leaves one out.

        A reject is never right, even where y holds `reject_label`.
        """
        decider, choices = self._choices(X)
        is_right = decider.is_right(choices, y)
        return float(np.average(is_right, weights=labels.row_weights(sample_weight, len(choices))))

    def choices(self, X: Any) -> Array:
        """For Tonari's own use: as `predict`, but class indices, with -1 for a reject."""
        return self._choices(X)[1]

    def _choices(self, X: Any) -> tuple[Decider, Array]:
        reference, decider, queries, k = self._search_for(X)
        columns = (len(decider.outputs),) if self.outputs_2d_ else ()
        choices = np.empty((reference.searcher.count(queries), *columns), np.int32)

        def keep(neighbors: Neighbors) -> None:
            choices[neighbors.queries] = decider.vote(neighbors).choices()

        reference.each_block(queries, k, decider.rule, keep)
        return decider, choices

    def decider(self) -> Decider:
        """For Tonari's own use: the decider of the fitted classes, with today's options."""
        classes = self._classes_by_output()
        return new_decider(self, classes, self._class_indices, self._class_sizes, self._row_weights)

    def reference_set(self) -> ReferenceSet:
        """For Tonari's own use: the training rows, with the voters of the first output."""
        return self._reference_set(self._searcher(), self.decider())

    def _reference_set(self, searcher: Searcher, decider: Decider) -> ReferenceSet:
        tied_rows = None
        if decider.rule.shares_ties:
            summarize = functools.partial(by_stand_in, self._class_indices, self._row_weights)
            tied_rows = self._tied_rows_for(searcher, summarize)
        seed = tie_seed(self, self._drawn_seed)
        return ReferenceSet(searcher, decider.voters, eps=self.eps, seed=seed, tied_rows=tied_rows)

    def _search_for(self, X: Any) -> tuple[ReferenceSet, Decider, Table | None, int]:
        searcher, queries = self._queries(X)
        decider, k = self.decider(), searcher.checked_k(queries, self.n_neighbors, "n_neighbors")
        return self._reference_set(searcher, decider), decider, queries, k

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # scikit-learn's check of class weights passes similarities where distances belong.
        tags.classifier_tags.poor_score = self.metric == "precomputed"
        return tags


# imbalanced-learn tells what it was given by `isinstance`.
sklearn.neighbors.KNeighborsClassifier.register(KNeighborsClassifier)


def single_output(classifier: KNeighborsClassifier) -> ReferenceSet:
    """The reference set of a fitted classifier, to cross-validate. Several outputs are refused."""
    if classifier.outputs_2d_:
        raise ValueError(
            f"y has {len(classifier.classes_)} columns, but cross-validation takes one label a "
            "row. Pass each column in turn."
        )
    return classifier.reference_set()
