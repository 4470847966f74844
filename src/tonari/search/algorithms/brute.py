"""Screens every row with the tile, on all its columns."""

import functools
import math

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.workers import Workers
from tonari.search.algorithms.protocol import Algorithm
from tonari.search.codes import ByteCoder, Coder
from tonari.search.collector import NO_RADIUS, Collector
from tonari.search.lazy import Lazy
from tonari.search.metrics import Metric
from tonari.search.panels import TILE_QUERIES, build_panels
from tonari.search.rows import Rows
from tonari.search.tile_scan import Blocks, TileScan

CACHED_QUERY_BYTES = 1 << 18


def _build_scan(rows: Rows, coder: Coder, is_sharp: bool, workers: Workers) -> TileScan:
    panels = build_panels(
        lambda span: coder.encode(rows.values[span]), rows.count, rows.space().columns, workers
    )
    no_box = np.empty((1, 0), np.float32)
    one_block = Blocks(len(panels.words), no_box, no_box, np.empty(0, np.uint32))
    return TileScan(panels, one_block, coder, rows.verifier(), is_sharp=is_sharp)


class Brute(Algorithm):
    """Tries coarse codes first where they pay, and builds fine ones once a query needs them."""

    def __init__(self, rows: Rows, workers: Workers) -> None:
        space = rows.space()
        norm = 1 if space.p < 4 / 3 else 2
        self._coder: Coder = ByteCoder(space, rows.values) if norm == 1 else rows.word_coder()
        build = functools.partial(_build_scan, rows, self._coder, space.p == norm)
        self._fine, self._coarse = Lazy(build, workers), rows.coarse()
        if self._coarse:
            self._coarse_scan = _build_scan(rows, self._coarse.coder, True, workers)
            self._rows_error = self._coarse.coder.rows_error()
        else:
            self._fine.get()
        tiles = CACHED_QUERY_BYTES // (TILE_QUERIES * (1 if self._coarse else norm) * space.columns)
        self.block_size = TILE_QUERIES * int(np.clip(tiles, 16, 80))

    @staticmethod
    def serves(metric: Metric) -> bool:
        return metric.embedding is not None and metric.embedding.p < math.inf

    def search(self, queries: Array, collector: Collector) -> None:
        is_waiting, k = np.ones(len(queries), bool), collector.rows.shape[1]
        if self._coarse and collector.radius == NO_RADIUS and k <= self._coarse.longest_list:
            codes, error = self._coarse.coder.encode_queries(queries)
            error += self._rows_error
            is_waiting = self._coarse_scan.attempt(queries, codes, collector, error)
        if is_waiting.any() and not collector.stop[0]:
            self._fine.get().search(queries, self._coder.encode(queries), collector, is_waiting)
