"""The naive scan: computes the one distance to every row."""

from tonari._numba.jit import kernel
from tonari._numba.scalars import is_set
from tonari._utils.arrays import Array
from tonari._utils.workers import Workers
from tonari.search.algorithms.protocol import Traceable
from tonari.search.collector import EXAMINED, VERIFIED, Collector, offer, worst
from tonari.search.metrics.metric import Metric
from tonari.search.metrics.verifier import Verifier, distance
from tonari.search.rows import Rows
from tonari.search.trace import VERIFY_ROW, Log, Node, Step, record, steps_of

CACHED_BYTES = 1 << 15  # every query of a block meets this much of the rows before any meets more


@kernel
def _scan(verifier: Verifier, queries: Array, collector: Collector, log: Log | None) -> None:
    count, row_size = verifier.row_bytes.shape
    chunk = max(1, CACHED_BYTES // row_size)
    for first in range(0, count, chunk):
        for query in range(len(queries)):
            if is_set(collector.stop):
                return
            limit = worst(collector, query)
            for row in range(first, min(first + chunk, count)):
                found = distance(verifier, queries, query, row)
                if log is not None:
                    record(log, VERIFY_ROW, row, found, limit)
                if not found > limit:
                    offer(collector, query, found, row)
                    limit = worst(collector, query)
    collector.work[EXAMINED] += count * len(queries)
    collector.work[VERIFIED] += count * len(queries)


class Naive(Traceable):
    """Verifies every row. It needs no build, and serves every compiled metric."""

    def __init__(self, rows: Rows, workers: Workers, *, for_picture: bool = False) -> None:
        self._verifier = rows.verifier()
        self.block_size = min(max((1 << 22) // rows.values.size, 32), 4096)

    @staticmethod
    def serves(metric: Metric) -> bool:
        return metric.function is not None

    def search(self, queries: Array, collector: Collector) -> None:
        _scan(self._verifier, queries, collector, None)

    def explain(
        self, query: Array, collector: Collector, log: Log
    ) -> tuple[list[Step], dict[int, Node]]:
        _scan(self._verifier, query, collector, log)
        return steps_of(log), {}
