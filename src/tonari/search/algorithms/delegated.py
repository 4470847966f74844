"""Distances that are taken as given: from SciPy, from a user's function, or precomputed."""

import numpy as np

from tonari._numba.jit import kernel
from tonari._utils.arrays import Array, Table, issparse
from tonari._utils.workers import PIECE_VALUES, Workers, spans
from tonari.search.algorithms.protocol import Algorithm
from tonari.search.collector import EXAMINED, NO_RADIUS, VERIFIED, Collector, offer, worst
from tonari.search.metrics.metric import Metric
from tonari.search.rows import Rows

QUERIES_PER_BLOCK = 64


@kernel
def _offer_matrix(distances: Array, first_row: int, collector: Collector) -> None:
    for query in range(len(distances)):
        limit = worst(collector, query)
        for at in range(distances.shape[1]):
            if not distances[query, at] > limit:
                offer(collector, query, distances[query, at], first_row + at)
                limit = worst(collector, query)


@kernel
def _offer_graph(starts: Array, rows: Array, distances: Array, collector: Collector) -> None:
    for query in range(len(starts) - 1):
        for at in range(starts[query], starts[query + 1]):
            offer(collector, query, distances[at], rows[at])


class Delegated(Algorithm):
    """Collects neighbors from blocks of distances that are computed elsewhere."""

    def __init__(self, rows: Rows, workers: Workers) -> None:
        self._rows = rows
        self.block_size = int(np.clip(8 * PIECE_VALUES // rows.columns, 1, QUERIES_PER_BLOCK))

    @staticmethod
    def serves(metric: Metric) -> bool:
        return metric.function is None

    def search(self, queries: Table, collector: Collector) -> None:
        rows = self._rows
        collector.work[[EXAMINED, VERIFIED]] += rows.count * queries.shape[0]
        if pairwise := rows.metric.pairwise:
            for span in spans(rows.count, max(16, PIECE_VALUES // max(rows.columns, 64))):
                if not collector.stop[0]:
                    _offer_matrix(pairwise(queries, rows.values[span]), span.start, collector)
        elif issparse(queries):
            _search_graph(queries, collector)
        else:
            _offer_matrix(queries, 0, collector)


def _search_graph(graph: Table, collector: Collector) -> None:
    """In a sparse matrix of distances, only the stored entries can be neighbors."""
    k, fewest = collector.rows.shape[1], int(np.diff(graph.indptr).min())
    if collector.radius == NO_RADIUS and fewest < k:
        raise ValueError(
            f"{k} neighbors per samples are required, but a row of the precomputed graph stores "
            f"only {fewest}. Ask for fewer, or compute the graph with more."
        )
    _offer_graph(
        graph.indptr.astype(np.int64), graph.indices.astype(np.int64), graph.data, collector
    )
