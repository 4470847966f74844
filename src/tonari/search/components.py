"""Leading principal components of a sample, and how many of them a screen should use."""

import contextlib
import functools
import math
import threading
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tonari._utils.arrays import Array, sample_of
from tonari.search import costs
from tonari.search.codes import WordCoder

WIDTHS = (8, 16, 24, 32, 48, 64, 96, 128, 192)  # of a code: the components, and the rest's length
PROBES = 32
TRIAL_ROWS = 1024
POWER_ROUNDS = 2

_BLAS_LOCK = threading.Lock()


class Components(NamedTuple):
    axes: Array  # (components, columns) float64, close to orthonormal
    cost: costs.Cost


@functools.cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's own threads ignore `n_jobs`, and spin after a call while ours need the cores."""
    is_first = _BLAS_LOCK.acquire(blocking=False)
    with contextlib.ExitStack() as stack:
        if is_first:
            stack.callback(_BLAS_LOCK.release)
            stack.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        yield


def _orthonormal(vectors: Array) -> Array:
    """The right singular vectors, strongest first, less any that are lost in rounding."""
    vectors = vectors.astype(np.float64)
    strengths, mixtures = np.linalg.eigh(vectors @ vectors.T)
    kept = np.flatnonzero(strengths > 1e-13 * strengths[-1])[::-1]
    return np.asarray((mixtures[:, kept] / np.sqrt(strengths[kept])).T @ vectors)


def _principal_axes(sample: Array, count: int) -> Array:
    """By subspace iteration, which is rough, but a screen is valid on any axes."""
    if sample.shape[1] <= count + 1:
        return np.asarray(np.linalg.eigh((sample.T @ sample).astype(np.float64))[1].T[::-1][:count])
    axes = sample[:count]
    for _ in range(POWER_ROUNDS):
        if len(axes):
            axes = _orthonormal(axes.astype(np.float32) @ sample.T @ sample)
    return axes if len(axes) else np.eye(1, sample.shape[1])


def squared_distances(a: Array, b: Array) -> Array:
    return np.asarray((a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T)


def _surviving_shares(trial: Array, axes: Array, counts: list[int], margin: float) -> list[float]:
    """The share of `trial` that a screen on so many axes cannot tell from a probe's nearest row."""
    probes = min(PROBES, len(trial) // 2)
    nearest = squared_distances(trial[:probes], trial[probes:]).min(axis=1)
    limits = (np.sqrt(np.maximum(nearest, 0)) + margin)[:, None] ** 2
    scores, sizes = trial @ axes.T.astype(np.float32), (trial * trial).sum(axis=1)
    shares = []
    for count in counts:
        leading = scores[:, :count]
        rest = np.sqrt(np.maximum(sizes - (leading * leading).sum(axis=1), 0))
        points = np.column_stack([leading, rest])
        shares.append(float((squared_distances(points[:probes], points[probes:]) <= limits).mean()))
    return shares


def fit_components(coder: WordCoder, rows: Array) -> Components:
    count, columns = len(rows), coder.columns
    fitting_size = int(np.clip(count // 32, 256, 2048))
    picks = sample_of(count, fitting_size + min(TRIAL_ROWS, fitting_size))
    sample = coder.encode(rows, picks).words.view(np.int16)[:, :columns].astype(np.float32)
    # Few columns can all be kept, for the sake of the blocks alone.
    widest = WIDTHS[-1] if columns < WIDTHS[-1] else int(np.clip(columns // 4, 64, WIDTHS[-1]))
    with one_blas_thread():
        axes = _principal_axes(sample[:fitting_size], widest - 1)
        if count < 2:
            return Components(axes, costs.Cost(math.inf, 0))
        # The rows that the axes were fitted to would flatter them.
        trial = sample[-min(TRIAL_ROWS, fitting_size) :]
        counts = sorted({min(width - 1, len(axes)) for width in WIDTHS})
        shares = _surviving_shares(trial, axes, counts, coder.margin)
    choices = (
        Components(
            axes[:used], costs.projection(count, columns, used + 1, (shares[0], share), len(trial))
        )
        for used, share in zip(counts, shares, strict=True)
    )
    return min(choices, key=lambda choice: choice.cost.total)
