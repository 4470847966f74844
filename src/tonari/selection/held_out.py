"""Held-out rows with their neighbors, on which any k and rule can be tried with no new search."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tonari._utils.arrays import Array
from tonari.selection import shared_search
from tonari.selection.splits import Split
from tonari.voting import tally
from tonari.voting.neighbors import Neighbors
from tonari.voting.reference_set import ReferenceSet
from tonari.voting.rule import Rule
from tonari.voting.tally import Voters, Votes


class Part(NamedTuple):
    """The test rows of one split."""

    voters: Voters
    neighbors: Neighbors
    truth: Array  # their class indices


def search_splits(reference: ReferenceSet, splits: Sequence[Split], k: int) -> Iterator[Part]:
    for split, found in zip(splits, shared_search.by_split(reference, splits, k), strict=True):
        yield Part(split.voters(reference.voters), found, split.truth(reference)[found.queries])


class HeldOut:
    """The test rows of some splits, taken together. Results have an entry for each of `rows`."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts, self.class_count = parts, parts[0].voters.class_count
        self.rows = np.concatenate([part.neighbors.queries for part in parts])
        self.truth = np.concatenate([part.truth for part in parts])

    def votes(self, ks: Array, rule: Rule) -> Votes:
        """The votes for each of the rising `ks`: (rows, ks)."""
        each = [tally.vote_at(ks, rule, part.voters, part.neighbors) for part in self.parts]
        return Votes(*(np.vstack(field) for field in zip(*each, strict=True)))

    def credits(self, ks: Array, rule: Rule) -> tuple[Array, Array]:
        """How right each vote is, and its true class's probability with no prior: (rows, ks).

        Classes that tie for the most votes share the credit, so that none gains by its spelling.
        """
        each = [tally.count(ks, rule, *part[:2], truth=part.truth) for part in self.parts]
        _, confidence, leaders, true, _ = (np.vstack(field) for field in zip(*each, strict=True))
        return ((true == confidence) & (true > 0)) / leaders, true

    def probabilities(self, k: int, rule: Rule) -> Array:
        """Each class's probability: (rows, classes)."""
        return np.vstack(
            [tally.probabilities(rule, part.voters, part.neighbors.first(k)) for part in self.parts]
        )
