"""Angiulli's fast condensation (FCNN).

It starts from a central row of each class. In every round, each kept row nominates the nearest of
the rows that it owns (is the nearest kept row of) and gets wrong. All nominees are kept together.
"""

import numpy as np

from tonari._numba.jit import kernel
from tonari._utils.arrays import Array
from tonari.reduction.landmarks import Landmarks
from tonari.reduction.prototypes import Prototypes, is_wanted
from tonari.reduction.subsets import NO_ROW, TrainingRows
from tonari.search.collector import Collector, new_collector, offer

CENTRE_SAMPLE = 32


def condense(prototypes: Prototypes) -> None:
    """Keep more rows, a round at a time, until no kept row has one to nominate."""
    updater = Landmarks(prototypes) if Landmarks.serves(prototypes.training) else prototypes
    is_conflict: Array | None = None  # 1-NN on all rows gets them wrong; found only if needed
    new = (
        _next_prototypes(prototypes, is_conflict)
        if prototypes.is_kept.any()
        else _centres(prototypes)
    )
    while len(new):
        prototypes.is_kept[new] = True
        updater.update_all(new)
        if is_conflict is None and _has_stranded_row(prototypes, new):
            # Such rows share an owner, so each would take a round of its own, to no purpose.
            rows = prototypes.all_rows
            is_conflict = ~prototypes.agree(rows, prototypes.true_nearest(rows))
        new = _next_prototypes(prototypes, is_conflict)


def _has_stranded_row(prototypes: Prototypes, kept: Array) -> bool:
    """Whether a kept row is wrong and not at distance 0, as a zero vector can be under cosine."""
    is_wrong = ~prototypes.agree(kept, prototypes.owners[kept])
    return bool((prototypes.distances[kept[is_wrong]] != 0).any())


def _evenly_spaced(rows: Array, max_count: int) -> Array:
    count = min(max_count, len(rows))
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
    """Find a central row of each class."""
    by_class = np.argsort(prototypes.classes, kind="stable")
    members = np.split(by_class, np.bincount(prototypes.classes).cumsum()[:-1])
    samples = (_evenly_spaced(rows, CENTRE_SAMPLE) for rows in members)
    return np.array([_central_row(prototypes.training, rows) for rows in samples])


@kernel
def _nominate(nearest: Collector, classes: Array, is_out: Array, nominees: Collector) -> None:
    for row in range(len(classes)):
        if is_wanted(nearest, classes, is_out, row) and nearest.rows[row, 0] != NO_ROW:
            offer(nominees, nearest.rows[row, 0], nearest.distances[row, 0], row)


def _next_prototypes(prototypes: Prototypes, is_conflict: Array | None) -> Array:
    """List each kept row's nominee: the nearest of the rows that it owns and gets wrong."""
    is_out = prototypes.is_kept if is_conflict is None else prototypes.is_kept | is_conflict
    nominees = new_collector(prototypes.training.count, 1, prototypes.nearest.stop)
    _nominate(prototypes.nearest, prototypes.classes, is_out, nominees)
    new = nominees.rows[nominees.counts > 0, 0]
    if prototypes.training.is_graph:
        # Nobody nominates a row with no stored distance to a kept one. Doubling bounds the rounds.
        unowned = np.flatnonzero((prototypes.owners == NO_ROW) & ~is_out)
        new = np.append(new, _evenly_spaced(unowned, int(prototypes.is_kept.sum())))
    return np.asarray(new)
