"""`bayes_bounds`: a bracket on the least error that any classifier can have."""

import numbers
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from tonari._utils import checks
from tonari._utils.arrays import Array, Table
from tonari._utils.notices import Notice
from tonari.encoding.learned import ClassLoss, Loss, learn, why_too_small
from tonari.search.searcher import Searcher
from tonari.selection.cross_validation import group_numbers
from tonari.selection.split_plan import SplitPlan, split_plan
from tonari.statistics.bayes import doubts
from tonari.statistics.bayes.bracket import best_of
from tonari.statistics.bayes.bracket_spaces import Sample, cross_fitted, given, linear
from tonari.statistics.bayes.chain import Chain, measure
from tonari.statistics.duplicate_rate import DuplicateRate, duplicates_across
from tonari.voting import labels
from tonari.voting.tally import Voters

SPACES = ("auto", "given", "linear", "all")
MIN_AUTO_COLUMNS = 3  # with fewer, a learned space has little to leave out
MAX_AUTO_VALUES = 1 << 22  # with more, learning takes too long to be done unasked


@dataclass(frozen=True, eq=False)
class BayesBounds:
    """Where the lowest error of any classifier on these columns lies.

    Attributes
    ----------
    lower : float
        An estimate, which needs enough rows. If they are too few, it is too high.
    upper : float
        A bound: a classifier was measured to do this well.
    warnings : list of str
        Reasons to doubt the bracket, in plain words.
    ks, errors, reject_rate : arrays of shape (values of k,)
        The textbook chain, in the given space: for each k, the leave-one-out error and reject rate
        when tied votes are rejected.
    class_count : int
    distance_ratio : float
        The median distance to the nearest row, over that between random rows, in the given space.
    space : {"given", "standardised", "whitened", "discriminant", "learned"}
        The space with the least error.
    """

    lower: float
    upper: float
    warnings: list[Notice]
    ks: Array
    errors: Array
    reject_rate: Array
    class_count: int
    distance_ratio: float
    space: str = "given"


def bounds_from(
    chains: Sequence[Chain],
    sample: Sample,
    confidence: float,
    spaces: int,
    other_doubts: list[Notice],
) -> BayesBounds:
    """Bracket the Bayes error from the `chains` of up to `spaces` spaces. The first is shown."""
    found, first = best_of(chains, sample, confidence, spaces), chains[0]
    return BayesBounds(
        lower=min(found.lower, found.upper),
        upper=found.upper,
        warnings=[*doubts.of_lower_end(found, chains, sample), *other_doubts],
        ks=first.ks,
        errors=np.array([error.mean for error in first.errors]),
        reject_rate=first.reject_rate,
        class_count=sample.voters.class_count,
        distance_ratio=float(first.distance_ratios[0]),
        space=found.for_upper.space,
    )


def _checked_sample(searcher: Searcher, y: Any, groups: Any) -> tuple[Voters, Array | None]:
    if searcher.metric.is_precomputed and not isinstance(searcher.rows, np.ndarray):
        raise ValueError("X is a sparse graph, which lacks the far distances; pass all of them.")
    rows = searcher.count(None)
    classes, class_indices = labels.encode(labels.as_one_output(y, rows))
    if len(classes) < 2:
        raise ValueError(f"y has one class, {classes.tolist()[0]!r}; bounds need two or more.")
    if groups is not None and not (groups := group_numbers(groups, rows)).any():
        raise ValueError("groups has one group, but it takes at least 2 to hold one out.")
    return Voters(class_indices, len(classes)), groups


def _has_columns(searcher: Searcher) -> bool:
    """Whether the rows are finite values, which can be put in other spaces."""
    table = searcher.rows
    values = table.data if scipy.sparse.issparse(table) else table
    return not searcher.metric.is_precomputed and bool(np.isfinite(values).all())


def _duplicates(searcher: Searcher, groups: Array | None, chain: Chain) -> DuplicateRate:
    found = DuplicateRate(chain.duplicated, by_chance=0.0)
    if not (found.are_suspect and _has_columns(searcher)):
        return found
    sides = np.arange(searcher.count(None)) if groups is None else groups
    return found._replace(by_chance=duplicates_across([searcher.rows], sides).by_chance)


