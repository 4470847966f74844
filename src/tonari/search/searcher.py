"""Input checks, threads, blocks and progress, once for all algorithms.

This is the search layer's face to the rest of Tonari; `Index` is its public part.
"""

import functools
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import scipy.sparse

from tonari._utils import checks, progress
from tonari._utils.arrays import Array, Table
from tonari._utils.tensors import is_tensor, on_host
from tonari._utils.workers import Workers, spans, thread_count
from tonari.search import algorithms, cuda, metrics, validation
from tonari.search.cuda import tensors
from tonari.search.engine import (
    MAX_BLOCK_NEIGHBORS,
    Engine,
    Pairs,
    SearchResult,
    check_algorithm,
    concatenated,
)

if TYPE_CHECKING:
    from tonari.search.cuda.engine import CudaEngine

# Gets (query numbers, their lists), on any thread and in any order.
Consumer: TypeAlias = Callable[[Array, SearchResult], None]
# Gets (query numbers, those queries, the flag that asks it to stop).
BlockSearch: TypeAlias = Callable[[Array, Table, Array], None]

DEVICES = ("cpu", "cuda")
BATCH_VALUES = 1 << 24  # queries are put in order this much at a time
BLOCK_VALUES = 1 << 20
# Up to this many columns' worth of distances take well under a second, even if none is skipped.
BRIEF_WORK = 1 << 29
SMALLEST_SHARED_WORK = 1 << 26
SMALLEST_SHARED_LISTS = 1 << 18  # entries


