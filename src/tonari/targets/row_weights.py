"""How much each training row counts: by the user's weights, and by its age."""

from typing import Any, NamedTuple

import numpy as np

from tonari._utils.arrays import Array

MAX_HALVINGS = 60  # so that the oldest rows can still vote where no others are near


class RowWeights(NamedTuple):
    """None stands for equal weights."""

    given: Array | None = None  # these count in learning, voting and scores
    fading: Array | None = None  # and these in voting alone

    @property
    def of_votes(self) -> Array | None:
        if self.given is None or self.fading is None:
            return self.fading if self.given is None else self.given
        return np.asarray(self.given * self.fading)

    def of_scores(self, rows: Array) -> Array:
        return np.ones(len(rows)) if self.given is None else np.asarray(self.given[rows])

    def take(self, rows: Any) -> "RowWeights":
        return RowWeights(*(None if each is None else each[rows] for each in self))

    def faded(self, times: Array, half_life: float) -> "RowWeights":
        """A row's vote halves with each `half_life` by which it is older than another."""
        halvings = (times.max() - times) / half_life
        return self._replace(fading=0.5 ** halvings.clip(max=MAX_HALVINGS))


EQUAL = RowWeights()
