"""Which rows train and which are held out, for every step that judges a model.

Each way of splitting is one class here, and `split_plan` picks it: at random, by group or by time.
"""

import dataclasses
import functools
import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari.selection.splits import Split, held_out, leave_one_out

TEST_ONLY = -1  # the stratum of rows that are never trained on
GROUP_FOLDS = 10
# Large data is tuned on a sample of queries, but against all rows: the best k grows with them.
MIN_QUERIES, MAX_QUERIES = 2000, 20_000
QUERY_WORK = 5e11  # queries × rows × columns
LEARNER_PARTS = 10
MAX_COVERED_ROWS = 10_000  # of more rows, the learner holds out only a few parts
LARGE_PARTS, LARGE_PART_ROWS = 4, 1000
TUNING_STARTS = 0.4, 0.6, 0.8  # of the stretches of time that tuning predicts from those before
PERIODS = 24


@dataclass(frozen=True, eq=False)
class SplitPlan:
    """Splits rows at random, and keeps the strata in proportion. A unit is never divided."""

    strata: Array  # (rows,): a small whole number each, such as the class index
    seed: int = 0
    groups: Array | None = None  # (rows,): a group index each, with none unused

    unit: ClassVar[str] = "row"

    def __len__(self) -> int:
        return len(self.strata)

    @property
    def units(self) -> Array:
        """Each row's unit, from 0."""
        return np.arange(len(self))

    def take(self, rows: Array) -> Self:
        return dataclasses.replace(self, strata=self.strata[rows])

    def unit_strata(self) -> tuple[Array, Array]:
        """Each row's unit, and each unit's stratum."""
        return self.units, self.strata

    def _shuffled_by_stratum(self, strata: Array) -> Array:
        shuffled = np.random.default_rng(self.seed).permutation(len(strata))
        return np.asarray(shuffled[np.argsort(strata[shuffled], kind="stable")])

    def test_rows(self, share: float) -> Array:
        """Whether each row is held out. A stratum's last unit stays in training."""
        units, strata = self.unit_strata()
        order = self._shuffled_by_stratum(strata)
        sizes, strata = np.bincount(units)[order], strata[order]
        totals = np.bincount(strata, sizes)
        reached, total = sizes.cumsum() - (totals.cumsum() - totals)[strata], totals[strata]
        is_held_out = np.empty(len(order), bool)
        is_held_out[order] = (reached - sizes / 2 <= share * total) & (reached < total)
        return np.asarray(is_held_out[units])

    def hold_out(self, share: float) -> tuple[Array, Array]:
        """Whether each row trains, and whether it is among the `share` that are tested."""
        is_known = self.strata != TEST_ONLY
        is_train = is_known.copy()
        is_train[is_known] = ~self.take(is_known).test_rows(share)
        if (is_train == is_known).all():
            raise ValueError(
                f"{is_known.sum()} rows are too few to hold any out. Add rows, or pass --test."
            )
        return is_train, ~is_train

    def folds(self, count: int) -> list[tuple[Array, Array]]:
        """As `hold_out`, for each of `count` folds. Every stratum is dealt evenly over them."""
        is_known = self.strata != TEST_ONLY
        units, strata = self.take(is_known).unit_strata()
        if count > len(strata):
            raise ValueError(
                f"--cv is {count:,}, but there are only {len(strata):,} {self.unit}s to test."
            )
        fold_of = np.arange(self.units.max() + 1) % count
        dealt = np.argsort(self._shuffled_by_stratum(strata)) % count
        fold_of[self.units[is_known]] = dealt[units]
        tests = (fold_of[self.units] == fold for fold in range(count))
        return [(is_known & ~is_test, is_test) for is_test in tests]

    def tuning_splits(self) -> list[Split]:
        """Splits that test each row once, against as many of the others as may judge it."""
        return [leave_one_out(len(self))]

    def split_testing(self, test: Array) -> Split:
        """The split that tests these rising rows, which are whole units."""
        return leave_one_out(len(self))._replace(test=test)

    def trainers_for(self, test: Array) -> Array:
        """The rows whose labels may shape a map that these rows are to judge."""
        return np.delete(np.arange(len(self)), test)

    def is_testable(self) -> Array:
        """Whether each row is tested by one of the `tuning_splits`."""
        return np.ones(len(self), bool)

    def tuning_queries(self, values: int) -> Array:
        """Whether each row serves as a query in tuning. `values` counts all rows' features."""
        is_asked, count = self.is_testable(), query_count(len(self), max(1, values))
        is_asked[is_asked] = np.random.default_rng(self.seed).permutation(is_asked.sum()) < count
        return is_asked

    def learner_parts(self, random: np.random.Generator) -> list[Array]:
        """An even number of disjoint parts, as rising row numbers. No label is looked at.

        They cover all rows, unless there are many.
        """
        sizes, is_covered = np.bincount(self.units), len(self) <= MAX_COVERED_ROWS
        count = LEARNER_PARTS if is_covered else len(self) // LARGE_PART_ROWS
        count, order = min(count, len(sizes)) // 2 * 2, random.permutation(len(sizes))
        if is_covered:  # dealing from the largest unit down evens out the parts
            order = order[np.argsort(-sizes[order], kind="stable")]
        part_of = (np.argsort(order) % count)[self.units]
        return [np.flatnonzero(part_of == at) for at in range(count if is_covered else LARGE_PARTS)]

    def dealt(self, count: int) -> list[Array]:
        """Up to `count` parts, to which the units are dealt in their own order."""
        part_of = self.units % count
        return [np.flatnonzero(part_of == part) for part in np.unique(part_of)]

    def subset(self, share: float) -> Array:
        """The rows of so many of the units. They include those of every smaller share."""
        count = self.units.max() + 1
        ranks = np.random.default_rng(0).permutation(count)[self.units]
        return np.flatnonzero(ranks < share * count)


