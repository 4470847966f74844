"""The spaces in which errors are measured: given, standardised, whitened and label-fitted."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from tonari._utils.arrays import Array, Table, dense
from tonari.encoding.row_product import product
from tonari.search.searcher import Searcher
from tonari.selection.split_plan import GROUP_FOLDS, split_plan
from tonari.selection.splits import Split, held_out, leave_one_out
from tonari.voting.reference_set import ReferenceSet
from tonari.voting.tally import Voters

View: TypeAlias = tuple[ReferenceSet, list[Split]]

DISCRIMINANT_FOLDS = 5
MAX_DERIVED_VALUES = 1 << 22  # a standardised or whitened copy has no more; it drops rows to fit
MAX_DERIVED_COLUMNS = 512
FLAT = 1e-12  # a direction with less of the widest one's variance than this is rounding noise


class Sample(NamedTuple):
    """Labelled rows in random order, since equal distances go to the earlier row."""

    rows: Array  # their numbers as they were given
    voters: Voters
    groups: Array | None  # numbered from 0
    max_tested: int  # all rows serve as neighbors, but only the first are tested

    @classmethod
    def of(cls, voters: Voters, groups: Array | None, max_tested: int) -> "Sample":
        rows = np.arange(len(voters.class_indices))
        order = np.random.default_rng(0).permutation(rows)
        return cls(rows, voters, groups, max_tested).take(order)

    def take(self, positions: Array) -> "Sample":
        voters = Voters(self.voters.class_indices[positions], self.voters.class_count)
        groups = self.groups
        if groups is not None:
            groups = np.unique(groups[positions], return_inverse=True)[1]
        return Sample(self.rows[positions], voters, groups, self.max_tested)

    def dealt(self, count: int) -> list[Array]:
        return split_plan(self.voters.class_indices, self.groups).dealt(count)

    def splits(self, folds: Iterable[Array] | None = None) -> list[Split]:
        """Hold out each of `folds`. By default, leave out one row, or a tenth of the groups."""
        size, every = len(self.rows), np.arange(len(self.rows))
        if folds is None and self.groups is None:
            return [leave_one_out(size)._replace(test=every[: self.max_tested])]
        folds = self.dealt(GROUP_FOLDS) if folds is None else folds
        splits = (held_out(size, np.delete(every, f), f[f < self.max_tested]) for f in folds)
        return [split for split in splits if len(split.test)]


class BracketSpace(NamedTuple):
    """A sample's rows under one distance. A cross-fitted space has a view for each fold."""

    name: str
    sample: Sample
    views: Iterable[View]


def given(searcher: Searcher, sample: Sample) -> BracketSpace:
    """The rows of `searcher`, under its metric."""
    table = ReferenceSet(searcher, sample.voters).seen_from(sample.rows, sample.rows)
    reference = ReferenceSet(searcher.over(table), sample.voters)
    return BracketSpace("given", sample, [(reference, sample.splits())])


def _euclidean(table: Table, sample: Sample, n_jobs: int | None) -> ReferenceSet:
    return ReferenceSet(Searcher(table, n_jobs=n_jobs), sample.voters)


def _standardised(table: Table) -> Array:
    values = dense(table).astype(np.float64)
    values = values[:, np.ptp(values, axis=0) > 0]
    values -= values.mean(axis=0)
    values /= np.abs(values).max(axis=0)  # so that squares neither overflow nor vanish
    return np.asarray(values / values.std(axis=0))


def _projected(values: Array, axes: Array) -> Array:
    """Equal rows must stay equal, which BLAS does not promise."""
    return product(values, np.ascontiguousarray(axes))


def _whitened(standardised: Array) -> Array:
    variances, axes = np.linalg.eigh(standardised.T @ standardised / len(standardised))
    is_kept = variances > FLAT * variances[-1]
    return _projected(standardised, axes[:, is_kept] / np.sqrt(variances[is_kept]))


def _discriminant_views(white: Array, sample: Sample, n_jobs: int | None) -> Iterator[View]:
    """Fisher's discriminants of whitened rows span the class means. Each fold has its own."""
    classes, count = sample.voters.class_indices, sample.voters.class_count
    for split in sample.splits(sample.dealt(DISCRIMINANT_FOLDS)):
        train = split.training_rows()
        sums = np.zeros((count, white.shape[1]))
        np.add.at(sums, classes[train], white[train] - white[train].mean(axis=0))
        axes = np.linalg.svd(sums, full_matrices=False)[2][: count - 1].T
        yield _euclidean(_projected(white, axes), sample, n_jobs), [split]


def linear(table: Table, sample: Sample, n_jobs: int | None) -> Iterator[BracketSpace]:
    """Yield the standardised, whitened and discriminant spaces, where each adds something."""
    if not 1 < table.shape[1] <= MAX_DERIVED_COLUMNS:
        return
    sample = sample.take(np.arange(min(len(sample.rows), MAX_DERIVED_VALUES // table.shape[1])))
    values = _standardised(table[sample.rows])
    if not values.size or (sample.groups is not None and not sample.groups.any()):
        return
    yield BracketSpace(
        "standardised", sample, [(_euclidean(values, sample, n_jobs), sample.splits())]
    )
    if 1 < values.shape[1] < len(values) / 2:
        white = _whitened(values)
        yield BracketSpace(
            "whitened", sample, [(_euclidean(white, sample, n_jobs), sample.splits())]
        )
        if sample.voters.class_count <= white.shape[1]:
            yield BracketSpace("discriminant", sample, _discriminant_views(white, sample, n_jobs))


def cross_fitted(
    folds: Iterable[tuple[Array, Table]], sample: Sample, n_jobs: int | None
) -> BracketSpace:
    """A learned space. Each fold is some row numbers, and all rows under a map blind to those."""
    position_of, sample = np.argsort(sample.rows), sample._replace(max_tested=len(sample.rows))
    views = (
        (_euclidean(mapped[sample.rows], sample, n_jobs), sample.splits([position_of[test]]))
        for test, mapped in folds
    )
    return BracketSpace("learned", sample, views)
