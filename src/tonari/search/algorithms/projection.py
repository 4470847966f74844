"""Screens rows on their leading principal components and the length of the rest.

That distance is a lower bound on the whole. Rows are grouped into blocks by their first components,
and each query skips the blocks whose box is out of its reach. A large k would let so many rows
through that it is searched on all columns instead, as is any query that does let too many through.
"""

import functools
import math

import numpy as np

from tonari._numba.jit import inline, int32, int64, kernel
from tonari._numba.tile import tile_keys
from tonari._numba.vectors import load, store
from tonari._utils.arrays import Array, aligned_empty
from tonari._utils.blas_threads import one_blas_thread
from tonari._utils.lazy import Lazy
from tonari._utils.workers import Workers
from tonari.search import costs
from tonari.search.algorithms.brute import Brute
from tonari.search.algorithms.protocol import Algorithm
from tonari.search.collector import NO_RADIUS, Collector
from tonari.search.metrics.metric import Metric
from tonari.search.quantized.cascade import Stage, step_up
from tonari.search.quantized.panels import (
    TILE_QUERIES,
    WORD_HEIGHT,
    Panels,
    build_panels,
)
from tonari.search.quantized.quantizers import (
    MAX_INT16,
    Int16Quantizer,
    Quantized,
    QuantizedQueries,
    Quantizer,
    rounding_margin,
)
from tonari.search.quantized.scan import Blocks, TileScan
from tonari.search.rows import Rows
from tonari.search.trees.partition import partition

BOX_COLUMNS = 16
BLOCK_ROWS = 128
LEAF_SIZE = 32
QUERIES_PER_BLOCK = 192
EARLY_ROWS = 16  # one row in so many may be verified before a query reaches its own blocks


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
    members, scores, keys = scratch
    count, height = len(full.words), axes.words.shape[2]
    for first in range(0, count, TILE_QUERIES):
        for at in range(TILE_QUERIES):
            members[at] = min(first + at, count - 1)
        for panel in range(len(axes.words)):
            tile_keys(full.words, members, axes.words[panel], axes.biases[panel], keys)
            for at in range(TILE_QUERIES):
                store(scores[at], panel * height, load(keys[at], 0, WORD_HEIGHT))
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
        overlaps = whole.astype(np.float64) @ whole.T.astype(np.float64)
        self._scale = (1 - 1e-9) / math.sqrt(np.abs(overlaps).sum(axis=1).max())
        words, no_sizes = whole.view(np.int32), np.zeros(len(whole))
        self._axes = build_panels(
            lambda span: Quantized(words[span], no_sizes[span]), *whole.shape, workers
        )
        self.reach, self.margin = quantizer.reach, quantizer.margin + rounding_margin(self.width)

    def quantize(self, rows: Array, picks: Array | None = None) -> Quantized:
        return self._projected(self._quantizer.quantize(rows, picks))

    def quantize_queries(self, queries: Array) -> QuantizedQueries:
        full = self._quantizer.quantize_queries(queries)
        return full._replace(quantized=self._projected(full.quantized))

    def _projected(self, full: Quantized) -> Quantized:
        count, (panels, _, height) = len(full.words), self._axes.words.shape
        scratch = (
            np.empty(TILE_QUERIES, np.int64),
            np.empty((TILE_QUERIES, panels * height), np.int32),
            aligned_empty((TILE_QUERIES, height), np.int32),
        )
        short = Quantized(np.empty((count, self.width), np.int16), np.empty(count))
        _project(full, self._axes, self._scale, scratch, short)
        return Quantized(short.words.view(np.int32), short.sizes)


def _leading(quantized: Quantized) -> Array:
    return quantized.words.view(np.int16)[:, :BOX_COLUMNS].astype(np.float32)


def _build_screen(rows: Rows, quantizer: ProjectingQuantizer, workers: Workers) -> TileScan:
    quantized = Quantized(
        np.empty((rows.count, quantizer.width // 2), np.int32), np.empty(rows.count)
    )

    def quantize(span: slice) -> None:
        quantized.words[span], quantized.sizes[span] = quantizer.quantize(rows.values[span])

    workers.each_piece(quantize, rows.count, rows.columns, multiple=TILE_QUERIES)
    leading = _leading(quantized)
    order = partition(leading, LEAF_SIZE, workers).order
    panels = build_panels(
        lambda span: Quantized(
            quantized.words.take(order[span], axis=0), quantized.sizes[order[span]]
        ),
        rows.count,
        quantizer.width,
        workers,
    )
    leading, firsts = leading.take(order, axis=0), np.arange(0, rows.count, BLOCK_ROWS)
    lows, highs = np.minimum.reduceat(leading, firsts), np.maximum.reduceat(leading, firsts)
    blocks = Blocks(BLOCK_ROWS // panels.words.shape[2], lows, highs, order)
    allowance = costs.verified_in(rows.brute_cost().total, rows.columns) + rows.count // EARLY_ROWS
    return TileScan(panels, blocks, quantizer, rows.verifier(), allowance, is_sharp=False)


class Projection(Algorithm):
    """Screens blocks of rows, and then rows, on their leading principal components."""

    block_size = QUERIES_PER_BLOCK

    def __init__(self, rows: Rows, workers: Workers) -> None:
        with one_blas_thread():
            quantizer = ProjectingQuantizer(rows.int16_quantizer(), rows.components().axes, workers)
        self._quantizer, self._box_columns = quantizer, min(quantizer.width, BOX_COLUMNS)
        self._max_k = costs.max_projected_k(rows.components().cost, rows.brute_cost())
        self._screen = Stage(Lazy(functools.partial(_build_screen, rows, quantizer), workers))
        self._unprojected = Brute(rows, workers)

    @staticmethod
    def serves(metric: Metric) -> bool:
        return metric.embedding is not None and metric.embedding.p < math.inf

    def arrange(self, queries: Array, workers: Workers) -> Array | None:
        if len(queries) <= QUERIES_PER_BLOCK:
            return None
        leading = np.empty((len(queries), self._box_columns), np.float32)

        def project(span: slice) -> None:
            leading[span] = _leading(self._quantizer.quantize(queries[span]))

        workers.each_piece(project, *queries.shape, multiple=TILE_QUERIES)
        return partition(leading, LEAF_SIZE, workers).order

    def search(self, queries: Array, collector: Collector) -> None:
        is_exact_k = collector.radius == NO_RADIUS and not collector.eps
        stages = [] if is_exact_k and collector.rows.shape[1] > self._max_k else [self._screen]
        step_up(stages, self._unprojected.search, queries, collector)
