"""The engine that searches on a GPU. It imports PyTorch only once the request has been checked."""

import importlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from tonari._utils import progress
from tonari._utils.arrays import Array, Table
from tonari._utils.torch_input import is_tensor, on_host
from tonari._utils.workers import Workers, spans
from tonari.search.cuda import tensors
from tonari.search.engine import Consumer, Engine, RangeConsumer, SearchResult
from tonari.search.metrics.metric import Metric

METRICS = ("euclidean", "cosine", "inner_product")
ALGORITHM = "brute"
MIN_THREADED_NEIGHBORS = 1 << 18


class CudaEngine(Engine):
    """Searches on one NVIDIA GPU.

    The calling thread drives it: one thread keeps a GPU busy, and on this one the caller's CUDA
    stream and Ctrl-C apply.
    """

    name = ALGORITHM

    @staticmethod
    def check_request(algorithm: str, metric: Metric, *, is_sparse: bool) -> None:
        if metric.name not in METRICS:
            raise ValueError(
                f"device='cuda' cannot serve the metric {metric.name}, with these parameters; "
                f"use {', '.join(METRICS)}, with no weights, or device='cpu'."
            )
        if algorithm not in ("auto", ALGORITHM):
            raise ValueError(
                f"device='cuda' cannot serve algorithm={algorithm!r}; "
                f"use auto or {ALGORITHM}, or device='cpu'."
            )
        if is_sparse:
            raise ValueError(
                "device='cuda' cannot serve sparse training rows; "
                "pass X.toarray(), or device='cpu'."
            )
        for package in ("torch", "triton"):
            try:
                importlib.import_module(package)
            except ImportError as error:
                raise ValueError(
                    f"device='cuda' needs PyTorch and Triton ({error}). "
                    "In a clone of Tonari, run: pip install '.[gpu]'. Or use device='cpu'."
                ) from None
        from tonari.search.cuda import device

        device.check_present()

    @staticmethod
    def as_table(data: Any, name: str) -> Table:
        if is_tensor(data) and tensors.can_stay(data):
            return data.detach()
        return Engine.as_table(data, name)

    @staticmethod
    def stored_copy(table: Table, metric: Metric, workers: Workers, *, copy: bool = True) -> Table:
        if not is_tensor(table):
            return Engine.stored_copy(table, metric, workers, copy=copy)
        from tonari.search.cuda.sharded_rows import owned_copy

        return owned_copy(CudaEngine.checked_queries(table, "X", metric, workers))

    @staticmethod
    def checked_queries(table: Table, name: str, metric: Metric, workers: Workers) -> Table:
        if not is_tensor(table):
            return Engine.checked_queries(table, name, metric, workers)
        if not tensors.is_surely_valid(table, metric):
            Engine.checked_queries(on_host(table), name, metric, workers)  # it words the refusal
        return table

    def __init__(self, rows: Table, metric: Metric, algorithm: str, workers: Workers) -> None:
        from tonari.search.cuda.sharded_rows import ShardedRows

        self._rows = ShardedRows(rows, metric)

    def nearest(
        self, queries: Table, k: int, eps: float, consume: Consumer, workers: Workers
    ) -> None:
        for positions, block in self._blocks(queries, k):
            _consume_on_threads(positions, self._rows.nearest(block, k), consume, workers)

    def within(
        self, queries: Table, radius: float, consume: RangeConsumer, workers: Workers
    ) -> None:
        for positions, block in self._blocks(queries, 1):
            consume(positions, self._rows.within(block, radius))

    def _blocks(self, queries: Table, k: int) -> Iterator[tuple[Array, Table]]:
        advance = progress.reporter(queries.shape[0])
        for span in spans(queries.shape[0], self._rows.block_queries(k)):
            yield np.arange(span.start, span.stop), queries[span]
            advance(span.stop - span.start)


def _consume_on_threads(
    positions: Array, result: SearchResult, consume: Consumer, workers: Workers
) -> None:
    """Split a block's result over threads, since a GPU is faster than one can take it."""

    def consume_part(span: slice) -> None:
        work = result.work * (span.start == 0)
        consume(positions[span], SearchResult(result.distances[span], result.indices[span], work))

    parts = spans(len(positions), max(1, MIN_THREADED_NEIGHBORS // result.indices.shape[1]))
    workers.run(consume_part, parts, is_brief=len(parts) == 1)
