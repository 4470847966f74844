"""Screens every row with the tile, on all its columns."""

import math

import numpy as np

from tonari.arrays import Array
from tonari.search.algorithms.protocol import Algorithm
from tonari.search.codes import ByteCoder, Coder
from tonari.search.collector import Collector
from tonari.search.metrics import Metric
from tonari.search.panels import TILE_QUERIES, build_panels
from tonari.search.rows import Rows
from tonari.search.tile_scan import Blocks, TileScan
from tonari.search.workers import Workers

CACHED_QUERY_BYTES = 1 << 18


class Brute(Algorithm):
    def __init__(self, rows: Rows, workers: Workers) -> None:
        space = rows.space()
        norm = 1 if space.p < 4 / 3 else 2
        self._coder: Coder = ByteCoder(space, rows.values) if norm == 1 else rows.word_coder()
        panels = build_panels(
            lambda span: self._coder.encode(rows.values[span]), rows.count, space.columns, workers
        )
        no_box = np.empty((1, 0), np.float32)
        one_block = Blocks(len(panels.words), no_box, no_box, np.empty(0, np.uint32))
        is_sharp = space.p == norm
        self._scan = TileScan(panels, one_block, self._coder, rows.verifier(), is_sharp=is_sharp)
        tiles = CACHED_QUERY_BYTES // (TILE_QUERIES * norm * space.columns)
        self.block_size = TILE_QUERIES * int(np.clip(tiles, 16, 80))

    @staticmethod
    def serves(metric: Metric) -> bool:
        return metric.embedding is not None and metric.embedding.p < math.inf

    def search(self, queries: Array, collector: Collector) -> None:
        self._scan.search(queries, self._coder.encode(queries), np.zeros(1, np.int64), collector)