class GroupPlan(SplitPlan):
    """Keeps each group on one side of every split."""

    unit = "group"

    @property
    def units(self) -> Array:
        return np.asarray(self.groups)

    @functools.cached_property
    def _count(self) -> int:
        return len(np.unique(self.units[self.strata != TEST_ONLY]))

    def take(self, rows: Array) -> Self:
        groups = np.unique(self.units[rows], return_inverse=True)[1]
        return dataclasses.replace(super().take(rows), groups=groups)

    def unit_strata(self) -> tuple[Array, Array]:
        """A group's stratum is that of most of its rows."""
        units = pd.factorize(self.units)[0]
        counts = pd.DataFrame({"unit": units, "stratum": self.strata}).value_counts().reset_index()
        ranked = counts.sort_values(["unit", "count", "stratum"], ascending=[True, False, True])
        return units, ranked.drop_duplicates("unit")["stratum"].to_numpy()

    def test_rows(self, share: float) -> Array:
        if self._count < 3:
            raise ValueError(
                f"--group has {self._count} groups, but holding one out and tuning on the rest "
                "takes at least 3. Use finer groups, or pass --test."
            )
        if (is_held_out := super().test_rows(share)).any():
            return is_held_out
        drawn = np.random.default_rng(self.seed).permutation(self._count)[0]
        return np.asarray(pd.factorize(self.units)[0] == drawn)

    def folds(self, count: int) -> list[tuple[Array, Array]]:
        if count <= self._count < 2 + math.ceil(self._count / count):
            raise ValueError(
                f"--cv {count} would leave one of the {self._count} groups to train on, but tuning "
                "takes at least 2. Use more folds, or finer groups."
            )
        return super().folds(count)

    def tuning_splits(self) -> list[Split]:
        if self._count < 2:
            raise ValueError(
                "The training rows are all in one group, but --group takes at least 2."
            )
        return list(self._group_splits)

    @functools.cached_property
    def _group_splits(self) -> list[Split]:
        """Every space asks for them, and dealing out thousands of groups is slow."""
        from sklearn.model_selection import GroupKFold

        pairs = GroupKFold(min(self._count, GROUP_FOLDS)).split(self.units, groups=self.units)
        return [held_out(len(self), train, test) for train, test in pairs]

    def split_testing(self, test: Array) -> Split:
        return held_out(len(self), self.trainers_for(test), test)


