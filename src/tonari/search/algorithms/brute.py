"""Brute force: screens every row on all its columns, in the coarsest numbers that rule it out."""

import functools
import math

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.lazy import Lazy
from tonari._utils.workers import Workers
from tonari.search import costs
from tonari.search.algorithms.float_scan import FloatScan
from tonari.search.algorithms.naive import Naive
from tonari.search.algorithms.protocol import Algorithm
from tonari.search.collector import NO_RADIUS, Collector
from tonari.search.metrics.metric import Metric
from tonari.search.quantized import prescreen
from tonari.search.quantized.cascade import Stage, step_up
from tonari.search.quantized.panels import TILE_QUERIES, build_panels
from tonari.search.quantized.quantizers import Int16Quantizer, Quantizer, Uint8Quantizer
from tonari.search.quantized.scan import FEW_QUERIES, Blocks, TileScan
from tonari.search.quantized.seeding import block_panels
from tonari.search.rows import Rows

CACHED_QUERY_BYTES = 1 << 18
MIN_TILES, MAX_TILES = 16, 80  # in a block of queries
# With so few rows, a block's own overhead counts most. More queries would outgrow their scratch.
SMALL_ROWS, SMALL_ROWS_TILES = 8192, 1280 // TILE_QUERIES
WIDE_HEADROOM = 64  # for queries that have drifted far from the rows


def block_size_for(rows: int, query_bytes: int) -> int:
    """As many quantized queries as stay in a core's cache."""
    tiles = CACHED_QUERY_BYTES // (TILE_QUERIES * query_bytes)
    most = SMALL_ROWS_TILES if rows <= SMALL_ROWS else MAX_TILES
    return TILE_QUERIES * min(max(tiles, MIN_TILES), most)


def build_scan(rows: Rows, quantizer: Quantizer, is_sharp: bool, workers: Workers) -> TileScan:
    """Lay all the rows out for the tile, in their own order."""
    columns = quantizer.columns
    panels = build_panels(
        lambda span: quantizer.quantize(rows.values[span]), rows.count, columns, workers
    )
    each = block_panels(panels)
    no_boxes = np.empty((math.ceil(len(panels.words) / each), 0), np.float32)
    blocks = Blocks(each, no_boxes, no_boxes, np.empty(0, np.uint32))
    allowance = costs.verified_in(costs.float_scan(rows.count, columns) / 2, columns)
    return TileScan(panels, blocks, quantizer, rows.verifier(), allowance, is_sharp=is_sharp)


def _build_prescreen(rows: Rows, workers: Workers) -> TileScan:
    fitted = rows.prescreen()
    assert fitted is not None
    return build_scan(rows, fitted.quantizer, True, workers)


def _build_full_screen(rows: Rows, workers: Workers) -> TileScan:
    space = rows.quantized_space()
    norm = min(space.tightest_norm, 2)
    quantizer = Uint8Quantizer(space, rows.values) if norm == 1 else rows.int16_quantizer()
    return build_scan(rows, quantizer, space.p == norm, workers)


def _build_wide_screen(rows: Rows, workers: Workers) -> TileScan:
    space = rows.quantized_space()
    quantizer = Int16Quantizer(space, rows.values, WIDE_HEADROOM)
    return build_scan(rows, quantizer, space.p == 2, workers)


class Brute(Algorithm):
    """Screens in 8 bits where that pays, then in 16, and in float32 if too many rows pass."""

    def __init__(self, rows: Rows, workers: Workers) -> None:
        self._rows, self._naive, self._unscreened = rows, Naive(rows, workers), 0
        self._prescreen, self._full_screen, self._wide_screen = (
            Stage(Lazy(functools.partial(build, rows), workers))
            for build in (_build_prescreen, _build_full_screen, _build_wide_screen)
        )
        self._float_scan = Lazy(functools.partial(FloatScan, rows), workers)
        space = rows.quantized_space()
        is_bytes = space.tightest_norm == 1 or (prescreen.IS_FAST and rows.prescreen())
        self.block_size = block_size_for(rows.count, (1 if is_bytes else 2) * space.columns)

    @staticmethod
    def serves(metric: Metric) -> bool:
        return metric.embedding is not None and metric.embedding.p < math.inf

    def _prescreens(self, collector: Collector) -> bool:
        """A few queries wait on memory, so bytes pay even where their products are slow."""
        count, k = collector.rows.shape
        if collector.radius != NO_RADIUS or not (prescreen.IS_FAST or count <= FEW_QUERIES):
            return False
        fitted = self._rows.prescreen()
        return fitted is not None and k <= fitted.max_k

    def _are_far_out(self, queries: Array) -> bool:
        """Whether most lie outside the 16-bit ball, so that a wider one would serve them."""
        if self._rows.space().tightest_norm == 1:
            return False
        is_outside = self._rows.int16_quantizer().quantize_queries(queries).is_too_far
        return 2 * int(np.count_nonzero(is_outside)) > max(len(queries), costs.QUERIES_PER_BUILD)

    def _finish(self, queries: Array, collector: Collector) -> None:
        stages = [self._wide_screen] if self._are_far_out(queries) else []
        step_up(stages, self._search_in_floats, queries, collector)

    def _search_in_floats(self, queries: Array, collector: Collector) -> None:
        self._unscreened += len(queries)
        is_repaid = self._unscreened > costs.QUERIES_PER_BUILD
        (self._float_scan.get() if is_repaid else self._naive).search(queries, collector)

    def search(self, queries: Array, collector: Collector) -> None:
        stages = [self._prescreen] if self._prescreens(collector) else []
        step_up([*stages, self._full_screen], self._finish, queries, collector)
