"""A bracket on the Bayes error, from leave-one-out errors.

No rule beats the Bayes error, so every measured error is an upper bound. The lower bounds are
limits for unlimited rows: they hold only as far as a row's neighbours share its class odds.
"""

import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betaincinv

from tonari._utils.arrays import Array
from tonari.search.searcher import Searcher
from tonari.selection import shared_search
from tonari.selection.cross_validation import make_splits
from tonari.selection.outcomes import right_and_rejected
from tonari.selection.splits import Split
from tonari.voting import labels
from tonari.voting.neighbors import Neighbors
from tonari.voting.reference_set import ReferenceSet
from tonari.voting.rule import Rule
from tonari.voting.tally import Voters

# Past this share of the distance between random rows, a neighbour no longer counts as near.
NEAR_RATIO = 0.35
LARGEST_K = 30
# One odd label spoils its own vote and its neighbours', which about doubles the variance.
ROWS_PER_INDEPENDENT_ROW = 2
# Enough for the median distance to neighbours, and between all pairs.
MEASURED_ROWS, PAIRED_ROWS = 10_000, 200
SQUARED_METRICS = ("sqeuclidean", "cosine", "correlation")
SMALL_CLASS = 5
NOTABLE_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class BayesBounds:
    """Where the lowest error of any classifier on these columns lies.

    Attributes
    ----------
    lower, upper : float
        The bracket, confidence intervals included.
    warnings : list of str
        Reasons to doubt it, in plain words.
    ks, errors, reject_rate : arrays
        The chain: for each k, the leave-one-out error and reject rate when tied votes are rejected.
    class_count : int
    distance_ratio : float
        The median distance to the nearest row, over the median distance between random rows.
    """

    lower: float
    upper: float
    warnings: list[str]
    ks: Array
    errors: Array
    reject_rate: Array
    class_count: int
    distance_ratio: float


def cover_hart(nearest_error: float, class_count: int) -> float:
    """The lowest Bayes error that allows this 1-NN error, with unlimited rows."""
    worst = (class_count - 1) / class_count
    return float(worst * (1 - np.sqrt(max(0.0, 1 - nearest_error / worst))))


def _at_least(shares: Array, rows: int, risk: float) -> Array:
    """Clopper and Pearson's lower limits, which all hold together but for a chance of `risk`."""
    trials = rows / ROWS_PER_INDEPENDENT_ROW
    limits = betaincinv(shares * trials, (1 - shares) * trials + 1, risk / len(shares))
    return np.where(shares > 0, limits, 0.0)


def _largest_k(class_sizes: Array) -> int:
    """Even, and slow to grow, so that the k-th row keeps getting nearer and no class is swamped."""
    k = min(class_sizes.sum() ** 0.25, class_sizes.min() ** 0.5, LARGEST_K)
    return max(2, 2 * round(float(k) / 2))


def _leave_one_out(reference: ReferenceSet, splits: list[Split], ks: Array) -> tuple[Array, Array]:
    """Shares of rows, (3, ks): wrong and rejected if ties are, and wrong if ties go to the nearest
    row. Also the distances from the first rows to their neighbours, (rows, ks)."""
    tested = sum(len(split.test) for split in splits)
    counts, distances = [], np.empty((min(tested, MEASURED_ROWS), len(ks)))
    truth = reference.voters.class_indices

    def count(_split: int, neighbors: Neighbors) -> None:
        poll = reference.voters, neighbors, truth
        right, rejected = right_and_rejected(ks, Rule(ties="reject"), *poll)
        forced_right = right_and_rejected(ks, Rule(ties="nearest"), *poll)[0]
        rows = len(neighbors.queries)
        counts.append(np.array([rows - right - rejected, rejected, rows - forced_right]))
        is_measured = neighbors.queries < len(distances)
        distances[neighbors.queries[is_measured]] = neighbors.distances[is_measured]

    shared_search.each_block(reference, splits, len(ks), count)
    return np.sum(counts, axis=0) / tested, distances


def _typical_distance(reference: ReferenceSet) -> float:
    """The median distance between the first rows, which are in random order."""
    rows = np.arange(min(reference.size, PAIRED_ROWS))
    searcher = reference.searcher.over(reference.seen_from(rows, rows))
    return float(_median(searcher.nearest(None, len(rows) - 1).distances.ravel()))


def _median(distances: Array) -> Array:
    """Along the first axis. Undefined distances count as the farthest."""
    middle = len(distances) // 2
    return np.asarray(np.partition(distances, middle, axis=0)[middle])


def _distance_ratios(reference: ReferenceSet, distances: Array) -> Array:
    """For each k, how far the k-th row is, from 0 to 1: no nearer than a random row."""
    typical = _typical_distance(reference)
    with np.errstate(all="ignore"):
        medians = _median(distances)
        ratios = np.where(medians == 0, 0.0, np.fmin(medians / typical, 1.0))
    return np.sqrt(ratios) if reference.searcher.metric.name in SQUARED_METRICS else ratios


