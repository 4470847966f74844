"""Finds training rows whose neighbors contradict their label."""

from typing import NamedTuple

import numpy as np

from tonari._utils.arrays import Array
from tonari.targets.target import Suspects
from tonari.training.pipeline import Training

NEIGHBORS = 10


class LabelAudit(NamedTuple):
    suspects: Suspects
    neighbors: Array  # (suspects, k): their row numbers
    checked: int  # how many rows could be held out


def audit_labels(training: Training) -> LabelAudit:
    options = training.tuned.options.changed(tied_neighbors="share", ties="nearest")
    space = training.tuned.space.changed(options=options)
    is_asked = space.is_testable()
    found = space.held_out(is_asked, k := min(NEIGHBORS, space.largest_k(is_asked)))
    suspects, indices = space.tuner().suspects(found), np.empty((len(space), k), np.int64)
    for _, neighbors in found:
        indices[neighbors.queries] = neighbors.indices
    return LabelAudit(suspects, indices[suspects.rows], int(is_asked.sum()))
