"""Angiulli's fast condensation (FCNN).

It starts from a central row of each class. In every round, each kept row nominates the nearest of
the rows that it owns and gets wrong, and all the nominees are kept together.
"""

import numpy as np

from tonari.arrays import Array
from tonari.reduction.landmarks import Landmarks
from tonari.reduction.prototypes import Prototypes, is_wanted
from tonari.reduction.subsets import NO_ROW, TrainingRows
from tonari.search.collector import Collector, new_collector, offer
from tonari.search.jit import kernel

CENTRE_SAMPLE = 32


def condense(prototypes: Prototypes) -> None:
    new = _nominees(prototypes) if prototypes.is_kept.any() else _centres(prototypes)
    updater = Landmarks(prototypes) if Landmarks.suit(prototypes.training) else prototypes
    while len(new):
        prototypes.is_kept[new] = True
        updater.update_all(new)
        new = _nominees(prototypes)


def _evenly_spaced(rows: Array, most: int) -> Array:
    count = min(most, len(rows))
    return np.asarray(rows[np.arange(count) * len(rows) // max(count, 1)])


def _central_row(training: TrainingRows, rows: Array) -> int:
    """The row with the least sum of squared distances to the others.

    Under Euclidean distance that is the row nearest to their mean. Other metrics may have no mean.
    """
    if len(rows) <= 2:
        return int(rows[0])
    distances, _ = training.among(rows).nearest(rows, len(rows))
    with np.errstate(over="ignore"):
        spread = np.nansum(np.square(distances), axis=1)
    return int(rows[np.lexsort((spread, np.isnan(distances).sum(axis=1)))[0]])


def _centres(prototypes: Prototypes) -> Array:
    by_class = np.argsort(prototypes.classes, kind="stable")
    members = np.split(by_class, np.bincount(prototypes.classes).cumsum()[:-1])
    samples = (_evenly_spaced(rows, CENTRE_SAMPLE) for rows in members)
    return np.array([_central_row(prototypes.training, rows) for rows in samples])


@kernel
def _nominate(nearest: Collector, classes: Array, is_kept: Array, nominees: Collector) -> None:
    for row in range(len(classes)):
        if is_wanted(nearest, classes, is_kept, row) and nearest.rows[row, 0] != NO_ROW:
            offer(nominees, nearest.rows[row, 0], nearest.distances[row, 0], row)


def _nominees(prototypes: Prototypes) -> Array:
    nominees = new_collector(prototypes.training.count, 1, prototypes.nearest.stop)
    _nominate(prototypes.nearest, prototypes.classes, prototypes.is_kept, nominees)
    new = nominees.rows[nominees.counts > 0, 0]
    if prototypes.training.is_graph:
        # Nobody nominates a row with no stored distance to a kept one. Doubling bounds the rounds.
        unowned = np.flatnonzero((prototypes.owners == NO_ROW) & ~prototypes.is_kept)
        new = np.append(new, _evenly_spaced(unowned, int(prototypes.is_kept.sum())))
    return np.asarray(new)
