"""Chooses a vote on held-out rows: by its score and, where scores are level, by its log-loss.

Hundreds of settings are tried, and the most accurate of them is mostly the luckiest. Log-loss is
far less noisy, and is lowest for probabilities that hold as often as they claim.
"""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tonari._utils.arrays import Array
from tonari.selection import grid, scores
from tonari.selection.held_out import HeldOut
from tonari.voting import tally
from tonari.voting.rule import Rule

LEVEL_ERRORS = 1.5  # accuracies are level within this many standard errors of their difference
LEVEL_LOSS = 0.005  # log-losses are level within this fraction
READABLE_K = 15  # of settings that are level in every way, the one with k nearest to this wins
TEMPERATURE_STEPS = 2.0 ** np.arange(-4, 3)  # in typical gaps between near and further neighbors
FINER_STEPS = (1, 0.7, 1.4)
GAP_NEIGHBORS = 20
PRIOR_STEPS, MAX_PRIOR = 16, 0.9
UNTUNED_PRIOR = 1e-3  # scores a vote that must have no prior, so that one zero does not decide


class Goal(NamedTuple):
    """What to tune for."""

    scoring: str
    groups: Array | None  # a group index for each training row
    allows_prior: bool


class Trial(NamedTuple):
    """How one vote did on held-out rows. The arrays follow `rows`, which rise."""

    k: int
    rule: Rule
    score: float  # higher is better; a loss is negated
    log_loss: float
    rows: Array
    truth: Array
    choices: Array
    credits: Array
    true_probabilities: Array


def temperatures(held_out: HeldOut) -> list[float]:
    """The softmax temperatures worth trying, which depend on the unit of distance."""
    lists = [part.neighbors.distances[:, :GAP_NEIGHBORS] for part in held_out.parts]
    with np.errstate(invalid="ignore"):
        gaps = np.concatenate([distances[:, -1] - distances[:, 0] for distances in lists])
    gaps = gaps[(gaps > 0) & np.isfinite(gaps)]
    return [float(f"{np.median(gaps) * step:.2g}") for step in TEMPERATURE_STEPS if len(gaps)]


def finer_rules(rule: Rule) -> list[Rule]:
    """A softmax rule with no prior, at its temperature and at those between it and the next."""
    tried = (float(f"{rule.temperature * step:.2g}") for step in FINER_STEPS)
    return [dataclasses.replace(rule, temperature=each, prior=0.0) for each in tried]


def _are_level(found: Array, credits: Array, weights: Array, groups: Array | None) -> Array:
    """Which settings are as accurate as the best, but for noise. `credits` is (rows, settings)."""
    best = int(found.argmax())
    behind = found[best] - found
    residuals = (credits[:, [best]] - credits - behind.astype(np.float32)) * weights[:, None]
    if groups is not None:
        residuals = np.column_stack([np.bincount(groups, column) for column in residuals.T])
    errors = np.sqrt(np.einsum("ij,ij->j", residuals, residuals))
    return np.asarray(behind <= LEVEL_ERRORS * errors + grid.SCORE_ROUNDING)


def _contenders(
    goal: Goal, found: Array, credits: Array, rows: Array, truth: Array, factors: Array | None
) -> Array:
    """The positions of the settings whose scores are level with the best."""
    if goal.scoring in scores.ACCURACIES:
        weights = _normalized(scores.row_weights(goal.scoring, truth, factors))
        groups = None if goal.groups is None else goal.groups[rows]
        return np.flatnonzero(_are_level(found, credits, weights, groups))
    if goal.scoring == "log-loss":
        return np.arange(len(found))
    return np.flatnonzero(found >= np.nanmax(found) - grid.SCORE_ROUNDING)


def _normalized(weights: Array) -> Array:
    return np.asarray(weights / (weights.sum() or 1), np.float32)


def _loss_weights(held_out: HeldOut, scoring: str) -> Array:
    """Class weights tilt the vote, and so the loss that judges it must be tilted alike."""
    voters, truth = held_out.parts[0].voters, held_out.truth
    if scoring == "log-loss" or (voters.sizes is None and voters.factors is None):
        return _normalized(np.ones(len(truth)))
    tilt = "weighted-accuracy" if voters.sizes is None else "balanced-accuracy"
    return _normalized(scores.row_weights(tilt, truth, voters.factors))


