"""The nearest-neighbor errors of held-out rows in one space, and how near those neighbors are."""

from typing import NamedTuple

import numpy as np

from tonari._utils.arrays import Array
from tonari.selection import shared_search
from tonari.statistics.bayes.bracket_spaces import BracketSpace, Sample
from tonari.statistics.intervals import effective_rows
from tonari.voting import tally
from tonari.voting.neighbors import Neighbors
from tonari.voting.reference_set import ReferenceSet
from tonari.voting.rule import Rule
from tonari.voting.tally import REJECTED

MAX_K = 30
DEPTH = 16  # independent neighbors of a row, from which its error with fewer rows follows
MAX_DEPTH = 256
MAX_NEIGHBORS = 1 << 22  # of all the rows that one view tests
FEWER = 0.25  # the error with this fraction of the rows shows whether it is still falling
# One odd label spoils its own vote and its neighbors', which about doubles the variance.
MIN_ROWS_PER_INDEPENDENT_ROW = 2
PAIRED_ROWS = 200  # enough for the median distance between random rows
SQUARED_METRICS = ("sqeuclidean", "cosine", "correlation")


class Rate(NamedTuple):
    """A fraction of the tested rows, and the number of independent rows that it is worth."""

    mean: float
    rows: float


class Chain(NamedTuple):
    """What one space shows. Lists and arrays have an entry for each of `ks`."""

    space: str
    ks: Array
    errors: list[Rate]  # tied votes are rejected, and a reject is no error
    reject_rate: Array
    forced_errors: list[Rate]  # tied votes go to the nearest row
    distance_ratios: Array  # the median distance to the k-th row, over that between random rows
    dimension: float  # the number of directions in which a row's neighbors spread
    fall: float  # of the 1-NN error, from `FEWER` of the rows to all
    fall_deviation: float
    duplicated: float  # the fraction of rows at distance 0 from another


def class_sizes(sample: Sample) -> Array:
    """The number of independent examples of each class: its rows, or the groups that hold it."""
    classes, count = sample.voters.class_indices.astype(np.int64), sample.voters.class_count
    if sample.groups is not None:
        classes = np.unique(sample.groups * count + classes) % count
    return np.bincount(classes, minlength=count)


def _largest_k(sizes: Array) -> int:
    """Even, and slow to grow, so that the k-th row keeps getting nearer and no class is swamped."""
    k = min(sizes.sum() ** 0.25, sizes.min() ** 0.5, MAX_K)
    return max(2, 2 * round(float(k) / 2))


def _group_size(groups: Array | None) -> float:
    """The size of a random row's group."""
    return 1.0 if groups is None else float(np.bincount(groups)[groups].mean())


def _shuffled_ties(distances: Array, indices: Array, rng: np.random.Generator) -> Array:
    """Put equally near rows in random order. Otherwise all duplicates share one nearest row."""
    tied = np.flatnonzero((distances[:, 1:] == distances[:, :-1]).any(axis=1))
    order = np.lexsort((rng.random((len(tied), distances.shape[1])), distances[tied]))
    indices[tied] = np.take_along_axis(indices[tied], order, axis=1)
    return indices


def _typical_distance(reference: ReferenceSet) -> float:
    """The median distance between the first rows, which are in random order."""
    rows = np.arange(min(reference.size, PAIRED_ROWS))
    searcher = reference.searcher.over(reference.seen_from(rows, rows))
    return float(_median(searcher.nearest(None, len(rows) - 1).distances.ravel()))


def _median(values: Array) -> Array:
    """Along the first axis. Undefined values count as the largest."""
    middle = len(values) // 2
    return np.asarray(np.partition(values, middle, axis=0)[middle])


def _search(space: BracketSpace, depth: int) -> Neighbors:
    """Find each tested row's neighbors. Distances are in units of that between random rows."""
    parts, rng = [], np.random.default_rng(0)
    for reference, all_splits in space.views:
        most = MAX_NEIGHBORS // depth // len(all_splits)
        splits = [split._replace(test=split.test[:most]) for split in all_splits]
        unit, k = _typical_distance(reference), min(depth, *(s.largest_k for s in splits))
        power = 0.5 if reference.searcher.metric.name in SQUARED_METRICS else 1
        for found in shared_search.by_split(reference, splits, k):
            with np.errstate(all="ignore"):
                scaled = np.where(found.distances == 0, 0, found.distances / unit) ** power
            indices = _shuffled_ties(found.distances, found.indices, rng)
            parts.append((found.queries, scaled, indices))
    queries, *tables = zip(*parts, strict=True)
    k = min(part.shape[1] for part in tables[0])
    distances, indices = (np.vstack([part[:, :k] for part in table]) for table in tables)
    return Neighbors(np.concatenate(queries), distances, indices)


