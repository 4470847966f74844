"""Screens rows on their leading principal components and the length of the rest.

That distance is a lower bound on the whole. Rows are grouped into blocks by their first components,
and each query skips the blocks whose box is out of its reach. A large k would let so many rows
through that it is searched on all columns instead, as is any query that does let too many through.
"""

import functools
import math

import numpy as np

from tonari._numba.jit import kernel
from tonari._utils.arrays import Array
from tonari._utils.blas_threads import one_blas_thread
from tonari._utils.lazy import Lazy
from tonari._utils.workers import Workers
from tonari.search import costs
from tonari.search.algorithms.brute import Brute
from tonari.search.algorithms.protocol import Algorithm
from tonari.search.collector import NO_RADIUS, Collector
from tonari.search.metrics.metric import Metric
from tonari.search.quantized.cascade import Attempting, Stage, step_up
from tonari.search.quantized.panels import TILE_QUERIES, build_panels
from tonari.search.quantized.projecting import ProjectingQuantizer
from tonari.search.quantized.quantizers import Quantized
from tonari.search.quantized.rescreen import ByteRows, Rescreen, RoundedRows, StoredBytes
from tonari.search.quantized.scan import Blocks, TileScan
from tonari.search.rows import Rows
from tonari.search.trees.partition import partition

BOX_COLUMNS = 16
BLOCK_ROWS = 128
LEAF_SIZE = 32
QUERIES_PER_BLOCK = 288
EARLY_ROWS = 16  # one row in so many may be verified before a query reaches its own blocks


def _leading(quantized: Quantized) -> Array:
    return quantized.words.view(np.int16)[:, :BOX_COLUMNS]


@kernel
def _bound_blocks(leading: Array, order: Array, lows: Array, highs: Array) -> None:
    for block in range(len(lows)):
        members = order[block * BLOCK_ROWS : (block + 1) * BLOCK_ROWS]
        for j in range(leading.shape[1]):
            low = high = leading[members[0], j]
            for row in members:
                low, high = min(low, leading[row, j]), max(high, leading[row, j])
            lows[block, j], highs[block, j] = low, high


def _byte_rows(rows: Rows) -> ByteRows:
    if rows.are_plain_bytes():
        return StoredBytes(rows.space(), rows.values)
    return RoundedRows(rows.quantized_space(), rows.byte_box(), rows.count)


def _build_screen(
    rows: Rows, quantizer: ProjectingQuantizer, byte_rows: ByteRows | None, workers: Workers
) -> TileScan:
    """Project the rows and lay them out in blocks. The same pass fills any `byte_rows`."""
    quantized = Quantized(
        np.empty((rows.count, quantizer.width // 2), np.int32), np.empty(rows.count)
    )
    leading = np.empty((rows.count, min(quantizer.width, BOX_COLUMNS)), np.float32)

    def quantize(span: slice) -> None:
        points = rows.quantized_space().embed_briefly(rows.values[span])
        quantized.words[span], quantized.sizes[span] = some = quantizer.rounded(points)
        leading[span] = _leading(some)
        if byte_rows:
            byte_rows.add(span, points)

    workers.each_piece(quantize, rows.count, rows.columns, multiple=TILE_QUERIES)
    order = partition(leading, LEAF_SIZE, workers).order
    panels = build_panels(
        lambda span: Quantized(
            quantized.words.take(order[span], axis=0), quantized.sizes[order[span]]
        ),
        rows.count,
        quantizer.width,
        workers,
    )
    lows, highs = np.empty((2, -(-rows.count // BLOCK_ROWS), leading.shape[1]), np.float32)
    workers.each_piece(
        lambda span: _bound_blocks(
            leading, order[span.start * BLOCK_ROWS :], lows[span], highs[span]
        ),
        len(lows),
        BLOCK_ROWS * leading.shape[1],
    )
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
        byte_rows = _byte_rows(rows) if rows.components().is_rescreened else None
        scan = Lazy(functools.partial(_build_screen, rows, quantizer, byte_rows), workers)
        self._screen, self._rescreens = Stage(scan), list[Stage[Rescreen]]()
        if byte_rows:
            parts = byte_rows, rows.verifier(), rows.crowd_in_bytes()
            self._rescreens.append(
                Stage(Lazy(lambda _workers: Rescreen(scan.get(), *parts), workers))
            )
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
        stages: list[Stage[Attempting]] = []
        count, k = collector.rows.shape
        if collector.radius != NO_RADIUS:
            stages = [self._screen]
        elif collector.eps or k <= self._max_k:
            paying = (stage for stage in self._rescreens if stage.screen.get().pays(count, k))
            stages = [*paying, self._screen]
        step_up(stages, self._unprojected.search, queries, collector)
