"""The order of the "boundary" method: rows where the classes mix most come first."""

import numpy as np

from tonari._utils.arrays import Array
from tonari.reduction.subsets import NO_ROW, TrainingRows
from tonari.voting import tally
from tonari.voting.neighbors import Neighbors
from tonari.voting.rule import Rule
from tonari.voting.tally import Voters


def by_falling_risk(training: TrainingRows, voters: Voters, k: int) -> Array:
    """Sort rows by falling conditional Bayes error, 1 − max P(class | x), then by number.

    P(class | x) is the class's part of the row's k nearest others, or of as many as all rows have.
    """
    rows = np.arange(training.count)
    distances, found = training.among(rows).nearest_others(rows, k)
    k = int((found != NO_ROW).all(axis=0).sum())
    if k == 0:
        return rows
    neighbors = Neighbors(rows, distances, found).first(k)
    return np.argsort(tally.vote(Rule(), voters, neighbors).confidence, kind="stable")
