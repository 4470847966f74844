"""The naive scan: computes the one distance to every row."""

from tonari._numba.jit import kernel
from tonari._numba.scalars import is_set
from tonari._utils.arrays import Array
from tonari._utils.workers import Workers, spans
from tonari.search.algorithms.protocol import Traceable
from tonari.search.collector import (
    EXAMINED,
    VERIFIED,
    Collector,
    new_collector,
    offer,
    worst,
)
from tonari.search.metrics.metric import Metric
from tonari.search.metrics.verifier import Verifier, distance
from tonari.search.rows import Rows
from tonari.search.trace import VERIFY_ROW, Log, Node, Step, record, steps_of

CACHED_BYTES = 1 << 15  # every query of a block meets this much of the rows before any meets more
MIN_PART_VALUES = 1 << 21  # fewer do not repay a thread


@kernel
def _scan(
    verifier: Verifier, span: tuple[int, int], queries: Array, collector: Collector, log: Log | None
) -> None:
    (start, stop), chunk = span, max(1, CACHED_BYTES // verifier.row_bytes.shape[1])
    for first in range(start, stop, chunk):
        for query in range(len(queries)):
            if is_set(collector.stop):
                return
            limit = worst(collector, query)
            for row in range(first, min(first + chunk, stop)):
                found = distance(verifier, queries, query, row)
                if log is not None:
                    record(log, VERIFY_ROW, row, found, limit)
                if not found > limit:
                    offer(collector, query, found, row)
                    limit = worst(collector, query)
    collector.work[EXAMINED] += (stop - start) * len(queries)
    collector.work[VERIFIED] += (stop - start) * len(queries)


@kernel
def _merge(part: Collector, collector: Collector) -> None:
    for query in range(len(part.counts)):
        kept = min(part.counts[query], part.rows.shape[1])
        for at in range(kept):
            offer(collector, query, part.distances[query, at], part.rows[query, at])
        collector.counts[query] += part.counts[query] - kept  # within a radius, but with no room


class Naive(Traceable):
    """Verifies every row. It needs no build, and serves every compiled metric."""

    def __init__(self, rows: Rows, workers: Workers, *, for_picture: bool = False) -> None:
        self._verifier, self._count = rows.verifier(), rows.count
        self.block_size = min(max((1 << 22) // rows.values.size, 32), 4096)

    @staticmethod
    def serves(metric: Metric) -> bool:
        return metric.function is not None

    def search(self, queries: Array, collector: Collector) -> None:
        _scan(self._verifier, (0, self._count), queries, collector, None)

    def explain(
        self, query: Array, collector: Collector, log: Log
    ) -> tuple[list[Step], dict[int, Node]]:
        _scan(self._verifier, (0, self._count), query, collector, log)
        return steps_of(log), {}


class NaiveInParts(Naive):
    """Gives each thread a part of the rows, for queries that are too few to share out."""

    is_threaded = True

    def __init__(self, rows: Rows, workers: Workers) -> None:
        super().__init__(rows, workers)
        self._threads, self._size = workers.threads, rows.values.size

    def search(self, queries: Array, collector: Collector) -> None:
        parts = min(self._threads, len(queries) * self._size // MIN_PART_VALUES)
        if parts < 2:
            super().search(queries, collector)
            return

        def scan(span: slice) -> Collector:
            k, radius = collector.rows.shape[1], collector.radius
            part = new_collector(len(queries), k, collector.stop, radius=radius)
            _scan(self._verifier, (span.start, span.stop), queries, part, None)
            return part

        pieces = spans(self._count, -(-self._count // parts))
        for part in Workers(parts, collector.stop).share(scan, pieces):
            _merge(part, collector)
            collector.work[:] += part.work
