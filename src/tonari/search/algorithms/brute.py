"""Brute force: screens every quantized row with the tile, on all its columns."""

import functools
import math

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.lazy import Lazy
from tonari._utils.workers import Workers
from tonari.search.algorithms.protocol import Algorithm
from tonari.search.collector import NO_RADIUS, Collector
from tonari.search.metrics.metric import Metric
from tonari.search.quantized.panels import TILE_QUERIES, build_panels
from tonari.search.quantized.quantizers import Quantizer, Uint8Quantizer
from tonari.search.quantized.scan import Blocks, TileScan
from tonari.search.rows import Rows

CACHED_QUERY_BYTES = 1 << 18


def _build_scan(rows: Rows, quantizer: Quantizer, is_sharp: bool, workers: Workers) -> TileScan:
    panels = build_panels(
        lambda span: quantizer.quantize(rows.values[span]),
        rows.count,
        rows.space().columns,
        workers,
    )
    no_box = np.empty((1, 0), np.float32)
    one_block = Blocks(len(panels.words), no_box, no_box, np.empty(0, np.uint32))
    return TileScan(panels, one_block, quantizer, rows.verifier(), is_sharp=is_sharp)


class Brute(Algorithm):
    """Screens every row: in 8 bits first where that pays, and in full once a query needs it."""

    def __init__(self, rows: Rows, workers: Workers) -> None:
        space = rows.space()
        norm = 1 if space.p < 4 / 3 else 2
        self._quantizer: Quantizer = (
            Uint8Quantizer(space, rows.values) if norm == 1 else rows.int16_quantizer()
        )
        build = functools.partial(_build_scan, rows, self._quantizer, space.p == norm)
        self._full_scan, self._prescreen = Lazy(build, workers), rows.prescreen()
        if self._prescreen:
            self._prescreen_scan = _build_scan(rows, self._prescreen.quantizer, True, workers)
            self._rows_error = self._prescreen.quantizer.rows_error()
        else:
            self._full_scan.get()
        tiles = CACHED_QUERY_BYTES // (
            TILE_QUERIES * (1 if self._prescreen else norm) * space.columns
        )
        self.block_size = TILE_QUERIES * int(np.clip(tiles, 16, 80))

    @staticmethod
    def serves(metric: Metric) -> bool:
        return metric.embedding is not None and metric.embedding.p < math.inf

    def search(self, queries: Array, collector: Collector) -> None:
        is_waiting, k = np.ones(len(queries), bool), collector.rows.shape[1]
        if self._prescreen and collector.radius == NO_RADIUS and k <= self._prescreen.max_k:
            quantized, error = self._prescreen.quantizer.quantize_queries(queries)
            error += self._rows_error
            is_waiting = self._prescreen_scan.attempt(queries, quantized, collector, error)
        if is_waiting.any() and not collector.stop[0]:
            self._full_scan.get().search(
                queries, self._quantizer.quantize(queries), collector, is_waiting
            )