def _least_losses(held_out: HeldOut, true: Array, goal: Goal) -> tuple[Array, Array]:
    """The lowest log-loss of each column of true classes' probabilities, and its prior."""
    weights, classes = _loss_weights(held_out, goal.scoring), held_out.class_count
    priors = [UNTUNED_PRIOR]
    if goal.allows_prior:  # n rows that are all right show an error rate of about 1 / (n + 1)
        priors = np.geomspace(1 / (len(true) + 1), MAX_PRIOR, PRIOR_STEPS).tolist()
        priors = [float(f"{prior:.2g}") for prior in priors]
    losses = np.array([-weights @ np.log(tally.with_prior(true, p, classes)) for p in priors])
    return losses.min(axis=0), np.take(priors, losses.argmin(axis=0)) * goal.allows_prior


def _is_lowest(losses: Array) -> Array:
    return np.asarray(losses <= losses.min() * (1 + LEVEL_LOSS))


def _scores(
    held_out: HeldOut, ks: Array, rules: Sequence[Rule], credits: Array, goal: Goal
) -> Array:
    """The score of each setting, but for log-loss, which depends on the prior."""
    if goal.scoring in scores.ACCURACIES:
        factors = held_out.parts[0].voters.factors
        weights = scores.row_weights(goal.scoring, held_out.truth, factors)
        found = np.einsum("i,ij->j", weights, credits) / (weights.sum() or np.nan)
    elif goal.scoring == "log-loss":
        found = np.zeros(credits.shape[1])
    else:
        unbiased = [dataclasses.replace(rule, ties="nearest") for rule in rules]
        found = grid.grid_scores(held_out, ks, unbiased, grid.named_scorer(goal.scoring)).T.ravel()
    if np.isnan(found).all():
        raise ValueError(
            f"The rows held out for tuning are of one class, so they have no {goal.scoring}."
        )
    return np.asarray(found)


def best_vote(held_out: HeldOut, ks: Array, rules: Sequence[Rule], goal: Goal) -> Trial:
    """Try every k with every rule. Of equal rules, the earliest wins."""
    each = [np.array(held_out.credits(ks, rule), np.float32) for rule in rules]
    credits, true = np.concatenate(each, axis=2)  # a column for each rule, and in it each k
    found, factors = _scores(held_out, ks, rules, credits, goal), held_out.parts[0].voters.factors
    level = _contenders(goal, found, credits, held_out.rows, held_out.truth, factors)
    losses, priors = _least_losses(held_out, true[:, level], goal)
    awkwardness = np.abs(np.log(ks[level % len(ks)] / READABLE_K))
    best = np.lexsort((losses.round(6), awkwardness, ~_is_lowest(losses)))[0]
    place, step = divmod(int(level[best]), len(ks))

    k, rule = ks[[step]], dataclasses.replace(rules[place], prior=float(priors[best]))
    credit, true = (column[:, 0] for column in held_out.credits(k, rule))
    true = tally.with_prior(true, rule.prior, held_out.class_count)
    score = -scores.log_loss(true) if goal.scoring == "log-loss" else float(found[level[best]])
    by_row = held_out.rows, held_out.truth, held_out.votes(k, rule).winners[:, 0], credit, true
    order = np.argsort(held_out.rows)
    return Trial(int(k[0]), rule, score, float(losses[best]), *(cells[order] for cells in by_row))


def best_trial(trials: Sequence[Trial], goal: Goal, factors: Array | None) -> int:
    """The position of the best of several trials on the same rows. Of level ones, the earliest."""
    found = np.array([trial.score for trial in trials])
    credits = np.column_stack([trial.credits for trial in trials])
    level = _contenders(goal, found, credits, trials[0].rows, trials[0].truth, factors)
    return int(level[_is_lowest(np.array([trials[at].log_loss for at in level])).argmax()])
