"""Wilson's editing: drops the rows that their neighbors outvote."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from tonari._utils import checks
from tonari._utils.arrays import Array
from tonari.reduction.sampler import Sampler, listed
from tonari.reduction.subsets import NO_ROW, TrainingRows
from tonari.voting import tally
from tonari.voting.neighbors import Neighbors
from tonari.voting.rule import Rule, Weighting
from tonari.voting.tally import ACCEPTED, Voters

# For under one row in this many, more neighbors from the old index cost less than a new one.
FEW_ROWS = 32
SPARE_PER_NEIGHBOR = 8


class EditedNearestNeighbors(Sampler):
    """Drop each row whose label loses the vote of its k nearest other rows (Wilson's editing).

    The vote is that of `KNeighborsClassifier(ties="nearest")`: a tie goes to the tied class with
    the nearest row, so no class gains by its name. A warning names any class that loses every row.

    Parameters
    ----------
    n_neighbors : int, default 3
        How many other rows vote on each row.
    max_rounds : int or None, default 1
        Each round votes among the rows that the last one left. None repeats until a round drops
        nothing. Rounds also end when no more than `n_neighbors` rows are left.
    weights, temperature
        As for `KNeighborsClassifier`. A row whose neighbors all have weight 0 is kept.
    metric, p, metric_params, algorithm, n_jobs, device
        As for `tonari.Index`.

    Attributes
    ----------
    sample_indices_ : int64 array of shape (kept,)
        The kept rows' numbers, rising.
    dropped_indices_ : int64 array of shape (dropped,)
        The other rows, most suspect first: by round, by falling `suggested_shares_`, then by row.
    dropped_rounds_ : int64 array of shape (dropped,)
        The round that dropped each, from 1.
    suggested_labels_, suggested_shares_ : arrays of shape (dropped,)
        The label that won each one's vote, and that label's probability.
    lost_classes_ : array
        The labels that no kept row has.
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> import tonari
    >>> X, y = [[0], [1], [2], [3], [7], [8], [9]], ["a", "b", "a", "a", "b", "b", "b"]
    >>> editor = tonari.EditedNearestNeighbors()
    >>> editor.fit_resample(X, y)
    ([[0], [2], [3], [7], [8], [9]], ['a', 'a', 'a', 'b', 'b', 'b'])
    >>> editor.dropped_indices_.tolist(), editor.suggested_labels_.tolist()
    ([1], ['a'])
    """

    def __init__(
        self,
        n_neighbors: int = 3,
        max_rounds: int | None = 1,
        *,
        weights: Weighting = "uniform",
        temperature: float = 0.07,
        metric: str | Callable[..., float] = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        algorithm: str = "auto",
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.max_rounds = max_rounds
        self.weights = weights
        self.temperature = temperature
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.algorithm = algorithm
        self.n_jobs = n_jobs
        self.device = device

    def _rule(self) -> Rule:
        # With "smallest", the class that sorts first would win every tie, and keep more rows.
        return dataclasses.replace(Rule.of(self), ties="nearest").without_thresholds()

    def _check_options(self) -> None:
        checks.check_count("n_neighbors", self.n_neighbors)
        rounds = self.max_rounds
        if rounds is not None and not (checks.is_whole(rounds) and rounds >= 1):
            raise ValueError(
                f"max_rounds is {rounds!r}; use a whole number of at least 1, "
                "or None to repeat until nothing changes."
            )
        self._rule()

    def _choose(self, training: TrainingRows, classes: Array, names: Array) -> str | None:
        k = training.searcher.checked_k(None, self.n_neighbors, "n_neighbors")
        rounds = _rounds(training, self._rule(), Voters(classes, len(names)), k)
        done = list(itertools.islice(rounds, self.max_rounds))
        rows, winners, confidence = (np.concatenate(field) for field in zip(*done, strict=True))
        if len(rows) == training.count:
            raise ValueError(
                f"Editing with n_neighbors={k} drops all {training.count:,} rows by round "
                f"{len(done)}, since their neighbours' labels disagree with theirs. Check the "
                "labels and the metric, or use fewer neighbours or rounds."
            )
        round_of = np.repeat(np.arange(1, len(done) + 1), [len(one.rows) for one in done])
        ranking = np.lexsort((rows, -confidence, round_of))
        self.sample_indices_ = np.delete(np.arange(training.count), rows)
        self.dropped_indices_, self.dropped_rounds_ = rows[ranking], round_of[ranking]
        self.suggested_labels_ = names[winners[ranking]]
        self.suggested_shares_ = confidence[ranking]
        sizes = np.bincount(classes[self.sample_indices_], minlength=len(names))
        self.lost_classes_ = lost = names[sizes == 0]
        if not len(lost):
            return None
        return (
            f"Editing dropped every row of {len(lost):,} of the {len(names):,} classes "
            f"(lost_classes_: {listed(lost)}), which a model fitted on the rest cannot predict. "
            "If they are real, use fewer neighbours or rounds, or put their rows back."
        )


class Outvoted(NamedTuple):
    """The rows that one round drops."""

    rows: Array
    winners: Array
    confidence: Array


def _rounds(training: TrainingRows, rule: Rule, voters: Voters, k: int) -> Iterator[Outvoted]:
    """Yield the rows that each round drops. Only rows that lost a neighbor vote again."""
    remaining, rows = RemainingRows(training, k), np.arange(training.count)
    while len(rows) and remaining.is_present.sum() > k:
        votes = tally.vote(rule, voters, remaining.neighbors(rows))
        is_wrong = (votes.winners != voters.class_indices[rows]) & (votes.reasons == ACCEPTED)
        yield Outvoted(rows[is_wrong], votes.winners[is_wrong], votes.confidence[is_wrong])
        rows = remaining.drop(rows[is_wrong])


class RemainingRows:
    """The rows that are left, and their k nearest others."""

    def __init__(self, training: TrainingRows, k: int) -> None:
        self._training, self._k = training, k
        self._subset = training.among(np.arange(training.count))
        self._indices = np.empty((training.count, k), np.int64)
        self.is_present = np.ones(training.count, bool)

    def drop(self, rows: Array) -> Array:
        """Drop `rows`, and return the remaining rows that have lost a neighbor."""
        self.is_present[rows] = False
        return np.flatnonzero(self.is_present & ~self.is_present[self._indices].all(axis=1))

    def neighbors(self, rows: Array) -> Neighbors:
        """Find the k nearest remaining others of `rows`, in the old index if they are few."""
        k = self._k
        if len(rows) * FEW_ROWS < len(self._subset.members):
            distances, found = self._subset.nearest_others(
                rows, k, is_present=self.is_present, spare=SPARE_PER_NEIGHBOR * k
            )
            if (is_short := found[:, -1] == NO_ROW).any():
                distances[is_short], found[is_short] = self._search_afresh(rows[is_short])
        else:
            distances, found = self._search_afresh(rows)
        self._indices[rows] = found
        return Neighbors(rows, distances, found)

    def _search_afresh(self, rows: Array) -> tuple[Array, Array]:
        self._subset = self._training.among(np.flatnonzero(self.is_present))
        distances, found = self._subset.nearest_others(rows, self._k)
        if (is_short := found[:, -1] == NO_ROW).any():
            at = is_short.argmax()
            raise ValueError(
                f"n_neighbors is {self._k}, but row {rows[at]} of the sparse distances stores "
                f"only {(found[at] != NO_ROW).sum()} to other rows that are still kept. Compute "
                "the graph with more neighbours, or use fewer neighbours or rounds."
            )
        return distances, found
