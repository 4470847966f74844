"""Searches on the processor, building and compiling no more than the queries so far repay."""

import contextlib
import functools
from typing import Any, NamedTuple

import numpy as np

from tonari._numba import handover
from tonari._utils.arrays import Array, Table, issparse
from tonari._utils.blas_threads import one_blas_thread
from tonari._utils.lazy import Lazy
from tonari._utils.workers import Workers
from tonari.search import algorithms, costs, planner
from tonari.search.algorithms.blas import Blas
from tonari.search.algorithms.naive import Naive, NaiveInParts
from tonari.search.algorithms.sparse_blas import SparseBlas
from tonari.search.cpu.blocks import naive_work, run_in_blocks
from tonari.search.cpu.distinct import DistinctSearch
from tonari.search.cpu.duplicates import Duplicates, find_duplicates
from tonari.search.engine import Consumer, Engine, RangeConsumer
from tonari.search.metrics.metric import Metric
from tonari.search.rows import Rows

PROBED_QUERIES = 4  # enough to take the path of a batch
MAX_UNSCREENED_WORK = 1 << 19  # a screen takes as long to start

_HANDOVER = handover.Handover(patience=6.0)  # a screen takes about twice as long to compile
_LOADED: set[Any] = set()  # each kind of search whose kernels this process holds


class Plan(NamedTuple):
    """The algorithm to build, and the distinct rows to build it on."""

    name: str
    rows: Rows
    duplicates: Duplicates | None


def _make_plan(rows: Rows, algorithm: str, _workers: Workers) -> Plan:
    is_sparse, duplicates = issparse(rows.values), None
    if rows.metric.function and not is_sparse and algorithm != "naive":
        duplicates = find_duplicates(rows.values, rows.threads)
    if duplicates:
        rows = Rows(
            rows.values.take(duplicates.rows[duplicates.starts[:-1]], axis=0),
            rows.metric,
            rows.threads,
        )
    if algorithm == "auto":
        algorithm = planner.choose(rows, algorithms.serving(rows.metric, is_sparse=is_sparse))
    return Plan(algorithm, rows, duplicates)


def _build(plan: Lazy[Plan], workers: Workers) -> DistinctSearch:
    name, rows, duplicates = plan.get()
    able = algorithms.serving(rows.metric, is_sparse=issparse(rows.values))
    return DistinctSearch(able[name](rows, workers), duplicates)


def _unscreened(rows: Rows, workers: Workers) -> DistinctSearch:
    return DistinctSearch(NaiveInParts(rows, workers))


class CpuEngine(Engine):
    """Searches on the processor's cores.

    Under `auto`, the first few queries get a naive scan in place of a build, and small work gets
    NumPy in place of the compiler.
    """

    @staticmethod
    def check_request(algorithm: str, metric: Metric, *, is_sparse: bool) -> None:
        able = algorithms.serving(metric, is_sparse=is_sparse)
        if not able:
            raise ValueError(
                f"The metric {metric.name} does not take sparse input. Use euclidean, sqeuclidean, "
                "cosine, manhattan or a callable, with no weights, or pass X.toarray()."
            )
        if algorithm != "auto" and algorithm not in able:
            what = (
                "sparse input" if is_sparse else f"the metric {metric.name}, with these parameters"
            )
            raise ValueError(
                f"algorithm={algorithm!r} cannot serve {what}; use auto, {', '.join(able)}."
            )

    def __init__(self, rows: Table, metric: Metric, algorithm: str, workers: Workers) -> None:
        self._rows, self._is_sparse = Rows(rows, metric, workers.threads), issparse(rows)
        self._plan = Lazy(functools.partial(_make_plan, self._rows, algorithm), workers)
        self._index = Lazy(functools.partial(_build, self._plan), workers)
        self._naive = Lazy(functools.partial(_unscreened, self._rows), workers)
        self._blas = Lazy(
            functools.partial(SparseBlas if self._is_sparse else Blas, self._rows), workers
        )
        self._may_wait = algorithm == "auto" and Naive.serves(metric)
        self._asked = 0.0  # queries so far, each weighted by the cost of its metric

    @property
    def name(self) -> str:
        return self._plan.get().name

    def prepare(self, workers: Workers) -> None:
        self._may_wait = False
        if self._rows.metric.function and not self._index.is_built:
            self._probe(self._index.get(), self._rows.values)

    def nearest(
        self, queries: Table, k: int, eps: float, consume: Consumer, workers: Workers
    ) -> None:
        if not queries.shape[0]:
            return
        chosen = self._nearest_by(queries, k)

        def search(positions: Array, block: Table) -> None:
            consume(positions, chosen.nearest(self._rows.as_queries(block), k, eps, workers.stop))

        with one_blas_thread() if isinstance(chosen.algorithm, Blas) else contextlib.nullcontext():
            run_in_blocks(search, queries, k, self._rows, chosen.algorithm, workers)

    def within(
        self, queries: Table, radius: float, consume: RangeConsumer, workers: Workers
    ) -> None:
        chosen, room = self._compiled(queries.shape[0]).get(), list[int]()

        def search(positions: Array, block: Table) -> None:
            for some, found in chosen.within(
                self._rows.as_queries(block), radius, room, workers.stop
            ):
                consume(positions[some], found)

        run_in_blocks(search, queries, 1, self._rows, chosen.algorithm, workers)

    def _compiled(self, count: int) -> Lazy[DistinctSearch]:
        """What takes so many more queries: the index, or a naive scan while that costs less."""
        if self._is_sparse or not self._may_wait:
            return self._index
        if naive_work(count, self._rows) <= MAX_UNSCREENED_WORK:
            return self._naive
        self._asked += count * self._rows.metric.cost
        return self._naive if self._asked <= costs.QUERIES_PER_BUILD else self._index

    def _nearest_by(self, queries: Table, k: int) -> DistinctSearch:
        metric, compiled = self._rows.metric, self._compiled(queries.shape[0])
        if not (self._may_wait and Blas.serves(metric)):
            return compiled.get()

        def load_kernels() -> None:
            search = compiled.get()
            kind = type(search.algorithm), metric.function, self._rows.values.dtype
            if kind not in _LOADED:
                self._probe(search, queries)
                _LOADED.add(kind)

        def seconds() -> float:
            return self._blas.get().seconds(queries, k, _HANDOVER.patience)

        is_compiled = _HANDOVER.ran(load_kernels, seconds)
        return compiled.get() if is_compiled else DistinctSearch(self._blas.get())

    def _probe(self, search: DistinctSearch, queries: Table) -> None:
        """Search for a few queries, so that the first screen is built and its kernels loaded."""
        some = queries[np.arange(PROBED_QUERIES) % queries.shape[0]]
        k = min(costs.TYPICAL_K, self._rows.count)
        own_stop = Workers(1).stop  # a probe that fails must not stop the search itself
        search.nearest(self._rows.as_queries(some), k, 0.0, own_stop)
