"""The k-nearest-neighbour classifier."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, MultiOutputMixin

from tonari import voting
from tonari._utils import checks
from tonari._utils.arrays import Array, Table
from tonari.estimators import labels
from tonari.estimators.base import NeighborsBase
from tonari.lots import draw_lots
from tonari.search.engine import SearchResult
from tonari.search.searcher import Searcher
from tonari.selection.splits import Sample
from tonari.voting import Ballots, Rule, Voters, Votes


@dataclass(frozen=True, eq=False)
class Decisions:
    """What `decide` found. For several outputs, the first four have shape (queries, outputs).

    Attributes
    ----------
    label : array of shape (queries,)
        As from `predict`.
    rejected : bool array of shape (queries,)
    reason : text array of shape (queries,)
        "" if accepted; else the first that holds of "distance", "no votes", "tie", "confidence".
    confidence : float64 array of shape (queries,)
        The winning share of the vote, for rejected queries too.
    distances, indices : arrays of shape (queries, n_neighbors)
        As from `kneighbors`.
    """

    label: Array
    rejected: Array
    reason: Array
    confidence: Array
    distances: Array
    indices: Array


class KNeighborsClassifier(MultiOutputMixin, ClassifierMixin, NeighborsBase):  # type: ignore[misc]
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
    reject_distance : float, optional
        Reject a query whose nearest row is this far away, or farther.
    reject_confidence : float, optional
        Reject a query whose winning share of the vote is below this.
    reject_label : optional
        What `predict` gives for a rejected query: by default -1 for numeric labels, and
        "rejected" for others.
    class_weight : dict or "balanced", optional
        Scales each class's votes; "balanced" by 1 / its number of training rows. Shares of the
        vote are then no probabilities. For several outputs, it may be a list of these.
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
        ties: str = "smallest",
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
        self.reject_distance = reject_distance
        self.reject_confidence = reject_confidence
        self.reject_label = reject_label
        self.class_weight = class_weight
        self.temperature = temperature
        self.eps = eps
        self.device = device
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Keep a copy of X, (rows, columns), and of its labels y, (rows,) or (rows, outputs)."""
        with self._unchanged_on_failure():
            table = self._as_table(X, reset=True)
            y = labels.as_label_array(y, table.shape[0])
            classes, numbers = zip(*map(labels.encode, y.reshape(len(y), -1).T), strict=True)
            self.outputs_2d_ = y.ndim == 2
            self.classes_: Any = list(classes) if self.outputs_2d_ else classes[0]
            self._class_numbers = np.stack(numbers)  # (outputs, rows)
            self._class_sizes = [np.bincount(by_row) for by_row in numbers]
            self._drawn_seed = _draw_seed(self.random_state)
            # Bad options are refused now, before the costly part.
            self._answers(), self._voters(), self._seed()
            self._fit_rows(table)
        return self

    def predict(self, X: Any) -> Array:
        """The winning label for each query, or `reject_label`.

        X=None predicts each training row from the others.
        """
        return self._as_labels(self._choices(X))

    def predict_proba(self, X: Any) -> Any:
        """Each class's share of the vote, (queries, classes); for several outputs, a list.

        Rejection plays no part. Where all weights are zero and a reject rule is on, all classes
        get the same share.
        """
        searcher, queries = self._queries(X)
        rule, all_voters = self._rule(), self._voters()
        outputs = [np.empty((searcher.count(queries), voters.class_count)) for voters in all_voters]

        def count(ballots: Ballots) -> None:
            for output, voters in zip(outputs, all_voters, strict=True):
                output[ballots.queries] = voting.shares(rule, voters, ballots)

        self._each_block(searcher, queries, count)
        return outputs if self.outputs_2d_ else outputs[0]

    def decide(self, X: Any) -> Decisions:
        """From one search: each query's label, why it was rejected, confidence and neighbours.

        X=None decides each training row from the others.
        """
        votes, distances, indices = self._poll(X)
        reasons = self._by_query(votes.reasons)
        return Decisions(
            self._as_labels(votes.choices()),
            reasons != voting.ACCEPTED,
            np.array(voting.REASONS)[reasons],
            self._by_query(votes.confidence),
            distances,
            indices,
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of queries whose label, in every output, is right. X=None leaves one out.

        A reject is never right, even where y holds `reject_label`.
        """
        choices = self._choices(X)
        winners = self._as_labels(choices, self._classes())
        is_right = labels.matches(winners, labels.as_label_array(y, len(winners)))
        is_accepted = (choices != voting.REJECTED).all(axis=0)
        weights = labels.row_weights(sample_weight, len(winners))
        return float(np.average(is_right & is_accepted, weights=weights))

    def _poll(self, X: Any) -> tuple[Votes, Array, Array]:
        """The votes, (outputs, queries), with the neighbours' distances and row numbers."""
        searcher, queries = self._queries(X)
        rule, all_voters = self._rule(), self._voters()
        shape = searcher.count(queries), self._k(searcher, queries)
        distances, indices = np.empty(shape), np.empty(shape, np.int64)
        votes = Votes.empty(len(all_voters), shape[0])

        def count(ballots: Ballots) -> None:
            at = ballots.queries
            distances[at], indices[at] = ballots.distances, ballots.indices
            for output, voters in enumerate(all_voters):
                for field, found in zip(votes, voting.vote(rule, voters, ballots), strict=True):
                    field[output, at] = found

        self._each_block(searcher, queries, count)
        return votes, distances, indices

    def _choices(self, X: Any) -> Array:
        """Class numbers, or REJECTED: (outputs, queries)."""
        searcher, queries = self._queries(X)
        rule, all_voters = self._rule(), self._voters()
        choices = np.empty((len(all_voters), searcher.count(queries)), np.int32)

        def count(ballots: Ballots) -> None:
            for output, voters in zip(choices, all_voters, strict=True):
                output[ballots.queries] = voting.vote(rule, voters, ballots).choices()

        self._each_block(searcher, queries, count)
        return choices

    def _each_block(
        self, searcher: Searcher, queries: Table | None, count: Callable[[Ballots], None]
    ) -> None:
        k, lots = self._k(searcher, queries), None
        if self.ties == "random":
            table = searcher.rows if queries is None else queries
            lots = draw_lots(table, self._seed(), is_precomputed=searcher.metric.is_precomputed)

        def consume(numbers: Array, lists: SearchResult) -> None:
            drawn = None if lots is None else lots[numbers]
            count(Ballots(numbers, lists.distances, lists.indices, queries is None, drawn))

        if callable(self.weights):
            # It may look across queries, so how they are split into blocks must not show.
            consume(np.arange(searcher.count(queries)), searcher.nearest(queries, k, self.eps))
        else:
            searcher.each_block(queries, k, self.eps, consume)

    def _sample(self) -> Sample:
        """The training rows, for cross-validation."""
        if self.outputs_2d_:
            raise ValueError(
                f"y has {len(self.classes_)} columns, but cross-validation takes one label a row. "
                "Pass each column in turn."
            )
        return Sample(
            self._searcher(),
            lambda table: self._new_searcher(table, self._fit_metric),
            self._voters()[0],
            self.eps,
            self._seed() if self.ties == "random" else None,
        )

    def _k(self, searcher: Searcher, queries: Table | None) -> int:
        return searcher.checked_k(queries, self.n_neighbors, "n_neighbors")

    def _rule(self) -> Rule:
        return Rule(
            self.weights, self.temperature, self.ties, self.reject_distance, self.reject_confidence
        )

    def _seed(self) -> int:
        if self.random_state is None or isinstance(self.random_state, _GENERATORS):
            return self._drawn_seed
        if not checks.is_whole(self.random_state) or self.random_state < 0:
            raise ValueError(
                f"random_state is {self.random_state!r}; use a whole number of at least 0, "
                "a NumPy generator or None."
            )
        return int(self.random_state)

    def _voters(self) -> list[Voters]:
        """One for each output."""
        outputs = len(self._class_numbers)
        is_listed = self.outputs_2d_ and isinstance(self.class_weight, list | tuple)
        class_weights = self.class_weight if is_listed else [self.class_weight] * outputs
        if len(class_weights) != outputs:
            raise ValueError(
                f"class_weight has {len(class_weights)} entries; give one for each of the "
                f"{outputs} columns of y."
            )
        each = self._classes(), self._class_numbers, self._class_sizes, class_weights
        return [_weighted_voters(*output) for output in zip(*each, strict=True)]

    def _classes(self) -> list[Array]:
        return list(self.classes_) if self.outputs_2d_ else [self.classes_]

    def _answers(self) -> list[Array]:
        """For each output, the label of each choice; that of REJECTED comes last."""
        if not self._rule().can_reject:
            return self._classes()
        return [labels.with_reject_label(classes, self.reject_label) for classes in self._classes()]

    def _as_labels(self, choices: Array, answers: list[Array] | None = None) -> Array:
        each = zip(answers or self._answers(), choices, strict=True)
        found = [names[chosen] for names, chosen in each]
        return np.column_stack(found) if self.outputs_2d_ else found[0]

    def _by_query(self, by_output: Array) -> Array:
        return by_output.T if self.outputs_2d_ else by_output.reshape(-1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        # scikit-learn's check of class weights passes similarities where distances belong.
        tags.classifier_tags.poor_score = self.metric == "precomputed"
        return tags


_GENERATORS = np.random.RandomState | np.random.Generator


def _draw_seed(random_state: Any) -> int:
    """A generator is used once, at `fit`, so that every prediction breaks ties alike."""
    return int.from_bytes(random_state.bytes(4)) if isinstance(random_state, _GENERATORS) else 0


def _weighted_voters(classes: Array, by_row: Array, sizes: Array, class_weight: Any) -> Voters:
    voters = Voters(by_row, len(classes))
    if class_weight is None:
        return voters
    if isinstance(class_weight, Mapping):
        return voters._replace(factors=labels.class_factors(class_weight, classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        return voters._replace(sizes=sizes)
    raise ValueError(
        f"class_weight is {class_weight!r}; use 'balanced', a dict from label to weight, or None."
    )
