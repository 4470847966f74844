"""Brute force for the inner product: the 16-bit tile, on centred rows and queries of one length.

Neither step changes a query's order of the rows. docs/exactness.md derives the margin.
"""

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.workers import Workers
from tonari.search.algorithms.brute import block_size_for, build_scan
from tonari.search.algorithms.naive import Naive
from tonari.search.algorithms.protocol import Algorithm
from tonari.search.collector import Collector
from tonari.search.metrics.geometry import LINEAR, Reach
from tonari.search.metrics.metric import Metric, relative_error
from tonari.search.metrics.minkowski import make_minkowski
from tonari.search.metrics.space import Space
from tonari.search.quantized.cascade import hand_on
from tonari.search.quantized.panels import ALWAYS_PASSES
from tonari.search.quantized.quantizers import (
    MAX_INT16,
    Int16Quantizer,
    Quantized,
    QuantizedQueries,
    rounding_margin,
)
from tonari.search.rows import Rows


class InnerProductQuantizer(Int16Quantizer):
    """Rounds to int16, so that a pair's key is minus its product.

    Pulling a far row in would shorten its products, so such a row passes every screen instead.
    """

    is_squared = False

    def __init__(self, rows: Array) -> None:
        space = Space(rows, make_minkowski(rows.shape[1], p=2))
        super().__init__(space, rows)
        self._centre = space.in_row_units(np.zeros(space.columns))
        self._row_gain = self._units / space.length_in_row_units(1.0)
        blur = rounding_margin(self.columns)
        self._max_size = (self._radius - blur) ** 2
        longest = MAX_INT16 + 2 * self._row_gain * float(np.linalg.norm(self._centre))
        self.margin = MAX_INT16 * (blur + relative_error(self.columns) * longest)
        self.reach = Reach(LINEAR, pad=0.0, gain=1.0, relative=0.0)

    def quantize(self, rows: Array, picks: Array | None = None) -> Quantized:
        words, sizes = super().quantize(rows, picks)
        is_far = sizes > self._max_size
        words[is_far] = 0
        return Quantized(words, is_far * (2.0 * ALWAYS_PASSES))  # a bias is half the size

    def quantize_queries(self, queries: Array) -> QuantizedQueries:
        lengths = np.sqrt(np.einsum("ij,ij->i", queries, queries))
        gains = self._radius / np.where(lengths > 0, lengths, 1)
        words = np.zeros((len(queries), self.columns + self.columns % 2), np.int16)
        words[:, : self.columns] = np.rint(queries * gains[:, None])
        slopes, at_centre = gains * self._row_gain, np.einsum("ij,j->i", queries, self._centre)
        points = Quantized(words.view(np.int32), np.zeros(len(queries)))
        return QuantizedQueries(points, to_keys=np.column_stack([slopes, slopes * at_centre]))


class ProductScan(Algorithm):
    """Screens every row's product in 16 bits. A query that this fails gets the naive scan."""

    def __init__(self, rows: Rows, workers: Workers) -> None:
        self._screen = build_scan(rows, InnerProductQuantizer(rows.values), True, workers)
        self._naive = Naive(rows, workers)
        self.block_size = block_size_for(rows.count, 2 * rows.columns)

    @staticmethod
    def serves(metric: Metric) -> bool:
        return metric.is_inner_product

    def search(self, queries: Array, collector: Collector) -> None:
        hand_on(self._screen.attempt(queries, collector), self._naive.search, queries, collector)
