"""Updates every row's owner, skipping what the triangle inequality rules out.

FCNN does this in each of dozens of rounds, and one search of all rows costs about the same however
few prototypes are new. So rows are grouped once, around a sample of landmarks, and each round
searches for the landmarks alone. A new prototype can take a row only if

    d(landmark, prototype) <= d(landmark, row) + d(row, owner),

which usually leaves the first few on the landmark's list. The one distance decides among those.
"""

from typing import NamedTuple

import numpy as np

from tonari._numba.jit import inline, int64, kernel
from tonari._utils.arrays import Array, sample_of
from tonari._utils.workers import Workers, spans, thread_count
from tonari.reduction.prototypes import Prototypes
from tonari.reduction.subsets import TrainingRows
from tonari.search.algorithms.ball_tree import BallTree
from tonari.search.collector import Collector, offer
from tonari.search.metrics.verifier import Verifier, bind, distance
from tonari.search.trees.ball_build import Ruler, length_of, ruler_for

MIN_ROWS = 8192  # fewer do not repay the time to compile and to group
ROWS_PER_LANDMARK = 64
MAX_CANDIDATES = 32
TASK_VALUES = 1 << 22


class Groups(NamedTuple):
    """Each row's nearest landmark."""

    landmarks: Array  # (rows,) the position of each row's nearest landmark among all landmarks
    distances: Array  # (rows,) to that landmark


class Candidates(NamedTuple):
    """The new prototypes that are nearest to each landmark."""

    distances: Array  # (landmarks, k), nearest first
    rows: Array  # (landmarks, k)
    is_complete: bool  # every list holds every new prototype


@inline
def _reach(ruler: Ruler, to_landmark: float, to_owner: float) -> float:
    """No prototype farther than this length from the landmark can take the row."""
    return (length_of(ruler, to_landmark) + length_of(ruler, to_owner)) * ruler.slack + ruler.pad


@kernel
def _try_candidates(
    values: Array,
    verifier: Verifier,
    ruler: Ruler,
    groups: Groups,
    candidates: Candidates,
    nearest: Collector,
    rows: Array,
    query: Array,
    unsettled: Array,
) -> int:
    """Update `rows`. List those that reach past the end of their list, and return how many."""
    count, k = 0, candidates.rows.shape[1]
    for row in rows:
        landmark, best = groups.landmarks[row], nearest.distances[row, 0]
        reach = _reach(ruler, groups.distances[row], best)
        if length_of(ruler, candidates.distances[landmark, 0]) > reach:
            continue
        for j in range(values.shape[1]):
            query[0, j] = values[row, j]
        for at in range(k):
            if length_of(ruler, candidates.distances[landmark, at]) > reach:
                break
            found = distance(verifier, query, int64(0), candidates.rows[landmark, at])
            if not found > best:
                offer(nearest, row, found, candidates.rows[landmark, at])
                best = nearest.distances[row, 0]
                reach = _reach(ruler, groups.distances[row], best)
            if not (
                candidates.is_complete
                or length_of(ruler, candidates.distances[landmark, k - 1]) > reach
            ):
                unsettled[count] = row
                count += 1
                break
    return count


class Landmarks:
    """Does the work of `Prototypes.update_all`, with a search for the landmarks alone."""

    def __init__(self, prototypes: Prototypes) -> None:
        self._prototypes, training = prototypes, prototypes.training
        values, metric = training.values, training.metric
        assert metric.function is not None
        self._measure = values, bind(metric.function, metric.parameters, values), ruler_for(metric)
        self._task_rows = max(1, int(TASK_VALUES / (values.shape[1] + 32) / metric.cost))

        sample = training.among(sample_of(training.count, -(-training.count // ROWS_PER_LANDMARK)))
        distances, found = sample.nearest(prototypes.all_rows, 1)
        self._rows, positions = sample.members, np.empty(training.count, np.int32)
        positions[self._rows] = np.arange(len(self._rows))
        self._groups = Groups(positions[found[:, 0]], distances.ravel())

    @staticmethod
    def serves(training: TrainingRows) -> bool:
        """Whether the rows are many and dense, and the metric obeys the triangle inequality."""
        has_triangle = BallTree.serves(training.metric)
        return has_triangle and not training.is_sparse and training.count >= MIN_ROWS

    def update_all(self, new: Array) -> None:
        """Make the nearest of the prototypes `new` each row's owner, if it is nearer."""
        prototypes = self._prototypes
        subset, k = prototypes.training.among(new), min(MAX_CANDIDATES, len(new))
        rows = self._settle(Candidates(*subset.nearest(self._rows, k), k == len(new)))
        if len(rows):
            distances, found = subset.nearest(rows, 1)
            prototypes.offer(rows, distances[:, 0], found[:, 0])

    def _settle(self, candidates: Candidates) -> Array:
        """Update the rows whose lists are long enough, and return the others."""
        training, nearest = self._prototypes.training, self._prototypes.nearest
        rows = self._prototypes.all_rows

        def settle(span: slice) -> Array:
            some, query = rows[span], np.empty((1, training.values.shape[1]))
            left = np.empty_like(some)
            count = _try_candidates(
                *self._measure, self._groups, candidates, nearest, some, query, left
            )
            return left[:count]

        tasks = spans(len(rows), self._task_rows)
        workers = Workers(thread_count(training.searcher.n_jobs))
        return np.concatenate(workers.run(settle, tasks, is_brief=len(tasks) == 1))
