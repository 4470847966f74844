"""How far an accuracy, or a difference of two, may be from its value on new rows.

Rows of one group tend to be right or wrong together, so they count as fewer independent rows.
"""

import math

import numpy as np
import pandas as pd
from scipy.special import betaincinv, ndtri, stdtrit

from tonari._utils.arrays import Array

CONFIDENCE = 0.95
# Until the outcomes show otherwise, rows of a group are taken to agree. This is the weight of that
# assumption, in groups.
PRIOR_GROUPS = 0.35
# Wilson's interval holds as seldom as 84% of the time when the count of errors is near 0, as with
# few groups. So there each end goes at least to the exact binomial limit with this one-sided risk.
EXACT_RISK = 0.035
# In cross-validation each row also votes on others, so their outcomes go together. For k-NN, that
# multiplies the variance by 1 to about this.
CROSS_VALIDATED_VARIANCE = 1.5


def group_indices(groups: Array) -> Array:
    """Number the groups from 0, in order of appearance."""
    return np.asarray(pd.factorize(groups, use_na_sentinel=False)[0])


def _correlation(outcomes: Array, groups: Array, sizes: Array) -> float:
    """Estimate the correlation of two boolean outcomes of one group, from 0 to 1.

    Of two estimates, it is the higher. That from the groups' totals rests on the largest groups,
    and that from the variance within groups on all rows alike. Constant outcomes give 1.
    """
    rows, mean = len(groups), outcomes.mean()
    if mean in (0, 1) or len(sizes) == 1:
        return 1.0
    totals, variance = np.bincount(groups, outcomes), mean * (1 - mean) * rows / (rows - 1)
    # Dividing by 1 - leverage undoes the pull of a large group on the mean.
    between = np.sum(np.square(totals - mean * sizes) / (1 - sizes / rows)) / variance
    within = np.sum(totals * (1 - totals / sizes)) / (rows - len(sizes)) / variance
    pairs = np.square(sizes, dtype=float).sum() - rows
    return float(np.clip(max((between - rows) / pairs, 1 - within), 0, 1))


def effective_rows(outcomes: Array, groups: Array | None) -> float:
    """Return the number of independent rows that would say as much about the mean of `outcomes`.

    `outcomes` are booleans, and `groups` come from `group_indices`.
    """
    rows = len(outcomes)
    if groups is None or (sizes := np.bincount(groups)).max() == 1:
        return rows
    # Only groups that hold the rarer outcome show whether it comes in clusters.
    informative = np.count_nonzero(np.bincount(groups, outcomes != (outcomes.mean() > 0.5)))
    trust = informative / (informative + PRIOR_GROUPS)
    correlation = trust * _correlation(outcomes, groups, sizes) + 1 - trust
    size_per_row = np.square(sizes, dtype=float).sum() / rows
    return float(rows / (1 + (size_per_row - 1) * correlation))


def exact_lower_limit(mean: float, rows: float, risk: float) -> float:
    """Return Clopper and Pearson's limit, which exceeds the true rate with probability `risk`."""
    return float(betaincinv(mean * rows, (1 - mean) * rows + 1, risk)) if mean > 0 else 0.0


def _wilson_lower_limit(mean: float, rows: float, z: float) -> float:
    radius = z * math.sqrt(mean * (1 - mean) / rows + z * z / (4 * rows * rows))
    return max(0.0, (mean + z * z / (2 * rows) - radius) / (1 + z * z / rows))


def _label_correlation(labels: Array, groups: Array, sizes: Array) -> float:
    """How far a group's rows share their label, and so can all be wrong at once."""
    indices = group_indices(labels)
    return _correlation(indices == np.bincount(indices).argmax(), groups, sizes)


def _unseen_failures(outcomes: Array, groups: Array, sizes: Array) -> float:
    """Return the fraction of the true `outcomes` that further wholly false groups could take away.

    Such groups may be rare, and the test rows may hold fewer than their part, or none.
    """
    intact = sizes[np.bincount(groups, outcomes) > 0].sum() / len(groups)
    equal_groups = len(groups) ** 2 / np.square(sizes, dtype=float).sum()
    return 1 - exact_lower_limit(intact, equal_groups, 1 - CONFIDENCE) / intact if intact else 0.0


def accuracy_interval(
    is_right: Array,
    groups: Array | None = None,
    labels: Array | None = None,
    *,
    is_cross_validated: bool = False,
) -> tuple[float, float]:
    """Return a 95% interval for the accuracy on new rows, which with `groups` are of new groups.

    It is Wilson's interval on the effective number of rows.

    Parameters
    ----------
    is_right : bool array of shape (rows,)
    groups, labels : arrays of shape (rows,), optional
        Each row's group and true label. Where the label goes with the group, the interval also
        allows for rare groups that are wholly wrong, of which the test rows may hold none.
    is_cross_validated : bool
        Whether the rows also trained each other's models.
    """
    level = (1 + CONFIDENCE) / 2
    rows, z, shared = float(len(is_right)), float(ndtri(level)), 0.0
    if groups is not None and (sizes := np.bincount(groups := group_indices(groups))).max() > 1:
        if len(sizes) == 1:
            return 0.0, 1.0
        rows, z = effective_rows(is_right, groups), float(stdtrit(len(sizes) - 1, level))
        shared = 0.0 if labels is None else _label_correlation(labels, groups, sizes)
    rows /= CROSS_VALIDATED_VARIANCE if is_cross_validated else 1

    def least(outcomes: Array) -> float:
        mean = float(outcomes.mean())
        wilson = _wilson_lower_limit(mean, rows, z)
        if groups is None:
            return wilson
        unseen = shared * _unseen_failures(outcomes, groups, sizes)
        return min(wilson, exact_lower_limit(mean, rows, EXACT_RISK), mean * (1 - unseen))

    return float(least(is_right)), float(1 - least(~is_right))


def difference_p_value(
    is_right: Array, is_other_right: Array, groups: Array | None = None
) -> float:
    """Return the probability that two equally good models would differ this much on the same rows.

    The test is exact and two-sided: each group's lead could as well have gone to the other model.
    Without groups, that is McNemar's test. It takes six groups to get below 0.05.
    """
    from scipy import signal, stats

    leads = is_right.astype(np.int64) - is_other_right
    if groups is not None:
        leads = np.bincount(group_indices(groups), leads).astype(np.int64)
    # The distribution of the total of the leads that go to one model, built a size at a time.
    distribution = np.ones(1)
    for size, count in zip(*np.unique(np.abs(leads[leads != 0]), return_counts=True), strict=True):
        step = np.zeros(size * count + 1)
        step[::size] = stats.binom.pmf(np.arange(count + 1), count, 0.5)
        distribution = signal.convolve(distribution, step)
    smaller_total = min(leads[leads > 0].sum(), -leads[leads < 0].sum())
    return float(np.clip(2 * distribution[: smaller_total + 1].sum(), 0, 1))
