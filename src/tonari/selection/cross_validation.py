"""Turns users' `cv` and `groups` into splits, and checks their values of k."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn import model_selection

from tonari._utils import checks
from tonari._utils.arrays import Array
from tonari._utils.torch_input import on_host
from tonari.search import validation
from tonari.selection.splits import Split, held_out, leave_one_out
from tonari.voting.reference_set import ReferenceSet

MAX_GROUP_FOLDS = 100
READABLE_K = 15  # of settings that are level in every way, the one with k nearest to this wins
DEFAULT_KS = (*range(1, 16), 17, 19, 21, 25, 31, 37, 43, 51, 61, 71, 85, 101)


def default_ks(class_count: int) -> Array:
    """The k that tuning tries. Between two classes, an even k only adds tied votes."""
    return np.array([k for k in DEFAULT_KS if class_count != 2 or k % 2])


def rising_counts(name: str, values: Any) -> Array:
    """One whole number or several, sorted and distinct."""
    listed = list(values) if np.iterable(values) and not isinstance(values, str) else [values]
    if not listed:
        raise ValueError(f"{name} is empty; give at least one value, such as range(1, 31).")
    counts = {min(checks.check_count(f"A value of {name}", v), validation.MAX_ROWS) for v in listed}
    return np.array(sorted(counts), np.int64)


def group_numbers(groups: Any, rows: int) -> Array:
    import pandas as pd

    if np.shape(groups) != (rows,):
        raise ValueError(
            f"groups has shape {np.shape(groups)}, but X has {rows} rows; give one group a row."
        )
    numbers = pd.factorize(pd.Series(on_host(groups)), sort=True)[0]
    if numbers.min() < 0:
        row = numbers.argmin()
        raise ValueError(f"groups has no value at row {row}; give that row a group, or drop it.")
    return np.asarray(numbers)


def _folds(
    count: int, reference: ReferenceSet, groups: Array | None
) -> Iterable[tuple[Array, Array]]:
    classes = reference.voters.class_indices
    available, what = (reference.size, "rows") if groups is None else (groups.max() + 1, "groups")
    if not 2 <= count <= available:
        raise ValueError(
            f"Cannot make {count} folds of {available} {what} (n_samples = {reference.size}); "
            f"it takes at least 2 folds, and as many {what} as folds."
        )
    if groups is not None:
        splitter = model_selection.GroupKFold(count)
    elif np.bincount(classes).max() < count:  # too few of any class to stratify
        splitter = model_selection.KFold(count)
    else:
        splitter = model_selection.StratifiedKFold(count)
    return list(splitter.split(classes, classes, groups))


def _row_numbers(rows: Array, part: Any, what: str, number: int) -> Array:
    try:
        chosen = rows[np.asarray(part)] if len(part) else rows[:0]
    except IndexError as error:
        raise ValueError(f"The {what} rows of split {number} are not rows of X: {error}.") from None
    if not len(chosen):
        raise ValueError(f"Split {number} has no {what} rows; use a cv whose splits have both.")
    return np.asarray(chosen)


def _may_be_pairs(cv: Any) -> bool:
    """Whether `cv` may hold pairs of row numbers. To look into a generator would use it up."""
    return bool(np.iterable(cv)) and (iter(cv) is cv or all(map(np.iterable, cv)))


def is_leave_one_out(cv: Any) -> bool:
    return cv is None or type(cv) is model_selection.LeaveOneOut


def make_splits(cv: Any, reference: ReferenceSet, X: Any, y: Any, groups: Any) -> list[Split]:
    """Make the splits that `cv` describes. Leave-one-out is one split, which tests every row."""
    numbers = None if groups is None else group_numbers(groups, reference.size)
    if is_leave_one_out(cv):
        if numbers is None:
            return [leave_one_out(reference.size)]
        cv = int(np.clip(numbers.max() + 1, 2, MAX_GROUP_FOLDS))
    if checks.is_whole(cv):
        pairs = _folds(cv, reference, numbers)
    elif isinstance(cv, str | type) or not (hasattr(cv, "split") or _may_be_pairs(cv)):
        raise ValueError(
            f"cv is {cv!r}; use None to leave one out, a number of folds, a scikit-learn "
            "splitter such as KFold(5), or pairs of training and test row numbers."
        )
    else:
        pairs = cv.split(X, y, groups) if hasattr(cv, "split") else cv
    rows = np.arange(reference.size)
    splits = [
        held_out(
            reference.size,
            _row_numbers(rows, train, "training", number),
            _row_numbers(rows, test, "test", number),
        )
        for number, (train, test) in enumerate(pairs)
    ]
    if not splits:
        raise ValueError("cv gave no splits. A generator serves only once; pass a list instead.")
    return splits
