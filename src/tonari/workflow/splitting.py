"""Which rows are held out: for the final test, and for tuning. A group stays on one side."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold

from tonari._utils.arrays import Array
from tonari.selection.splits import Split, held_out, leave_one_out

GROUP_FOLDS = 10
# Large data is tuned on a sample of queries, but against all rows: the best k grows with them.
MIN_QUERIES, MAX_QUERIES = 2000, 20_000
QUERY_WORK = 5e11  # queries × rows × columns


def _units_by_class(classes: Array, groups: Array | None, seed: int) -> tuple[Array, ...]:
    """Find the units that stay together, which are groups or else rows.

    Return each row's unit, each unit's commonest class, and the units in random order.
    """
    units, strata = np.arange(len(classes)), classes
    if groups is not None:
        units = pd.factorize(groups)[0]
        commonest = pd.DataFrame({"unit": units, "class": classes}).value_counts().reset_index()
        ranked = commonest.sort_values(["unit", "count", "class"], ascending=[True, False, True])
        strata = ranked.drop_duplicates("unit")["class"].to_numpy()
    return units, strata, np.random.default_rng(seed).permutation(len(strata))


def folds(classes: Array, groups: Array | None, count: int, seed: int) -> Array:
    """Return each row's fold for `--cv`. Each class is dealt evenly, in whole groups."""
    units, strata, shuffled = _units_by_class(classes, groups, seed)
    what = "rows" if groups is None else "groups"
    if count > len(strata):
        raise ValueError(f"--cv is {count:,}, but there are only {len(strata):,} {what} to test.")
    if groups is not None and len(strata) - math.ceil(len(strata) / count) < 2:
        raise ValueError(
            f"--cv {count} would leave one of the {len(strata)} groups to train on, but tuning "
            "takes at least 2. Use more folds, or finer groups."
        )
    order = shuffled[np.argsort(strata[shuffled], kind="stable")]
    return np.asarray((np.argsort(order) % count)[units])


def hold_out(classes: Array, groups: Array | None, share: float, seed: int) -> Array:
    """Whether each row is a test row. A class's last row, or its last group, stays in training."""
    units, strata, shuffled = _units_by_class(classes, groups, seed)
    if groups is not None and len(strata) < 3:
        raise ValueError(
            f"--group has {len(strata)} groups, but holding one out and tuning on the rest "
            "takes at least 3. Use finer groups, or pass --test."
        )
    order = shuffled[np.argsort(strata[shuffled], kind="stable")]
    sizes, strata = np.bincount(units)[order], strata[order]
    totals = np.bincount(strata, sizes)
    reached, total = sizes.cumsum() - (totals.cumsum() - totals)[strata], totals[strata]
    is_test = np.empty(len(order), bool)
    is_test[order] = (reached - sizes / 2 <= share * total) & (reached < total)
    if not is_test.any():
        if groups is None:
            raise ValueError(
                f"{len(classes)} rows are too few to hold any out. Add rows, or pass --test."
            )
        is_test[shuffled[0]] = True
    return np.asarray(is_test[units])


def fold_count(groups: Array | None) -> int | None:
    """How many folds tuning makes of the groups, or None to leave one row out."""
    if groups is None:
        return None
    if (count := len(pd.unique(groups))) < 2:
        raise ValueError("The training rows are all in one --group, but tuning takes at least 2.")
    return min(count, GROUP_FOLDS)


def query_count(rows: int, values: int) -> int:
    return min(rows, int(np.clip(QUERY_WORK / values, MIN_QUERIES, MAX_QUERIES)))


def sample_for_tuning(rows: int, values: int, seed: int) -> Array:
    """Whether each row serves as a query in tuning. `values` counts the features of all rows."""
    count = query_count(rows, max(1, values))
    return np.asarray(np.random.default_rng(seed).permutation(rows) < count)


def among(splits: Iterable[Split], is_asked: Array) -> list[Split]:
    """The splits that test any of the asked rows, cut down to test only these."""
    tests = ((split, split.test[is_asked[split.test]]) for split in splits)
    return [split._replace(test=test) for split, test in tests if len(test)]


def tuning_splits(rows: int, groups: Array | None) -> list[Split]:
    """Splits that leave out one row, or a fold of groups. They test each row once."""
    if (count := fold_count(groups)) is None:
        return [leave_one_out(rows)]
    return [held_out(rows, *pair) for pair in GroupKFold(count).split(groups, groups=groups)]
