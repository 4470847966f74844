"""Chooses k and the weights of a mean of numbers, by the error on held-out rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tonari._utils.arrays import Array
from tonari.selection.held_out import HeldOut
from tonari.selection.vote_tuning import READABLE_K
from tonari.voting.rule import Rule

LEVEL_ERROR = 0.001  # errors are level within this fraction


class AverageTrial(NamedTuple):
    """How one mean did on held-out rows. The arrays follow `rows`."""

    k: int
    rule: Rule
    score: float  # minus the error
    rows: Array
    truth: Array
    means: Array
    spreads: Array


def mean_error(scoring: str, errors: Array) -> Array:
    """The "rmse" or the "mae" of each column of errors."""
    is_squared = scoring == "rmse"
    return np.asarray(np.sqrt(np.square(errors).mean(0)) if is_squared else np.abs(errors).mean(0))


def _is_lowest(errors: Array) -> Array:
    return np.asarray(errors <= errors.min() * (1 + LEVEL_ERROR))


def errors_at(held_out: HeldOut, ks: Array, rule: Rule, scoring: str) -> Array:
    """The held-out error for each of the rising `ks`."""
    misses = held_out.averages(ks, rule)[0] - held_out.targets[:, None]
    return np.nan_to_num(mean_error(scoring, misses), nan=np.inf)


def best_average(held_out: HeldOut, ks: Array, rules: Sequence[Rule], scoring: str) -> AverageTrial:
    """Try every k with every rule. Of level settings, the one that is easiest to read wins."""
    errors = np.concatenate([errors_at(held_out, ks, rule, scoring) for rule in rules])
    awkwardness = np.tile(np.abs(np.log(ks / READABLE_K)), len(rules))
    best = int(np.lexsort((errors, awkwardness, ~_is_lowest(errors)))[0])
    rule, k = rules[best // len(ks)], ks[[best % len(ks)]]
    means, spreads = (field[:, 0] for field in held_out.averages(k, rule))
    score = -float(errors[best])
    return AverageTrial(int(k[0]), rule, score, held_out.rows, held_out.targets, means, spreads)


def best_trial(trials: Sequence[AverageTrial]) -> int:
    """The position of the trial with the least error. Of level ones, the earliest."""
    return int(_is_lowest(np.array([-trial.score for trial in trials])).argmax())
