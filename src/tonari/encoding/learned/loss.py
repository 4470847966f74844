"""What a soft vote should predict, and its loss. Nothing else knows classes from numbers."""

from typing import Protocol

import numpy as np

from tonari._utils.arrays import Array
from tonari.encoding.learned.soft_vote import SoftVote

MAX_WEIGHT = 20  # times the mean, so that one row cannot throw a step far off


def relative_weights(weights: Array) -> Array:
    """A user's weights of rows, as `factors`."""
    return np.asarray((weights / weights.mean()).clip(1e-6, MAX_WEIGHT), np.float32)


class Loss(Protocol):
    """The labels of all rows. Its methods take row numbers."""

    @property
    def factors(self) -> Array:
        """Each row's weight as a candidate and as a query, in float32."""

    @property
    def outcomes(self) -> int:
        """How many different answers the space must keep apart."""

    def why_nothing_to_learn(self, units: Array, unit: str) -> str | None:
        """Why these labels teach nothing, as a clause. No row votes on its own unit."""

    def fitted_to(self, rows: Array) -> "Loss":
        """The same labels, in a unit that depends on those of `rows` alone."""

    def signals(self, rows: Array) -> Array:
        """The labels of `rows` as a few columns of numbers, whose means say what is typical."""

    def shuffled(self, rows: Array, batch_size: int, random: np.random.Generator) -> Array:
        """`rows` in a random order, of which any stretch makes a useful batch."""

    def losses(self, vote: SoftVote, candidates: Array, queries: Array) -> Array:
        """Each query's loss."""

    def gradient(self, vote: SoftVote, batch: Array) -> Array:
        """The mean loss's slope by each distance, over that distance. May overwrite `vote`.

        The batch's rows were the candidates, and its first rows the queries.
        """
