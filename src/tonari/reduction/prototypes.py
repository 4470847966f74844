"""The state of every condensing method: the kept rows, and each row's nearest of them."""

import numpy as np

from tonari._numba.jit import inline, kernel
from tonari._utils.arrays import Array
from tonari.reduction.subsets import NO_ROW, TrainingRows
from tonari.search.collector import Collector, new_collector, offer


@kernel
def _offer_each(nearest: Collector, rows: Array, distances: Array, prototypes: Array) -> None:
    for at in range(len(rows)):
        if prototypes[at] != NO_ROW:
            offer(nearest, rows[at], distances[at], prototypes[at])


@inline
def is_wanted(nearest: Collector, classes: Array, is_kept: Array, row: int) -> bool:
    """Whether 1-NN gets the row wrong, and keeping it could put that right."""
    owner = nearest.rows[row, 0]
    if is_kept[row] or (owner != NO_ROW and classes[owner] == classes[row]):
        return False
    would_lose_tie = nearest.distances[row, 0] == 0.0 and owner < row
    return not would_lose_tie


@kernel
def _list_wanted(
    nearest: Collector, classes: Array, is_kept: Array, rows: Array, positions: Array
) -> int:
    count = 0
    for at in range(len(rows)):
        positions[count] = at
        count += is_wanted(nearest, classes, is_kept, rows[at])
    return count


class Prototypes:
    """The kept rows (prototypes), and each row's owner, which is its nearest prototype.

    A method may put off a row's update until it reads it. `owners` and `distances` are views of
    `nearest`, which breaks ties as a search does.
    """

    def __init__(self, training: TrainingRows, classes: Array) -> None:
        self.training, self.classes = training, classes
        self.all_rows = np.arange(training.count)
        self.is_kept = np.zeros(training.count, bool)
        self.nearest = new_collector(training.count, 1, stop=np.zeros(1, np.uint8))
        self.owners, self.distances = self.nearest.rows[:, 0], self.nearest.distances[:, 0]
        self.owners[:], self.distances[:] = NO_ROW, np.nan

    def offer(self, rows: Array, distances: Array, prototypes: Array) -> None:
        """Make each prototype its row's owner, if it is nearer than the present one."""
        _offer_each(self.nearest, *map(np.ascontiguousarray, (rows, distances, prototypes)))

    def update(self, rows: Array, new: Array) -> None:
        """Make the nearest of the prototypes `new` each row's owner, if it is nearer."""
        if len(rows) and len(new):
            distances, found = self.training.among(new).nearest(rows, 1)
            self.offer(rows, distances[:, 0], found[:, 0])

    def update_all(self, new: Array) -> None:
        """Apply `update` to every row."""
        self.update(self.all_rows, new)

    def wanted(self, rows: Array) -> Array:
        """The positions in `rows` of those that are wrong, and that keeping could put right."""
        positions = np.empty(len(rows), np.int64)
        return positions[: _list_wanted(self.nearest, self.classes, self.is_kept, rows, positions)]

    def agree(self, rows: Array, others: Array) -> Array:
        """Whether each of `others` is a row, and of the same class as its partner in `rows`."""
        return np.asarray((others != NO_ROW) & (self.classes[others] == self.classes[rows]))

    def true_nearest(self, rows: Array) -> Array:
        """Find the nearest of all rows, kept or not, to each of `rows`."""
        return self.training.among(self.all_rows).nearest(rows, 1)[1][:, 0]

    def misclassified(self) -> Array:
        """List the rows that 1-NN on the prototypes gets wrong."""
        return np.flatnonzero(~self.agree(self.all_rows, self.owners))