def _warnings(ratio: float, copied: float, class_sizes: Array, do_ends_cross: bool) -> list[str]:
    found = []
    if ratio > NEAR_RATIO:
        found.append(
            "The lower bound may be too high. It assumes that each row has a very near neighbour, "
            f"but here the nearest row is typically {ratio:.0%} as far away as a random row, and "
            f"the bound starts to fail at about {NEAR_RATIO:.0%}. This is usual with many "
            "columns. Another kind of model may do better than it suggests."
        )
    elif do_ends_cross:
        found.append(
            "The lower bound came out above the upper one, so its assumptions fail on these rows. "
            "Trust only the upper bound."
        )
    if copied > NOTABLE_SHARE:
        found.append(
            f"{copied:.0%} of the rows are at distance 0 from another. If these are copies, and "
            "not separate observations, both bounds are too low: drop the copies first."
        )
    rare = class_sizes[class_sizes < SMALL_CLASS].sum() / class_sizes.sum()
    if rare > NOTABLE_SHARE:
        found.append(
            f"The lower bound may be too high: {rare:.0%} of the rows are in classes of fewer "
            f"than {SMALL_CLASS} rows, which have too few neighbours of their own kind."
        )
    return found


def bayes_bounds(
    X: Any,
    y: Any,
    metric: str | Callable[..., float] = "minkowski",
    *,
    confidence: float = 0.95,
    groups: Any = None,
    p: float = 2,
    metric_params: dict[str, Any] | None = None,
    algorithm: str = "auto",
    n_jobs: int | None = None,
    device: str = "cpu",
) -> BayesBounds:
    """Bracket the lowest error that any classifier could reach on these columns.

    Read the result's `warnings`: the lower end is often too high when there are many columns.

    Parameters
    ----------
    X, y : rows and their labels
    confidence : float
        The chance that sampling noise moves neither end past its true value.
    groups : array of shape (rows,), optional
        Rows of one group are not each other's neighbours.
    metric, p, metric_params, algorithm, n_jobs, device
        As for `tonari.Index`.
    """
    if not (isinstance(confidence, numbers.Real) and 0 < float(confidence) < 1):
        raise ValueError(f"confidence is {confidence!r}; use a share between 0 and 1, like 0.95.")
    options: dict[str, Any] = {"algorithm": algorithm, "n_jobs": n_jobs, "device": device}
    searcher = Searcher(X, metric, p, metric_params, **options)
    return bracket(*shuffled(searcher, y, groups), confidence)


def bracket(
    reference: ReferenceSet, splits: list[Split], confidence: float, most_tested: int | None = None
) -> BayesBounds:
    """For `shuffled` rows. All serve as neighbours, but only the first `most_tested` are tested."""
    tested = min(reference.size, most_tested or reference.size)
    splits = [split._replace(test=split.test[split.test < tested]) for split in splits]
    sizes = np.bincount(reference.voters.class_indices)
    ks = np.arange(1, min(_largest_k(sizes) + 1, *(split.largest_k for split in splits)) + 1)
    (errors, rejected, forced_errors), distances = _leave_one_out(reference, splits, ks)
    ratios, risk = _distance_ratios(reference, distances), (1 - confidence) / 2

    accuracies = np.append(1 - forced_errors, sizes.max() / reference.size)  # the last needs no X
    upper = min(1 - _at_least(accuracies, tested, risk).max(), 1 - 1 / len(sizes))
    is_lower = (len(sizes) == 2) & (ks % 2 == 0) & ((ratios <= NEAR_RATIO) | (ks == 2))
    nearest_error, *even_errors = _at_least(errors[is_lower | (ks == 1)], tested, risk)
    lower = max([cover_hart(nearest_error, len(sizes)), *even_errors])
    copied = float(np.mean(distances[:, 0] == 0))
    return BayesBounds(
        lower=float(min(lower, upper)),
        upper=float(upper),
        warnings=_warnings(ratios[0], copied, sizes, lower > upper),
        ks=ks,
        errors=errors,
        reject_rate=rejected,
        class_count=len(sizes),
        distance_ratio=float(ratios[0]),
    )


def shuffled(
    searcher: Searcher,
    y: Any,
    groups: Any,
    cv: int | None = None,
) -> tuple[ReferenceSet, list[Split]]:
    """Equal distances go to the earlier row, which in a file sorted by class would favour one."""
    if searcher.metric.is_precomputed and not isinstance(searcher.rows, np.ndarray):
        raise ValueError("X is a sparse graph, which lacks the far distances; pass all of them.")
    classes, by_row = labels.encode(labels.as_one_output(y, searcher.count(None)))
    if len(classes) < 2:
        raise ValueError(f"y has one class, {classes.tolist()[0]!r}; bounds need two or more.")
    given = ReferenceSet(searcher, Voters(by_row, len(classes)))
    order = np.random.default_rng(0).permutation(given.size)
    places = np.argsort(order)
    splits = [
        split._replace(repeats=split.repeats[order], test=np.sort(places[split.test]))
        for split in make_splits(cv, given, None, None, groups)
    ]
    searcher = searcher.over(given.seen_from(order, order))
    return ReferenceSet(searcher, Voters(by_row[order], len(classes))), splits
