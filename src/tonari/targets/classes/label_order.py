"""Whether whole-number labels are quantities or codes, by the labels of rows that are alike.

Near a score of 70 lie scores of 69 and 71, about as often as other 70s. Near a digit 7 lie more
7s, and else any digit.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tonari._utils.arrays import Table, sample_of
from tonari.data.examples import Examples
from tonari.data.label_text import numbers_of, texts_of
from tonari.search.searcher import Searcher
from tonari.targets.classes.class_target import ClassTarget

MIN_VALUES = 11  # fewer values do well enough as classes
SAMPLE_ROWS, NEAR_ROWS, MIN_PAIRS = 3000, 5, 100
MIN_CORRELATION, MIN_DEVIATIONS = 0.1, 4
SELDOM = 0.05


class Evidence(NamedTuple):
    """Of pairs of a row and a neighbor, the shares with the same label and with the next one."""

    same: float
    adjacent: float
    is_ordered: bool  # whether two labels that differ still go together

    @property
    def shows_quantity(self) -> bool:
        is_graded = self.same <= self.adjacent + SELDOM  # each label has two beside it
        return self.is_ordered and (is_graded or 2 * self.adjacent > 1 - self.same)

    @property
    def shows_codes(self) -> bool:
        return self.same > 0.5 and 10 * self.adjacent < self.same and not self.is_ordered


def evidence(
    target: ClassTarget, rows: Examples, features_of: Callable[[Examples], Table]
) -> Evidence | None:
    """What a sample shows, or None unless the labels are many whole numbers that repeat."""
    if not MIN_VALUES <= len(target.classes) < len(target):
        return None
    if (numbers_of(texts_of(target.classes)) % 1 != 0).any():
        return None
    is_drawn = np.zeros(len(target), bool)
    is_drawn[sample_of(len(target), SAMPLE_ROWS)] = True
    found = Searcher(features_of(rows.take(is_drawn)), copy=False).nearest(None, NEAR_ROWS)
    y, is_apart = target.y[is_drawn], found.distances > 0  # a duplicate shows nothing
    own, near = y.repeat(NEAR_ROWS)[is_apart.ravel()], y[found.indices[is_apart]]
    if len(own) < MIN_PAIRS:
        return None
    steps, weights = np.abs(own - near), 1 / np.bincount(y)[own]  # or a common 0 would decide
    same, adjacent = (float(np.average(steps == step, weights=weights)) for step in (0, 1))
    # Pairs of the same two codes are one piece of evidence, however many rows they have.
    pairs = np.column_stack([own, near])[steps > 0]
    count = min(len(y), len(np.unique(np.sort(pairs), axis=0)))
    least = max(MIN_CORRELATION, min(0.9, MIN_DEVIATIONS / math.sqrt(count or 1)))
    is_ordered = count >= MIN_VALUES - 1 and np.ptp(pairs, axis=0).all()
    return Evidence(same, adjacent, bool(is_ordered and np.corrcoef(pairs.T)[0, 1] > least))