@dataclass(frozen=True, eq=False, kw_only=True)
class TimePlan(SplitPlan):
    """Tests each stretch of time on the rows before it. Rows of one moment stay together.

    Rows that are close in time are alike for reasons that will not last, so its units are periods.
    With groups they are the groups, and no row is judged by its own group either.
    """

    times: Array

    unit: ClassVar[str] = "period"

    @functools.cached_property
    def _progress(self) -> Array:
        """For each row, the share of the rows that came before it."""
        return np.sort(self.times).searchsorted(self.times) / len(self)

    @property
    def units(self) -> Array:
        if self.groups is not None:
            return self.groups
        return np.unique((self._progress * PERIODS).astype(int), return_inverse=True)[1]

    def take(self, rows: Array) -> Self:
        groups = self.groups
        groups = None if groups is None else np.unique(groups[rows], return_inverse=True)[1]
        return dataclasses.replace(super().take(rows), times=self.times[rows], groups=groups)

    def _stretches(self, starts: Iterable[float]) -> list[tuple[Array, Array]]:
        """Whether each row trains for, and whether it is in, each stretch that has both."""
        found = []
        for start, end in itertools.pairwise([*starts, 1]):
            is_test = (start <= self._progress) & (self._progress < end)
            is_train = (self._progress < start) & (self.strata != TEST_ONLY)
            if self.groups is not None:
                is_train &= ~np.isin(self.groups, self.groups[is_test])
            found += [(is_train, is_test)] * bool(is_train.any() and is_test.any())
        if not found:
            raise ValueError(
                "By --time, no rows come after others"
                + " of other groups" * (self.groups is not None)
                + ", so none can be tested. Name a finer column, or give --time none."
            )
        return found

    def _last_start(self, share: float) -> float:
        """Where the latest `share` starts, or else the latest moment, if that holds more."""
        return min(1 - share, float(self._progress.max()))

    def hold_out(self, share: float) -> tuple[Array, Array]:
        return self._stretches([self._last_start(share)])[0]

    def folds(self, count: int) -> list[tuple[Array, Array]]:
        """The first stretch only trains."""
        if len(found := self._stretches(np.arange(1, count + 1) / (count + 1))) < count:
            raise ValueError(
                f"--cv is {count:,}, but --time leaves {len(found):,} stretches to test."
            )
        return found

    @functools.cached_property
    def _for_tuning(self) -> list[tuple[Array, Array]]:
        last = self._last_start(1 - TUNING_STARTS[-1])
        return self._stretches([*(start for start in TUNING_STARTS[:-1] if start < last), last])

    def tuning_splits(self) -> list[Split]:
        return [held_out(len(self), *map(np.flatnonzero, pair)) for pair in self._for_tuning]

    def is_testable(self) -> Array:
        return np.asarray(np.any([is_test for _, is_test in self._for_tuning], axis=0))

    def trainers_for(self, test: Array) -> Array:
        return np.flatnonzero(next(train for train, own in self._for_tuning if own[test].any()))

    def split_testing(self, test: Array) -> Split:
        return held_out(len(self), self.trainers_for(test), test)

    def learner_parts(self, random: np.random.Generator) -> list[Array]:
        """Parts of the latest stretch."""
        latest = random.permutation(np.flatnonzero(self._for_tuning[-1][1]))
        count = min(LARGE_PARTS, len(latest)) // 2 * 2
        return [np.sort(latest[at::count][:LARGE_PART_ROWS]) for at in range(count)]

    def subset(self, share: float) -> Array:
        """The latest rows."""
        return np.flatnonzero(self._progress >= 1 - share)


def split_plan(
    strata: Array, groups: Array | None = None, seed: int = 0, times: Array | None = None
) -> SplitPlan:
    """The plan for some rows. `groups` holds any whole numbers, and `times` any numbers."""
    groups = None if groups is None else np.unique(groups, return_inverse=True)[1]
    if times is not None:
        return TimePlan(strata, seed, groups, times=times)
    return (SplitPlan if groups is None else GroupPlan)(strata, seed, groups)


def query_count(rows: int, values: int) -> int:
    return min(rows, int(np.clip(QUERY_WORK / values, MIN_QUERIES, MAX_QUERIES)))


def among(splits: Iterable[Split], is_asked: Array) -> list[Split]:
    """The splits that test any of the asked rows, cut down to test only these."""
    tests = ((split, split.test[is_asked[split.test]]) for split in splits)
    return [split._replace(test=test) for split, test in tests if len(test)]
