"""Calibrates the probabilities of two classes, by a rising broken line through their log-odds.

A vote among many rows is blurred toward the classes' shares, and one in a learned space is too sure
at the top. The curve mends either, and keeps the order of the rows.
"""

import numpy as np

from tonari._utils.arrays import Array
from tonari.voting.rule import Curve

KNOTS = 0.02, 0.25, 0.5, 0.75, 0.98  # as quantiles of the rows, weighted by how unsure they are
MIN_SLOPE, MIN_PROBABILITY = 0.05, 1e-12
RIDGE = 0.5  # draws each slope toward 1, so that few rows bend it little
# In log-likelihood, idle knots gain about IDLE_GAIN. Few rows must show more, as they risk more.
IDLE_GAIN, DOUBT_ROWS = len(KNOTS) / 2, 1000


def _log_odds(probabilities: Array, is_second: Array) -> Array:
    """Those of the second class, from the probabilities of either."""
    own = probabilities.clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY)
    return np.asarray(np.where(is_second, 1, -1) * (np.log(own) - np.log1p(-own)))


def bent(curve: Curve, probabilities: Array, is_second: Array) -> Array:
    """The calibrated probability of the first class or, where `is_second`, of the second."""
    (given, calibrated), odds = np.transpose(curve), _log_odds(probabilities, is_second)
    odds = odds + np.interp(odds, given, calibrated - given)
    return np.asarray(np.exp(-np.logaddexp(0, np.where(is_second, -odds, odds))))


def fitted(true_probabilities: Array, is_second: Array, weights: Array) -> Curve | None:
    """The curve for held-out rows, or None if their probabilities hold well enough without."""
    from scipy import optimize, special

    odds, doubts = (
        _log_odds(true_probabilities, is_second),
        true_probabilities * (1 - true_probabilities),
    )
    weights = weights * weights.sum() / np.square(weights).sum()  # they add up to Kish's count
    order = np.argsort(odds)
    running = (weights * doubts)[order].cumsum()
    knots = np.unique(odds[order][running.searchsorted(np.multiply(KNOTS, running[-1]))].round(2))
    # The first term shifts all the odds, and each other one adds to the slope between two knots.
    terms = np.vstack(
        [np.ones(len(odds)), np.clip(odds - knots[:-1, None], 0, np.diff(knots)[:, None])]
    )

    def loss(changes: Array) -> tuple[float, Array]:
        bent_odds = odds + changes @ terms
        value = weights @ (np.logaddexp(0, bent_odds) - is_second * bent_odds)
        slopes = terms @ (weights * (special.expit(bent_odds) - is_second))
        return float(value + RIDGE * changes @ changes / 2), slopes + RIDGE * changes

    none, bounds = np.zeros(len(knots)), [(None, None), *[(MIN_SLOPE - 1, None)] * (len(knots) - 1)]
    best = optimize.minimize(loss, none, jac=True, bounds=bounds)
    calibrated = knots + np.cumsum(best.x * np.append(1, np.diff(knots)))
    if loss(none)[0] - best.fun <= IDLE_GAIN + DOUBT_ROWS / weights.sum():
        return None
    return tuple(zip(knots.tolist(), calibrated.round(4).tolist(), strict=True))
