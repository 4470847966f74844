"""The training rows as a vote searches them."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

import numpy as np

from tonari._utils.arrays import Array, Table
from tonari.search.engine import SearchResult
from tonari.search.searcher import Searcher
from tonari.voting.neighbors import Neighbors
from tonari.voting.rule import Rule
from tonari.voting.tally import Voters
from tonari.voting.tie_keys import draw_tie_keys
from tonari.voting.tied_rows import TiedRows


@dataclass(frozen=True, eq=False)
class ReferenceRows:
    """Training rows, which give each query its `Neighbors`.

    Queries are checked by the searcher already. None stands for each row, with that row left out.
    """

    searcher: Searcher
    _: KW_ONLY
    eps: float = 0.0
    seed: int | None = None  # only for random ties
    tied_rows: TiedRows | None = None  # only where tied neighbors share

    @property
    def size(self) -> int:
        return self.searcher.count(None)

    def seen_from(self, rows: Array, training_rows: Array) -> Table:
        """The values of `rows`, in the form that a model of `training_rows` takes."""
        table = self.searcher.rows[rows]
        return table[:, training_rows] if self.searcher.metric.is_precomputed else table

    def tie_keys(self, queries: Table) -> Array | None:
        if self.seed is None:
            return None
        return draw_tie_keys(queries, self.seed, is_precomputed=self.searcher.metric.is_precomputed)

    def neighbors(self, queries: Table | None, k: int) -> Neighbors:
        """Find the k nearest rows of all the queries."""
        is_left_out = queries is None
        table = self.searcher.stored if queries is None else queries
        looks_further = self.tied_rows is not None and k < self.size - is_left_out
        distances, indices, _ = self.searcher.nearest(queries, k + looks_further, self.eps)
        numbers = np.arange(len(indices))
        found = Neighbors(numbers, distances, indices, is_left_out, self.tie_keys(table))
        return found if self.tied_rows is None else self.tied_rows.add_to(found, k, table)

    def can_stream(self, *rules: Rule) -> bool:
        """A user's weights may look across queries, and tied rows take a search of their own."""
        return self.tied_rows is None and not any(callable(rule.weights) for rule in rules)

    def each_block(
        self, queries: Table | None, k: int, rule: Rule, consume: Callable[[Neighbors], None]
    ) -> None:
        """Hand `consume` the neighbors a block at a time, on any thread and in any order."""
        if not self.can_stream(rule):
            consume(self.neighbors(queries, k))
            return
        keys = self.tie_keys(self.searcher.stored if queries is None else queries)

        def hand_over(numbers: Array, found: SearchResult) -> None:
            drawn = None if keys is None else keys[numbers]
            consume(Neighbors(numbers, found.distances, found.indices, queries is None, drawn))

        self.searcher.each_block(queries, k, self.eps, hand_over)


@dataclass(frozen=True, eq=False)
class ReferenceSet(ReferenceRows):
    """Training rows with their classes."""

    voters: Voters
