"""The naive scan: computes the one distance to every row."""

from tonari._numba.jit import kernel
from tonari._numba.scalars import is_set
from tonari._utils.arrays import Array
from tonari._utils.workers import Workers, spans
from tonari.search.algorithms.protocol import Traceable
from tonari.search.collector import (
    EXAMINED,
    NO_RADIUS,
    VERIFIED,
    Collector,
    new_collector,
    offer,
    worst,
)
from tonari.search.costs import QUERIES_PER_BUILD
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
        for at in range(part.counts[query]):
            offer(collector, query, part.distances[query, at], part.rows[query, at])


class Naive(Traceable):
    """Verifies every row. It needs no build, and serves every compiled metric."""

    def __init__(self, rows: Rows, workers: Workers, *, for_picture: bool = False) -> None:
        self._verifier, self._count = rows.verifier(), rows.count
        self._parts = min(workers.threads, rows.values.size // MIN_PART_VALUES)
        self.block_size = min(max((1 << 22) // rows.values.size, 32), 4096)

    @staticmethod
    def serves(metric: Metric) -> bool:
        return metric.function is not None

    def search(self, queries: Array, collector: Collector) -> None:
        """So few queries that they cannot fill the threads are scanned on parts of the rows."""
        if len(queries) > QUERIES_PER_BUILD or self._parts < 2 or collector.radius != NO_RADIUS:
            _scan(self._verifier, (0, self._count), queries, collector, None)
            return

        def scan(span: slice) -> Collector:
            part = new_collector(len(queries), collector.rows.shape[1], collector.stop)
            _scan(self._verifier, (span.start, span.stop), queries, part, None)
            return part

        size = -(-self._count // self._parts)
        for part in Workers(self._parts).share(scan, spans(self._count, size)):
            _merge(part, collector)
            collector.work[:] += part.work

    def explain(
        self, query: Array, collector: Collector, log: Log
    ) -> tuple[list[Step], dict[int, Node]]:
        _scan(self._verifier, (0, self._count), query, collector, log)
        return steps_of(log), {}