class Searcher:
    """Owns a checked copy of the rows, and builds its engine on first use.

    `stored` is that copy. It, and checked queries, are tensors where they came on a GPU and the
    device is "cuda"; `rows` and all results are always on the host.
    """

    def __init__(
        self,
        X: Any,
        metric: Any = "minkowski",
        p: Any = 2,
        metric_params: Mapping[str, Any] | None = None,
        *,
        algorithm: str = "auto",
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        checks.check_choice("algorithm", algorithm, algorithms.NAMES)
        checks.check_choice("device", device, DEVICES)
        self.n_jobs, self._algorithm, self._device = n_jobs, algorithm, device
        table = tensors.as_table(X, "X", device)
        self.metric = metrics.resolve(metric, p, metric_params, table.shape[1])
        check = cuda.check_request if device == "cuda" else check_algorithm
        check(algorithm, self.metric, is_sparse=scipy.sparse.issparse(table))
        self.stored = self._stored_copy(table)
        self._engine: Engine | CudaEngine | None = None

    def _stored_copy(self, table: Table) -> Table:
        if not is_tensor(table):
            return validation.stored_copy(table, self.metric, self._workers())
        from tonari.search.cuda.engine import owned_copy

        return owned_copy(tensors.checked(table, "X", self.metric, self._workers()))

    @functools.cached_property
    def rows(self) -> Table:
        return on_host(self.stored)

    def _workers(self) -> Workers:
        checks.check_n_jobs(self.n_jobs)
        return Workers(thread_count(self.n_jobs))

    def engine(self) -> "Engine | CudaEngine":
        # With no lock, two threads may both build it; a lock could be left held by a fork.
        if self._engine is None:
            self._engine = self._new_engine()
        return self._engine

    def _new_engine(self) -> "Engine | CudaEngine":
        if self._device == "cpu":
            return Engine(self.rows, self.metric, self._algorithm, self._workers())
        from tonari.search.cuda.engine import CudaEngine

        return CudaEngine(self.stored, self.metric)

    def checked_queries(self, Q: Any, name: str = "Q") -> Table | None:
        """Queries for the methods below. None stands for each row, with that row left out."""
        if Q is None:
            return None
        table = tensors.as_table(Q, name, self._device)
        if table.shape[1] != self.stored.shape[1]:
            raise ValueError(
                f"{name} has {table.shape[1]} columns, but the training rows have "
                f"{self.stored.shape[1]}. Pass the same columns, in the same order."
            )
        return tensors.checked(table, name, self.metric, self._workers())

    def count(self, queries: Table | None) -> int:
        return int((self.stored if queries is None else queries).shape[0])

    def checked_k(self, queries: Table | None, k: Any, name: str = "k") -> int:
        rows = self.stored.shape[0] - (queries is None)
        if checks.check_count(name, k) > rows:
            others = " other" * (queries is None)
            raise ValueError(
                f"{name} is {k}, but there are only {rows}{others} training rows "
                f"(n_samples = {self.stored.shape[0]}). Use a smaller {name}, or more rows."
            )
        return int(k)

    def each_block(self, queries: Table | None, k: int, eps: float, consume: Consumer) -> None:
        """Hand `consume` the k nearest rows of all queries, a block at a time."""
        k, eps = self.checked_k(queries, k), checks.check_not_negative("eps", eps)
        engine, length = self.engine(), k + (queries is None)

        def hand_over(numbers: Array, lists: SearchResult) -> None:
            consume(numbers, _without_own_row(lists, numbers) if queries is None else lists)

        def search(numbers: Array, block: Table, stop: Array) -> None:
            if isinstance(engine, Engine):
                hand_over(numbers, engine.nearest(block, length, eps, stop))
            else:
                _share_out(numbers, engine.nearest(block, length), hand_over, self._workers())

        self._run(queries, k, search)

    def nearest(self, queries: Table | None, k: int, eps: float = 0.0) -> SearchResult:
        shape = self.count(queries), self.checked_k(queries, k)
        distances, indices, work = np.empty(shape), np.empty(shape, np.int64), []

        def keep(numbers: Array, lists: SearchResult) -> None:
            distances[numbers], indices[numbers] = lists.distances, lists.indices
            work.append(lists.work)

        self.each_block(queries, k, eps, keep)
        return SearchResult(distances, indices, sum(work, np.zeros(2, np.int64)))

    def within(self, queries: Table | None, radius: float) -> Pairs:
        """All rows at most `radius` away, ordered by query, then distance, then row."""
        radius = checks.check_not_negative("radius", radius, allow_infinity=True)
        engine, parts = self.engine(), []

        def search(numbers: Array, block: Table, stop: Array) -> None:
            owners, distances, indices = (
                engine.within(block, radius, stop)
                if isinstance(engine, Engine)
                else engine.within(block, radius)
            )
            order = np.lexsort((indices, distances, owners))
            if queries is None:
                order = order[indices[order] != numbers[owners[order]]]
            parts.append(Pairs(numbers[owners[order]], distances[order], indices[order]))

        self._run(queries, 1, search)
        pairs = concatenated(parts)
        order = np.argsort(pairs.queries, kind="stable")
        return Pairs(*(field[order] for field in pairs))

    def _run(self, queries: Table | None, k: int, search: BlockSearch) -> None:
        table, engine = self.stored if queries is None else queries, self.engine()
        if isinstance(engine, Engine):
            self._run_on_threads(engine, table, k, search)
            return
        # One thread keeps a GPU busy, and on this one the caller's CUDA stream and Ctrl-C apply.
        stop, advance = self._workers().stop, progress.reporter(table.shape[0])
        for span in spans(table.shape[0], engine.block_queries(k + 1)):
            search(np.arange(span.start, span.stop), table[span], stop)
            advance(span.stop - span.start)

    def _run_on_threads(self, engine: Engine, table: Table, k: int, search: BlockSearch) -> None:
        workers, (count, columns) = self._workers(), table.shape
        is_dense = not scipy.sparse.issparse(table)
        stays_sparse = not is_dense and scipy.sparse.issparse(self.rows)
        width = 1 if stays_sparse else columns
        work = count * (self.rows.size + 32 * self.rows.shape[0]) * self.metric.cost
        threads = 1 if work < SMALLEST_SHARED_WORK else workers.threads
        largest = max(1, min(engine.block_size, MAX_BLOCK_NEIGHBORS // k, BLOCK_VALUES // width))
        advance = progress.reporter(count)

        def search_block(numbers: Array) -> int:
            is_plain = is_dense and table.flags.carray  # `take` would copy any other array whole
            search(
                numbers, table.take(numbers, axis=0) if is_plain else table[numbers], workers.stop
            )
            return len(numbers)

        for batch in spans(count, max(largest, BATCH_VALUES // (width + 4))):
            order = engine.arrange(table[batch], workers) if is_dense else None
            numbers = (
                np.arange(batch.start, batch.stop)
                if order is None
                else batch.start + order.astype(np.int64)
            )
            rounds = -(-len(numbers) // (largest * threads))
            blocks = [
                numbers[span]
                for span in spans(len(numbers), -(-len(numbers) // (rounds * threads)))
            ]
            # A user's function need not be thread-safe, and Ctrl-C reaches it on this thread.
            is_brief = self.metric.is_python or (
                work < BRIEF_WORK and min(threads, len(blocks)) == 1
            )
            workers.run(search_block, blocks, is_brief=is_brief, on_done=advance)


def _share_out(numbers: Array, lists: SearchResult, consume: Consumer, workers: Workers) -> None:
    """A GPU's lists come faster than one thread can take them."""

    def consume_part(span: slice) -> None:
        work = lists.work * (span.start == 0)
        consume(numbers[span], SearchResult(lists.distances[span], lists.indices[span], work))

    parts = spans(len(numbers), max(1, SMALLEST_SHARED_LISTS // lists.indices.shape[1]))
    workers.run(consume_part, parts, is_brief=len(parts) == 1)


def _without_own_row(lists: SearchResult, numbers: Array) -> SearchResult:
    """Drop each query's own row or, where earlier copies have crowded it out, the last one."""
    is_other = lists.indices != numbers[:, None]
    is_other[:, -1] &= ~is_other.all(axis=1)
    shape = len(numbers), -1
    return SearchResult(
        lists.distances[is_other].reshape(shape), lists.indices[is_other].reshape(shape), lists.work
    )