def _learned_folds(
    table: Table, loss: Loss, plan: SplitPlan, n_jobs: int | None
) -> Iterator[tuple[Array, Table]]:
    columns = np.arange(table.shape[1])
    learned = learn(table, loss, plan, owners=columns, is_numeric=columns >= 0, n_jobs=n_jobs)
    return ((fold.test, fold.map.transform(table, n_jobs)) for fold in learned.folds)


def bayes_bounds(
    X: Any,
    y: Any,
    metric: str | Callable[..., float] = "minkowski",
    *,
    confidence: float = 0.95,
    groups: Any = None,
    spaces: str = "auto",
    p: float = 2,
    metric_params: dict[str, Any] | None = None,
    algorithm: str = "auto",
    n_jobs: int | None = None,
    device: str = "cpu",
) -> BayesBounds:
    """Bracket the lowest error that any classifier could reach on these columns.

    The upper end is a bound. The lower end is an estimate that needs enough rows, so read the
    result's `warnings`.

    Parameters
    ----------
    X : array or sparse matrix of shape (rows, columns)
    y : array of shape (rows,)
    metric : str or callable
        The distance of the given space. The other spaces are Euclidean.
    confidence : float
        The chance that sampling noise moves neither end past its true value.
    groups : array of shape (rows,), optional
        Rows of one group are not each other's neighbors, and count as fewer independent rows.
    spaces : {"auto", "given", "linear", "all"}
        Where errors are measured. "linear" adds the standardised, whitened and discriminant spaces
        to the given one, and "all" a learned one too, which takes seconds or more. "auto" learns
        only if the others leave the lower end in doubt, and X has 3 columns or more, and at most
        4 million values.
    p, metric_params, algorithm, n_jobs, device
        As for `tonari.Index`.

    Returns
    -------
    BayesBounds
        With `lower`, `upper`, `warnings`, and the chain of errors for each k.

    Examples
    --------
    >>> import tonari
    >>> problem = tonari.datasets.two_gaussians()
    >>> bounds = tonari.bayes_bounds(*problem.sample(2000, random_state=0))
    >>> bounds.lower < problem.bayes_error() < bounds.upper, bounds.warnings
    (True, [])
    """
    if not (isinstance(confidence, numbers.Real) and 0 < float(confidence) < 1):
        raise ValueError(f"confidence is {confidence!r}; use a share between 0 and 1, like 0.95.")
    checks.check_choice("spaces", spaces, SPACES)
    options: dict[str, Any] = {"algorithm": algorithm, "n_jobs": n_jobs, "device": device}
    checks.check_true_distance(metric, "Bounding the Bayes error")
    searcher = Searcher(X, metric, p, metric_params, **options)
    voters, groups = _checked_sample(searcher, y, groups)
    sample, table = Sample.of(voters, groups, searcher.count(None)), searcher.rows
    chains = [measure(given(searcher, sample))]
    of_duplicates = doubts.of_duplicates(_duplicates(searcher, groups, chains[0]))
    if spaces == "given" or not _has_columns(searcher):
        return bounds_from(chains, sample, confidence, 1, of_duplicates)

    chains += map(measure, linear(table, sample, n_jobs))
    is_worth_learning = table.shape[1] >= MIN_AUTO_COLUMNS and table.size <= MAX_AUTO_VALUES
    may_learn = spaces == "all" or (spaces == "auto" and is_worth_learning)
    loss, plan = ClassLoss(*voters[:2]), split_plan(voters.class_indices, groups)
    may_learn = may_learn and not why_too_small(loss, plan)
    count = len(chains) + may_learn
    if may_learn and (
        spaces == "all" or bounds_from(chains, sample, confidence, count, []).warnings
    ):
        folds = _learned_folds(table, loss, plan, n_jobs)
        chains.append(measure(cross_fitted(folds, sample, n_jobs)))
    return bounds_from(chains, sample, confidence, count, of_duplicates)
