"""Labelled rows, and their splits into training and test rows."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tonari._utils.arrays import Array, Table
from tonari.search.searcher import Searcher
from tonari.voting import Voters

UNSEEN = -2  # the class number of a test label that no training row has


class Sample(NamedTuple):
    """All the rows, and how a classifier searches and counts them."""

    searcher: Searcher
    new_searcher: Callable[[Table], Searcher]  # with the same options, over other rows
    voters: Voters
    eps: float = 0.0
    seed: int | None = None  # for random ties only

    @property
    def size(self) -> int:
        return len(self.voters.classes)

    def seen_from(self, rows: Array, training_rows: Array) -> Table:
        """`rows`, as a model of `training_rows` takes them."""
        table = self.searcher.rows[rows]
        return table[:, training_rows] if self.searcher.metric.is_precomputed else table


class Outsiders(NamedTuple):
    """Test rows that are no part of the sample."""

    table: Table
    classes: Array


class Split(NamedTuple):
    copies: Array  # (rows,): how often each row trains; a bootstrap repeats some
    size: int  # their sum
    test: Array  # row numbers, rising
    leaves_one_out: bool = False  # every row trains, except on itself
    outsiders: Outsiders | None = None  # if given, `test` numbers these

    @property
    def largest_k(self) -> int:
        return self.size - self.leaves_one_out

    @property
    def trains_on_all(self) -> bool:
        return self.size == len(self.copies) and bool(self.copies.all())

    def training_rows(self) -> Array:
        return np.repeat(np.arange(len(self.copies)), self.copies)

    def truth(self, sample: Sample) -> Array:
        """Class numbers, to be looked up by the numbers in `test`."""
        return sample.voters.classes if self.outsiders is None else self.outsiders.classes

    def voters(self, sample: Sample) -> Voters:
        """Balanced class weights come from this split's training rows alone."""
        voters = sample.voters
        if voters.sizes is None:
            return voters
        sizes = np.bincount(voters.classes, self.copies, voters.class_count)
        return voters._replace(sizes=sizes.astype(np.int64))


def held_out(rows: int, train: Array, test: Array) -> Split:
    copies = np.bincount(train, minlength=rows)
    return Split(copies.astype(np.min_scalar_type(copies.max())), len(train), np.sort(test))


def on_itself(rows: int) -> Split:
    """For the training error."""
    return Split(np.ones(rows, np.uint8), rows, np.arange(rows))


def leave_one_out(rows: int) -> Split:
    return on_itself(rows)._replace(leaves_one_out=True)


def on_outsiders(rows: int, outsiders: Outsiders) -> Split:
    return on_itself(rows)._replace(test=np.arange(len(outsiders.classes)), outsiders=outsiders)


def fitting_ks(ks: Array, splits: Sequence[Split], name: str) -> Array:
    """Those of the rising `ks` that every split has enough training rows for."""
    largest = min(split.largest_k for split in splits)
    if ks[0] > largest:
        raise ValueError(
            f"{name} is at least {ks[0]}, but the smallest split has only {largest} training rows "
            f"(n_samples = {len(splits[0].copies)}). Use a smaller {name}, or more rows."
        )
    return ks[ks <= largest]