def _independent_ranks(neighbors: Neighbors, groups: Array | None) -> Array:
    """Number each row's neighbors from 1, with 0 for any but the nearest of its group."""
    is_first = np.ones(neighbors.indices.shape, bool)
    if groups is not None:
        order = np.argsort(groups[neighbors.indices], axis=1, kind="stable")
        in_order = np.take_along_axis(groups[neighbors.indices], order, axis=1)
        np.put_along_axis(is_first, order, np.diff(in_order, axis=1, prepend=-1) != 0, axis=1)
    ranks = is_first.cumsum(axis=1, dtype=np.int16)
    return np.asarray(ranks * (is_first & (ranks <= DEPTH)))


def _dimension(distances: Array, ranks: Array) -> float:
    """In d dimensions, d × log(last distance / first) is the largest of some unit exponentials."""
    others = ranks.max(axis=1) - 1.0
    if not (has_others := others > 0).any():
        return 0.0
    first, last = distances[:, 0], distances[np.arange(len(ranks)), ranks.argmax(axis=1)]
    with np.errstate(all="ignore"):
        median_of_largest = -np.log1p(-(0.5 ** (1 / others)))
        each = np.where(first == 0, 0, median_of_largest / np.log(last / first))
    return float(_median(each[has_others]))


def _fall(differs: Array, ranks: Array, groups: Array) -> tuple[float, float]:
    """Return how much higher the 1-NN error is with `FEWER` of the rows, and its standard error.

    It takes no new search: with each row kept at random, the nearest is the j-th with a chance that
    falls geometrically.
    """
    weights = np.append(0, (1 - FEWER) ** np.arange(DEPTH)).astype(np.float32)[ranks]
    falls = (weights * differs).sum(axis=1) / weights.sum(axis=1) - differs[:, 0]
    totals = np.bincount(groups, falls - falls.mean())
    return float(falls.mean()), float(np.sqrt(np.square(totals).sum()) / len(falls))


def measure(space: BracketSpace) -> Chain:
    """Search the space once, and measure all that the bracket needs."""
    voters, groups = space.sample.voters, space.sample.groups
    largest_k = _largest_k(class_sizes(space.sample))
    neighbors = _search(space, max(largest_k, min(round(DEPTH * _group_size(groups)), MAX_DEPTH)))
    ks = np.arange(1, min(largest_k, neighbors.indices.shape[1]) + 1)
    truth = voters.class_indices[neighbors.queries, None]
    tested_groups = None
    if groups is not None:
        tested_groups = np.unique(groups[neighbors.queries], return_inverse=True)[1]
    # A row that is the nearest to many, as among duplicates, makes them all right or wrong at once.
    sharing = max(MIN_ROWS_PER_INDEPENDENT_ROW, _group_size(neighbors.indices[:, 0]))

    def rates(outcomes: Array) -> list[Rate]:
        def rows(column: Array) -> float:
            by_group = effective_rows(column, tested_groups) / MIN_ROWS_PER_INDEPENDENT_ROW
            return min(by_group, len(column) / sharing)

        return [Rate(float(column.mean()), rows(column)) for column in outcomes.T]

    choices, forced = (
        tally.vote_at(ks, Rule(ties=ties), voters, neighbors.first(len(ks))).choices()
        for ties in ("reject", "nearest")
    )
    ranks = _independent_ranks(neighbors, groups)
    differs = voters.class_indices[neighbors.indices] != truth
    return Chain(
        space.name,
        ks,
        rates((choices != truth) & (choices != REJECTED)),
        (choices == REJECTED).mean(axis=0),
        rates(forced != truth),
        np.fmin(_median(neighbors.distances[:, : len(ks)]), 1.0),
        _dimension(neighbors.distances, ranks),
        *_fall(differs, ranks, neighbors.queries if tested_groups is None else tested_groups),
        float(np.mean(neighbors.distances[:, 0] == 0)),
    )
