"""Conformal prediction: sets of classes, or intervals, that hold the truth at a stated rate.

A class's score is its probability. If held-out rows and a new row are alike, the new row's true
class is as likely to rank anywhere among their true classes' scores. So it reaches the r-th lowest
of n scores with probability 1 - r / (n + 1), and the set is every class that reaches that score.
A number's score is minus its distance from the estimate, in units of the neighbors' spread.
Numbers are ranked within bands of the estimate, so that the rate holds for dear and cheap alike.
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
MAX_BANDS, MIN_BAND_ROWS = 10, 80
MIN_MISSES = 2  # a band must be large enough to expect so many, or it takes the score of all rows


class Calibration(NamedTuple):
    """What prediction sets and intervals rest on."""

    scores: Array  # of the true labels of held-out rows, rising
    least_spread: float = 0.0  # for numbers: added to the neighbors' spread
    edges: Array | None = None  # for numbers: between the bands of the estimate, rising
    bands: Array | None = None  # each score's

    @classmethod
    def of_classes(cls, true_probabilities: Array, features: Table) -> "Calibration":
        return cls(np.sort(conformity_scores(true_probabilities[:, None], features)[:, 0]))

    @classmethod
    def of_numbers(cls, estimates: Array, truth: Array, spreads: Array) -> "Calibration":
        least, edges = least_spread(errors := estimates - truth, spreads), _edges(estimates)
        order = np.argsort(scores := -np.abs(errors) / (spreads + least))
        return cls(
            scores[order], least, edges, edges.searchsorted(estimates[order]).astype(np.int8)
        )

    def radii(self, estimates: Array, spreads: Array, coverage: float) -> Array:
        """How far each estimate's interval reaches."""
        least: Array | float = least_score(self.scores, coverage)
        if self.edges is not None:
            each = (self.scores[self.bands == band] for band in range(len(self.edges) + 1))
            enough = MIN_MISSES / (1 - coverage)
            by_band = [least_score(own, coverage) if len(own) >= enough else least for own in each]
            least = np.array(by_band)[self.edges.searchsorted(estimates)]
        return np.asarray(-least * (spreads + self.least_spread))


def _edges(estimates: Array) -> Array:
    """Between equally large bands. They lie on a coarse grid, so that none is a row's label."""
    estimates = estimates[np.isfinite(estimates)]
    count = min(MAX_BANDS, len(estimates) // MIN_BAND_ROWS)
    if count < 2:
        return np.empty(0)
    edges = np.unique(np.quantile(estimates, np.arange(1, count) / count))
    gaps = np.diff(edges, prepend=estimates.min())
    steps = 2.0 ** np.floor(np.log2(np.where(gaps > 0, gaps, np.ptp(estimates) or 1) / 16))
    return np.unique((np.floor(edges / steps) + 4 / 3) * steps)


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
