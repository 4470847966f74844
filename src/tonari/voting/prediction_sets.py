"""Conformal prediction: sets of classes, or intervals, that hold the truth at a stated rate.

A class's score is its probability. If held-out rows and a new row are alike, the new row's true
class is as likely to rank anywhere among their true classes' scores. So it reaches the r-th lowest
of n scores with probability 1 - r / (n + 1), and the set is every class that reaches that score.
A number's score is minus its distance from the estimate, in units of the neighbors' spread.
"""

import math
from typing import NamedTuple

import numpy as np

from tonari._utils.arrays import Array, Table
from tonari.voting.kernels import TIE_KEY_RANGE
from tonari.voting.tie_keys import draw_tie_keys

DEFAULT_COVERAGE = 0.9
TIE_BREAK = 1e-9  # far below any difference between two votes that matters
LEAST_SPREADS = np.array([1 / 8, 1 / 2, 2])  # in mean errors


class Calibration(NamedTuple):
    """What prediction sets and intervals rest on."""

    scores: Array  # of the true labels of held-out rows, rising
    least_spread: float = 0.0  # for numbers: added to the neighbors' spread

    @classmethod
    def of_classes(cls, true_probabilities: Array, features: Table) -> "Calibration":
        return cls(np.sort(conformity_scores(true_probabilities[:, None], features)[:, 0]))

    @classmethod
    def of_numbers(cls, errors: Array, spreads: Array) -> "Calibration":
        least = least_spread(errors, spreads)
        return cls(np.sort(-np.abs(errors) / (spreads + least)), least)


def conformity_scores(probabilities: Array, features: Table) -> Array:
    """Probabilities, (rows, any), with ties between rows broken by each row's own values.

    Most rows may have one and the same probability, and coverage would then be far too high.
    """
    keys = draw_tie_keys(features, 0, is_precomputed=False)
    return np.asarray(probabilities + (keys * (TIE_BREAK / TIE_KEY_RANGE))[:, None])


def least_spread(errors: Array, spreads: Array) -> float:
    """What to add to every spread, since a few neighbors may agree by chance and still be wrong.

    Of a few tries, it gives the narrowest intervals on the held-out rows with these `errors`.
    """
    tries = (np.abs(errors).mean() or 1.0) * LEAST_SPREADS

    def mean_radius(added: float) -> float:
        scores = np.abs(errors) / (spreads + added)
        return float(np.quantile(scores, DEFAULT_COVERAGE) * (spreads.mean() + added))

    return float(min(tries, key=mean_radius))


def least_score(held_out_scores: Array, coverage: float) -> float:
    """The score that puts a class in a set, from the rising scores of held-out true classes."""
    count, risk = len(held_out_scores), 1 - coverage + 1e-12  # 1 - 0.9 rounds to below 0.1
    rank = min(count, math.floor(risk * (count + 1)))
    if rank < 1:
        highest = math.floor(1e4 * count / (count + 1)) / 1e4
        lower = f"Ask for {highest:g} or less, or train" if count else "Train"
        raise ValueError(
            f"A coverage of {coverage:g} takes at least {math.ceil(1 / risk) - 1:,} held-out rows, "
            f"and this model had {count:,}. {lower} on more rows."
        )
    return float(held_out_scores[rank - 1])
