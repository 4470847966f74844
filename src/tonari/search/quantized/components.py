"""Leading principal components of a sample, and how many of them a screen should use."""

import math
from typing import NamedTuple

import numpy as np

from tonari._utils.arrays import Array, sample_of
from tonari._utils.blas_threads import one_blas_thread
from tonari.search import costs
from tonari.search.costs import TRIAL_QUERIES, squared_distances
from tonari.search.quantized.quantizers import Int16Quantizer

WIDTHS = (8, 16, 24, 32, 48, 64, 96, 128, 192)  # the components, and the rest's length
MIN_TRIAL_ROWS, MAX_TRIAL_ROWS = 1024, 8192  # many rows repay a trial that shows small clusters
POWER_ROUNDS = 2


class Components(NamedTuple):
    """The axes to project on, and the estimated cost of a search with them."""

    axes: Array  # (components, columns) float64, close to orthonormal
    cost: costs.Cost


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


def _surviving_fractions(
    trial: Array, axes: Array, counts: list[int], margin: float
) -> list[float]:
    """For each count of axes, the fraction of `trial` that looks as near as a query's nearest."""
    queries = min(TRIAL_QUERIES, len(trial) // 2)
    nearest = squared_distances(trial[:queries], trial[queries:]).min(axis=1)
    limits = (np.sqrt(np.maximum(nearest, 0)) + margin)[:, None] ** 2
    scores, sizes = trial @ axes.T.astype(np.float32), (trial * trial).sum(axis=1)
    fractions = []
    for count in counts:
        leading = scores[:, :count]
        rest = np.sqrt(np.maximum(sizes - (leading * leading).sum(axis=1), 0))
        points = np.column_stack([leading, rest])
        fractions.append(
            float((squared_distances(points[:queries], points[queries:]) <= limits).mean())
        )
    return fractions


def fit_components(quantizer: Int16Quantizer, rows: Array) -> Components:
    """Fit axes to a sample, and keep as many as give the lowest estimated cost."""
    count, columns = len(rows), quantizer.columns
    fitting_size = int(np.clip(count // 32, 256, 2048))
    trial_size = int(np.clip(count // 128, min(MIN_TRIAL_ROWS, fitting_size), MAX_TRIAL_ROWS))
    picks = sample_of(count, fitting_size + trial_size)
    sample = quantizer.quantize(rows, picks).words.view(np.int16)[:, :columns].astype(np.float32)
    # Few columns can all be kept, for the sake of the blocks alone.
    widest = WIDTHS[-1] if columns < WIDTHS[-1] else int(np.clip(columns // 4, 64, WIDTHS[-1]))
    with one_blas_thread():
        axes = _principal_axes(sample[:fitting_size], widest - 1)
        if count < 2:
            return Components(axes, costs.Cost(math.inf, 0))
        # The rows that the axes were fitted to would flatter them.
        trial = sample[-trial_size:]
        counts = sorted({min(width - 1, len(axes)) for width in WIDTHS})
        fractions = _surviving_fractions(trial, axes, counts, quantizer.margin)
    choices = (
        Components(
            axes[:used],
            costs.projection(count, columns, used + 1, (fractions[0], fraction), len(trial)),
        )
        for used, fraction in zip(counts, fractions, strict=True)
    )
    return min(choices, key=lambda choice: choice.cost.total)
