"""Splits of a reference set into training and test rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tonari._utils.arrays import Array, Table
from tonari.voting.reference_set import ReferenceSet
from tonari.voting.tally import Voters


class ValidationRows(NamedTuple):
    """Test rows that are no part of the reference set."""

    table: Table
    class_indices: Array


class Split(NamedTuple):
    """Which rows train, and which are tested."""

    repeats: Array  # (rows,): how often each row trains; a bootstrap repeats some
    size: int  # their sum
    test: Array  # row numbers, rising
    leaves_one_out: bool = False  # every row trains, except on itself
    validation: ValidationRows | None = None  # if given, `test` numbers these

    @property
    def largest_k(self) -> int:
        return self.size - self.leaves_one_out

    @property
    def trains_on_all(self) -> bool:
        return self.size == len(self.repeats) and bool(self.repeats.all())

    def training_rows(self) -> Array:
        return np.repeat(np.arange(len(self.repeats)), self.repeats)

    def truth(self, reference: ReferenceSet) -> Array:
        """Class indices, to be looked up by the row numbers in `test`."""
        return (
            reference.voters.class_indices
            if self.validation is None
            else self.validation.class_indices
        )

    def voters(self, voters: Voters) -> Voters:
        """The voters, with balanced class weights taken from this split's training rows alone."""
        if voters.sizes is None:
            return voters
        sizes = np.bincount(voters.class_indices, self.repeats, voters.class_count)
        return voters._replace(sizes=sizes.astype(np.int64))


def held_out(rows: int, train: Array, test: Array) -> Split:
    repeats = np.bincount(train, minlength=rows)
    return Split(repeats.astype(np.min_scalar_type(repeats.max())), len(train), np.sort(test))


def on_itself(rows: int) -> Split:
    """The split that tests the rows that it trains on, for the training error."""
    return Split(np.ones(rows, np.uint8), rows, np.arange(rows))


def leave_one_out(rows: int) -> Split:
    return on_itself(rows)._replace(leaves_one_out=True)


def on_validation_rows(rows: int, validation: ValidationRows) -> Split:
    return on_itself(rows)._replace(
        test=np.arange(len(validation.class_indices)), validation=validation
    )


def fitting_ks(ks: Array, splits: Sequence[Split], name: str) -> Array:
    """Those of the rising `ks` that every split has enough training rows for."""
    largest = min(split.largest_k for split in splits)
    if ks[0] > largest:
        raise ValueError(
            f"{name} is at least {ks[0]}, but the smallest split has only {largest} training rows "
            f"(n_samples = {len(splits[0].repeats)}). Use a smaller {name}, or more rows."
        )
    return ks[ks <= largest]
