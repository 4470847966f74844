"""The weighted mean of the neighbors' targets, which is regression's vote."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tonari._numba.jit import inline, int64, kernel
from tonari._utils.arrays import Array
from tonari.voting import numpy_tally, tally
from tonari.voting.decider import Decisions
from tonari.voting.kernels import untied_count, weight_at
from tonari.voting.neighbors import Neighbors
from tonari.voting.rule import Rule

_COUNT, _WEIGHT, _SUMS = range(3)  # the columns of moments; the squares follow the sums
_NO_TABLE = np.empty((0, 0))


@dataclass(frozen=True, eq=False)
class Estimates(Decisions):
    """What `decide` found for a number. `label` is NaN for a reject, and `confidence` always is.

    Attributes
    ----------
    spread : float64 array of shape (queries,)
        The weighted standard deviation of the neighbors' targets.
    """

    spread: Array


class Averages(NamedTuple):
    means: Array  # (queries, ks, outputs)
    spreads: Array


@inline
def _add(sums: Array, factor: float, terms: Array) -> None:
    for at in range(len(sums)):
        sums[at] += factor * terms[at]


@kernel
def _add_moments(
    distances: Array,
    indices: Array,
    weights: Array,
    moments: Array,
    beyond: Array,
    ks: Array,
    sums: Array,
    scratch: Array,
) -> None:
    """Add up weighted moments for each of `ks`. With `beyond`, tied rows share the last places."""
    untied, tied, listed = scratch[0], scratch[1], indices.shape[1]
    for query in range(len(indices)):
        counted, untied[:] = int64(0), 0.0
        for step in range(len(ks)):
            k = whole = ks[step]
            if beyond.size:
                whole = untied_count(distances, query, counted, k, beyond[query, _COUNT] > 0)
            for at in range(counted, whole):
                _add(untied, weight_at(weights, query, at), moments[indices[query, at]])
            counted = whole
            _add(sums[query, step], 1.0, untied)
            if whole < k:
                at, tied[:] = whole, 0.0
                while at < listed and distances[query, at] == distances[query, whole]:
                    _add(tied, 1.0, moments[indices[query, at]])
                    at += 1
                if at == listed and beyond[query, _COUNT] > 0:
                    _add(tied, 1.0, beyond[query])
                votes = 0.0
                for at in range(whole, k):
                    votes += weight_at(weights, query, at)
                _add(sums[query, step], votes / tied[_COUNT], tied)


def _add_moments_in_numpy(
    distances: Array, terms: Array, weights: Array, beyond: Array, ks: Array, sums: Array
) -> None:
    """As `_add_moments`, to the bit. `terms` are the neighbors' moments: (queries, k, moments)."""
    count, listed = distances.shape
    untied = np.zeros((count, listed + 1, terms.shape[2]))
    np.cumsum(weights[..., None] * terms, axis=1, out=untied[:, 1:])
    sums += untied[:, ks]
    if not beyond.size:
        return
    starts, stops = (ends[:, ks - 1] for ends in numpy_tally.tied_runs(distances, count, listed))
    has_more = (stops == listed) & (beyond[:, [_COUNT]] > 0)
    queries, steps = shared = np.nonzero((stops > ks) | has_more)
    some, own = np.unique(queries, return_inverse=True)
    in_run = np.dstack([terms[some], weights[some]])  # sums from the start of each run
    is_tied = distances[some, 1:] == distances[some, :-1]
    for at in np.flatnonzero(is_tied.any(axis=0)):
        in_run[is_tied[:, at], at + 1] += in_run[is_tied[:, at], at]
    tied, votes = in_run[own, stops[shared] - 1, :-1], in_run[own, ks[steps] - 1, -1:]
    tied[has_more[shared]] += beyond[queries[has_more[shared]]]
    sums[shared] = untied[queries, starts[shared]] + votes / tied[:, [_COUNT]] * tied


