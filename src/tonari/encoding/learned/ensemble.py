"""Joins several networks into one, whose squared distances are the mean of theirs."""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from tonari._utils.arrays import Array, Table
from tonari.encoding.learned.layers import Layers

MAX_WIDTH = 64  # unless one network alone is wider
LOST_VARIANCE = 1e-3
MAX_SPREAD = 1.5  # of one network's space, over the median network's
# A network is far worse than another by this part of its loss, and this many standard errors.
MAX_EXCESS_LOSS, MAX_EXCESS_ERRORS = 0.2, 3.0


class Member(NamedTuple):
    """A trained network."""

    layers: Layers
    positions: Array  # of its inputs, among all inputs
    losses: Array  # of the held-out rows that chose these weights
    full_errors: Callable[[], Array] | None = None  # of the same rows, if a `FullVote` is wanted


def _are_far_worse(losses: Sequence[Array]) -> Array:
    """Whether each network's losses are far above the best one's, on the same rows."""
    best = min(losses, key=np.mean)
    excess = np.array([each - best for each in losses])
    noise = MAX_EXCESS_ERRORS * excess.std(axis=1) / np.sqrt(len(best))
    return np.asarray(excess.mean(axis=1) > np.maximum(noise, MAX_EXCESS_LOSS * best.mean()))


def sound(rivals: Sequence[Member]) -> list[Member]:
    """Leave out each network that is far worse than the best, in its check and in a full vote."""
    is_worse = _are_far_worse([member.losses for member in rivals])
    if is_worse.any() and (errors := [each.full_errors() for each in rivals if each.full_errors]):
        is_worse &= _are_far_worse(errors)
    return list(itertools.compress(rivals, ~is_worse))


def _side_by_side(members: Sequence[Member], positions: Array) -> Layers:
    def widened(matrix: Array, member: Member) -> Array:
        whole = np.zeros((len(positions), matrix.shape[1]), np.float32)
        whole[np.searchsorted(positions, member.positions)] = matrix
        return whole

    return Layers(
        np.hstack([widened(member.layers.linear, member) for member in members]),
        np.hstack([widened(member.layers.first, member) for member in members]),
        np.concatenate([member.layers.bias for member in members]),
        scipy.linalg.block_diag(*(member.layers.second for member in members)),
    )


def joined(members: Sequence[Member], positions: Array, sample: Table) -> Layers:
    """Lay the spaces side by side, and keep the principal axes of a `sample` of rows.

    Networks largely agree, so few axes hold nearly all of the distances, and searches stay fast.
    A space that is much larger than the others is shrunk, so that it cannot outweigh them.
    The sample and the result have the inputs at the rising `positions`.
    """
    linear, first, bias, second = whole = _side_by_side(members, positions)
    mapped = whole.apply(sample).astype(np.float64)
    mapped -= mapped.mean(axis=0)
    widths = [member.layers.linear.shape[1] for member in members]
    owners = np.arange(len(members)).repeat(widths)
    spreads = np.sqrt(np.bincount(owners, mapped.var(axis=0))) + 1e-30
    typical = np.sort(spreads)[(len(spreads) - 1) // 2]
    gains = np.minimum(1, MAX_SPREAD * typical / spreads)[owners] / np.sqrt(len(members))
    mapped *= gains
    variances, axes = np.linalg.eigh(mapped.T @ mapped)
    needed = int((np.cumsum(variances) > LOST_VARIANCE * variances.sum()).sum())
    width = np.clip(needed, 1, max(MAX_WIDTH, *widths))
    axes = (gains[:, None] * axes[:, ::-1][:, :width]).astype(np.float32)
    return Layers(linear @ axes, first, bias, second @ axes)
