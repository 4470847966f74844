"""Quantizes points to their leading principal components, and the length of the rest."""

import math

import numpy as np

from tonari._numba.jit import inline, int32, int64, kernel
from tonari._numba.tile import tile_keys
from tonari._utils.arrays import Array, aligned_empty
from tonari._utils.workers import Workers
from tonari.search.quantized.panels import TILE_QUERIES, Panels, build_panels
from tonari.search.quantized.quantizers import (
    MAX_INT16,
    Int16Quantizer,
    Quantized,
    QuantizedQueries,
    Quantizer,
    rounding_margin,
)


@inline
def _round_scores(scores: Array, scale: float, full_size: float, target: Array) -> float:
    """Write the scaled scores, then the length of the rest. Returns their squared length."""
    squares = size = 0
    for j in range(len(target) - 1):
        target[j] = value = int32(np.rint(scores[j] * scale))
        squares += int64(scores[j]) * int64(scores[j])
        size += value * value
    target[-1] = rest = np.rint(math.sqrt(max(full_size - squares * scale * scale, 0.0)))
    return float(size + rest * rest)


@kernel
def _project(
    full: Quantized, axes: Panels, scale: float, scratch: tuple[Array, ...], short: Quantized
) -> None:
    """Multiply quantized points by integer axes, exactly. `short.words` is int16 here."""
    (members, scores), count = scratch, len(full.words)
    for first in range(0, count, TILE_QUERIES):
        for at in range(TILE_QUERIES):
            members[at] = min(first + at, count - 1)
        tile_keys(full.words, members, axes.words, axes.biases, (0, len(axes.words)), scores)
        for row in range(first, min(first + TILE_QUERIES, count)):
            target = short.words[row]
            short.sizes[row] = _round_scores(scores[row - first], scale, full.sizes[row], target)


class ProjectingQuantizer(Quantizer):
    """Quantizes a point's leading components, and the length of the rest, to int16.

    That is (P x, √(‖x‖² − ‖P x‖²)). As ‖P‖ ≤ 1, no distance grows.
    """

    def __init__(self, quantizer: Int16Quantizer, axes: Array, workers: Workers) -> None:
        self._quantizer = quantizer
        self.width = len(axes) + 2 - len(axes) % 2
        whole = np.zeros((self.width - 1, quantizer.columns + quantizer.columns % 2), np.int16)
        length = MAX_INT16 - quantizer.margin
        whole[: len(axes), : quantizer.columns] = np.rint(
            axes * (length / np.linalg.norm(axes, axis=1, keepdims=True))
        )
        # Gershgorin's bound on the largest singular value; sums of these integers are exact.
        overlaps = (exact := whole.astype(np.float64)) @ exact.T
        self._scale = (1 - 1e-9) / math.sqrt(np.abs(overlaps).sum(axis=1).max())
        words, no_sizes = whole.view(np.int32), np.zeros(len(whole))
        self._axes = build_panels(
            lambda span: Quantized(words[span], no_sizes[span]), *whole.shape, workers
        )
        self.reach, self.margin = quantizer.reach, quantizer.margin + rounding_margin(self.width)

    def quantize(self, rows: Array, picks: Array | None = None) -> Quantized:
        return self._projected(self._quantizer.quantize(rows, picks))

    def rounded(self, points: Array) -> Quantized:
        return self._projected(self._quantizer.rounded(points))

    def quantize_queries(self, queries: Array) -> QuantizedQueries:
        full = self._quantizer.quantize_queries(queries)
        return full._replace(quantized=self._projected(full.quantized))

    def _projected(self, full: Quantized) -> Quantized:
        count = len(full.words)
        scores = aligned_empty((TILE_QUERIES, self._axes.biases.size), np.int32)
        scratch = np.empty(TILE_QUERIES, np.int64), scores
        short = Quantized(np.empty((count, self.width), np.int16), np.empty(count))
        _project(full, self._axes, self._scale, scratch, short)
        return Quantized(short.words.view(np.int32), short.sizes)