def _summed_moments(
    neighbors: Neighbors, weights: Array | None, moments: Array, beyond: Array, ks: Array
) -> Array:
    """The weighted sums of the first k neighbors' moments: (queries, ks, moments)."""
    distances, indices = map(np.ascontiguousarray, (neighbors.distances, neighbors.indices))
    sums, scratch = (
        np.zeros((len(indices), len(ks), moments.shape[1])),
        np.empty((2, moments.shape[1])),
    )
    table = _NO_TABLE if weights is None else weights
    if not tally.HANDOVER.ran(
        lambda: _add_moments(distances, indices, table, moments, beyond, ks, sums, scratch),
        lambda: numpy_tally.seconds(indices.shape, moments.shape[1]),
    ):
        weights = np.ones(indices.shape) if weights is None else weights
        with np.errstate(over="ignore", invalid="ignore"):  # a target's square may be infinite
            _add_moments_in_numpy(distances, moments.take(indices, 0), weights, beyond, ks, sums)
    return sums


class Averager:
    """Averages `targets`, (rows, outputs), over each query's neighbors."""

    def __init__(self, targets: Array, row_weights: Array | None = None) -> None:
        self.targets, self.row_weights = targets, row_weights

    @functools.cached_property
    def _centre(self) -> Array:
        """Squares are taken around it, so that a large offset does not swamp the spread."""
        return np.asarray(np.median(self.targets, axis=0))

    @functools.cached_property
    def _moments(self) -> Array:
        ones = np.ones((len(self.targets), 1))
        weights = ones if self.row_weights is None else self.row_weights[:, None]
        with np.errstate(over="ignore", invalid="ignore"):
            squares = np.square(self.targets - self._centre)
            return np.hstack([ones, weights, weights * self.targets, weights * squares])

    def moments(self) -> Array:
        """For each row: 1, its weight, and that times each target and each squared deviation."""
        return self._moments

    def average_at(self, ks: Array, rule: Rule, neighbors: Neighbors) -> Averages:
        """The means of the first k neighbors, for rising `ks`; NaN where none has any weight."""
        moments, count = self._moments, len(neighbors.indices)
        beyond, weights = _NO_TABLE, tally.weights_of(rule, neighbors) if count else None
        if neighbors.tied is not None:
            beyond = neighbors.tied.toarray() if neighbors.tied.nnz else np.zeros((count, 1))
        sums = _summed_moments(neighbors, weights, moments, beyond, ks)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            means, squares = np.split(sums[..., _SUMS:] / sums[..., [_WEIGHT]], 2, axis=-1)
            return Averages(means, np.sqrt((squares - np.square(means - self._centre)).clip(min=0)))

    def average(self, rule: Rule, neighbors: Neighbors) -> Averages:
        """The means of all of each query's neighbors: (queries, outputs)."""
        found = self.average_at(np.array(neighbors.indices.shape[1:]), rule, neighbors)
        return Averages(found.means[:, 0], found.spreads[:, 0])

    def decide(self, rule: Rule, neighbors: Neighbors) -> Estimates:
        """The estimates of the first output, with the rule's reject distance."""
        means, spreads = (field[:, 0] for field in self.average(rule, neighbors))
        reasons = np.where(np.isnan(means), tally.NO_VOTES, tally.ACCEPTED)
        if rule.reject_distance is not None:
            reasons[~(neighbors.distances[:, 0] < rule.reject_distance)] = tally.TOO_FAR
        if (is_corrected := neighbors.is_corrected) is not None:  # a mean would round
            means[is_corrected] = self.targets[neighbors.indices[is_corrected, 0], 0]
            spreads[is_corrected], reasons[is_corrected] = 0, tally.ACCEPTED
        is_rejected, nothing = reasons != tally.ACCEPTED, np.full(len(means), np.nan)
        return Estimates(
            np.where(is_rejected, nothing, means),
            is_rejected,
            np.array(tally.REASONS)[reasons],
            nothing,
            neighbors.distances,
            neighbors.indices,
            spreads,
        )


def rows_beyond(neighbors: Neighbors) -> Array:
    """The count and the weight of the rows beyond k that are tied with the last: (2, queries)."""
    if neighbors.tied is None:
        return np.zeros((2, len(neighbors.indices)))
    return np.asarray(neighbors.tied[:, [_COUNT, _WEIGHT]].toarray().T)
