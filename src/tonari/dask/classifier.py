"""The k-nearest-neighbour classifier whose training rows stay on a cluster."""

import copy
import functools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import dask
import numpy as np
import scipy.sparse
from dask.task_spec import TaskRef
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from tonari._utils import checks
from tonari._utils.arrays import Array, Table
from tonari.dask import answers, pieces
from tonari.dask.answers import Question
from tonari.dask.graph import Graph
from tonari.dask.merged_neighbors import LabelledNeighbors
from tonari.dask.pieces import Pieces
from tonari.dask.training_schema import Columns, joined_classes
from tonari.dask.training_set import TrainingSet
from tonari.dask.worker_shard import Search
from tonari.estimators.lifecycle import Estimator
from tonari.estimators.vote_options import draw_seed, new_decider, tie_seed
from tonari.search import algorithms
from tonari.search.engine import MAX_BLOCK_NEIGHBORS
from tonari.selection.cross_validation import rising_counts
from tonari.selection.setting_grid import best_setting
from tonari.statistics.error_curve import DEFAULT_KS
from tonari.voting import labels
from tonari.voting.decider import Decider, Decisions
from tonari.voting.rule import Rule, Weighting

Truth: TypeAlias = tuple[Any, Any]  # the labels and weights of queries, or None for either

FIXED_BY_FIT = ("algorithm", "p", "metric", "metric_params", "device")
# Queries in memory go out in blocks. Dask warns of a graph above 10 MB.
BLOCK_BYTES = 1 << 23
SMALLEST_BLOCK = 256


@dataclass(frozen=True, eq=False)
class KScores:
    """One entry for each k, as fractions of all held-out rows. The three add up to 1.

    Attributes
    ----------
    ks : rising int array
    accuracy, error, reject_rate : float64 arrays
    best_k : the k with most right answers, and the largest of equals
    """

    ks: Array
    accuracy: Array
    error: Array
    reject_rate: Array
    best_k: int


class KNeighborsClassifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """`tonari.KNeighborsClassifier` for a training set that is spread over a Dask cluster.

    It gives the same results, however the rows are partitioned. Queries in memory are answered at
    once, with NumPy arrays. Dask queries get lazy Dask arrays, with a chunk for each partition.

    Parameters
    ----------
    algorithm, p, metric, metric_params, device
        As for `tonari.Index`, and fixed by `fit`. "auto" chooses for each shard. Values of
        `metric_params` may be lazy, such as {"V": X.var(axis=0)}; `fit` computes them once.
    Others
        As for `tonari.KNeighborsClassifier`. They take effect at the next query.

    Attributes
    ----------
    classes_, n_features_in_, feature_names_in_, n_samples_fit_

    Examples
    --------
    >>> import dask.array as da, distributed, tonari.dask
    >>> X = da.arange(8.0, chunks=4)[:, None]
    >>> with distributed.Client(processes=False, dashboard_address=None):
    ...     tonari.dask.KNeighborsClassifier(3).fit(X, X[:, 0] > 3).predict([[0.5], [6.5]])
    array([False,  True])
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Weighting = "uniform",
        algorithm: str = "auto",
        p: float = 2,
        metric: str | Callable[..., float] = "minkowski",
        metric_params: dict[str, Any] | None = None,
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
        self.n_neighbors, self.weights, self.temperature = n_neighbors, weights, temperature
        self.metric, self.p, self.metric_params = metric, p, metric_params
        self.algorithm, self.eps, self.device = algorithm, eps, device
        self.ties, self.class_weight, self.random_state = ties, class_weight, random_state
        self.reject_distance, self.reject_confidence = reject_distance, reject_confidence
        self.reject_label, self.tied_neighbors = reject_label, tied_neighbors

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Build an index of each partition on the current client's workers, and wait for all.

        Parameters
        ----------
        X : Dask array or DataFrame of shape (rows, columns)
        y : Dask array, Series or DataFrame of shape (rows,) or (rows, outputs)
            With as many rows in each partition as X.
        sample_weight : Dask array or Series of shape (rows,), optional
            Partitioned alike. Each row's vote is multiplied by it.
        """
        if not pieces.is_lazy(X):
            raise ValueError(
                f"X is of type {type(X).__name__}; pass a Dask array or DataFrame. "
                "For rows that fit in memory, use tonari.KNeighborsClassifier."
            )
        _check_given(y)
        # What can be refused without the rows is refused before the costly part.
        Rule.of(self), checks.check_count("n_neighbors", self.n_neighbors)
        checks.check_not_negative("eps", self.eps)
        options = self._index_options()
        training = TrainingSet(X, y, sample_weight, options)
        with self._unchanged_on_failure():
            self._columns = Columns(training.summaries[0], options)
            self._classes = joined_classes(training.summaries)
            self._drawn_seed, self._training = draw_seed(self.random_state), training
            self._decider()
        return self

    def kneighbors(
        self, X: Any, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Each query's nearest rows, numbered through the training partitions in their order."""
        distances, indices = self._arrays(answers.kneighbors, X, n_neighbors)
        return (distances, indices) if return_distance else indices

    def predict(self, X: Any) -> Any:
        """The winning label for each query, or `reject_label`."""
        return self._arrays(answers.predict, X)[0]

    def predict_proba(self, X: Any) -> Any:
        """Each class's part of the vote, (queries, classes); for several outputs, a list."""
        outputs = self._arrays(answers.predict_proba, X)
        return outputs if len(outputs) > 1 else outputs[0]

    def decide(self, X: Any) -> Decisions:
        """From one search: each query's label, why it was rejected, confidence and neighbours.

        For Dask queries, pass the result whole to `dask.compute`, so that it stays one search.
        """
        return Decisions(*self._arrays(answers.decide, X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The fraction of queries that are right, computed at once. A reject is never right."""
        count, right = self._counts(answers.score, X, (y, sample_weight), self._k(None))
        return float(right / count)

    def score_each_k(self, X: Any, y: Any, ks: Any = None, sample_weight: Any = None) -> KScores:
        """Score every k on held-out rows, from one search for the largest.

        Parameters
        ----------
        X, y : rows that were not fitted on, and their labels; both in memory, or both Dask
        ks : ints, optional
            1 to 50 by default. Any above the number of training rows is dropped.
        sample_weight : optional
            How much each of these rows counts; in memory or Dask, like y.
        """
        ks = rising_counts("ks", DEFAULT_KS if ks is None else ks)
        self._k(int(ks[0]), "The smallest of ks")
        ks = ks[ks <= self.n_samples_fit_]
        if isinstance(self.classes_, list):
            raise ValueError(
                f"y had {len(self.classes_)} columns, but score_each_k takes one label a row. "
                "Fit on each column in turn."
            )
        question = functools.partial(answers.score_each_k, ks)
        count, right, rejected, known = self._counts(question, X, (y, sample_weight), int(ks[-1]))
        if not known:
            raise ValueError(
                f"No label in y is a training class, such as {self.classes_.tolist()[0]!r}. "
                "Write both in the same way."
            )
        accuracy, error = right / count, (count - right - rejected) / count
        best_k = int(ks[best_setting(accuracy[:, None])[0]])
        return KScores(ks, accuracy, error, rejected / count, best_k)

    @property
    def classes_(self) -> Any:
        check_is_fitted(self)
        classes = self._classes[0]
        return classes if len(classes) > 1 else classes[0]

    @property
    def n_features_in_(self) -> int:
        return self._fitted().n_features_in_

    @property
    def feature_names_in_(self) -> Array:
        return self._fitted().feature_names_in_

    @property
    def n_samples_fit_(self) -> int:
        self._fitted()
        return self._training.rows

    def _fitted(self) -> Columns:
        check_is_fitted(self)
        return self._columns

    def _index_options(self) -> dict[str, Any]:
        checks.check_choice("algorithm", self.algorithm, algorithms.NAMES)
        if self.metric == "precomputed":
            raise ValueError(
                "metric='precomputed' cannot be split into shards; pass the rows and their metric."
            )
        options = {name: getattr(self, name) for name in FIXED_BY_FIT}
        (metric_params,) = dask.compute(self.metric_params)
        return options | {"metric_params": copy.deepcopy(metric_params)}

    def _k(self, k: Any, name: str = "n_neighbors") -> int:
        k = checks.check_count(name, self.n_neighbors if k is None else k)
        if k > (rows := self.n_samples_fit_):
            raise ValueError(
                f"{name} is {k}, but there are only {rows} training rows. "
                "Ask for fewer neighbours, or fit on more rows."
            )
        return int(k)

    def _decider(self) -> Decider:
        """Check today's options, so that a lazy result neither changes nor fails later."""
        self._fitted()
        decider = new_decider(self, *self._classes)
        tie_seed(self, self._drawn_seed), checks.check_not_negative("eps", self.eps)
        self._training.check_held()
        return decider

    def _arrays(self, question: Question, X: Any, k: Any = None) -> list[Any]:
        graph, decider, k = Graph(), self._decider(), self._k(k)
        results, lengths = self._ask(graph, question, decider, X, (None, None), k)
        if not pieces.is_lazy(X):
            return [np.concatenate(field) for field in self._gather(graph, results)]
        shares_ties = decider.rule.shares_ties
        nothing = LabelledNeighbors.empty(k, len(decider.outputs), shares_ties=shares_ties)
        likes = answers.answer(question, decider, nothing, None, (None, None), "no rows")
        return [graph.array(results, field, lengths, like) for field, like in enumerate(likes)]

    def _counts(self, question: Question, X: Any, truth: Truth, k: int) -> list[Any]:
        _check_given(truth[0])
        graph = Graph()
        results, _ = self._ask(graph, question, self._decider(), X, truth, k)
        counts = [sum(field) for field in self._gather(graph, results)]
        if not counts[0]:
            rows = "rows" if truth[1] is None else "rows with any weight"
            raise ValueError(f"X has no {rows} in any of its {len(results)} partitions.")
        return counts

    def _gather(self, graph: Graph, results: list[TaskRef]) -> list[tuple[Any, ...]]:
        """For each field of the answer, its value from every piece."""
        return list(zip(*graph.compute(self._training.client, results), strict=True))

    def _ask(
        self, graph: Graph, question: Question, decider: Decider, X: Any, truth: Truth, k: int
    ) -> tuple[list[TaskRef], Sequence[float]]:
        """The task that answers each piece of the queries, and the pieces' lengths."""
        parts, search = (
            self._pieces(graph, X, truth, k),
            Search(k, self.eps, decider.rule.shares_ties),
        )
        columns, shared = graph.constant("columns", self._columns), graph.constant("rule", decider)
        results, homes, seed = [], self._training.homes(), tie_seed(self, self._drawn_seed)
        for pair, place in zip(parts.pairs, parts.places, strict=True):
            if pieces.is_lazy(X):
                queries = graph.add("queries", answers.checked_queries, columns, pair, place)
            else:
                queries = graph.add("queries", operator.getitem, pair, 0)
            found = self._training.nearest(graph, queries, search, homes)
            keys = None if seed is None else graph.add("tie-keys", answers.tie_keys, queries, seed)
            beside: Any = truth
            if truth[0] is not None:
                beside = graph.add("labels", operator.getitem, pair, slice(1, 3))
            results.append(
                graph.add("vote", answers.answer, question, shared, found, keys, beside, place)
            )
        return results, parts.lengths

    def _pieces(self, graph: Graph, X: Any, truth: Truth, k: int) -> Pieces:
        y, weights = truth
        if X is None:
            raise ValueError("X is None, but a cluster does not leave one out; pass held-out rows.")
        if pieces.is_lazy(X):
            parts = pieces.from_collections(graph, X, y, weights)
            if (header := pieces.header(X)) is not None:
                validate_data(self._columns, header, reset=False, skip_check_array=True)
            return parts
        if pieces.is_lazy(y) or pieces.is_lazy(weights):
            name = "y" if pieces.is_lazy(y) else "sample_weight"
            raise ValueError(f"{name} is a Dask collection, but X is not; pass both alike.")
        table = self._columns.checked_queries(X)
        y = None if y is None else labels.as_label_array(y, table.shape[0])
        client, weights = self._training.client, labels.row_weights(weights, table.shape[0])
        return pieces.from_memory(graph, client, table, (y, weights), self._block_size(table, k))

    def _block_size(self, table: Table, k: int) -> int:
        """As large as is cheap to send, unless that leaves some of the cluster's threads idle."""
        count = int(table.shape[0])
        if callable(self.weights):
            return count  # it may look across queries, so blocks must not show
        size = table.nnz * 12 if scipy.sparse.issparse(table) else table.nbytes
        threads = sum(self._training.client.nthreads().values())
        blocks = max(
            -(-size // BLOCK_BYTES),
            -(-count * k // MAX_BLOCK_NEIGHBORS),
            min(-(-threads // len(self._training.shards)), count // SMALLEST_BLOCK),
        )
        return int(-(-count // blocks))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_training")

    def __getstate__(self) -> dict[str, Any]:
        if self.__sklearn_is_fitted__():
            raise TypeError(
                "A fitted tonari.dask.KNeighborsClassifier cannot be pickled: its rows are on the "
                "cluster. Keep the training files and get_params(), and fit again."
            )
        return dict(vars(self))


def _check_given(y: Any) -> None:
    if y is None:
        raise ValueError("y is None; pass the label of each row of X.")
