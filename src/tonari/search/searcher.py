"""`Searcher`, through which the rest of Tonari searches. `Index` is its public wrapper."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy

from tonari._utils import checks
from tonari._utils.arrays import Array, Table, issparse, sample_of, stacked
from tonari._utils.torch_input import on_host
from tonari._utils.workers import Workers, spans, thread_count
from tonari.search import algorithms, metrics, validation
from tonari.search.cpu.engine import CpuEngine
from tonari.search.cuda.engine import CudaEngine
from tonari.search.engine import Consumer, Engine, Ranges, SearchResult
from tonari.search.metrics.metric import Metric
from tonari.search.neighborhoods import NO_ROW, Neighborhoods, in_order, joined
from tonari.search.radius import TRIAL_QUERIES, PairLimit, checked_radii

ENGINES: dict[str, type[Engine]] = {"cpu": CpuEngine, "cuda": CudaEngine}
DEVICES = tuple(ENGINES)
RADIUS_GROUPS = 64  # queries with their own radii are searched in groups, each with its widest

NeighborhoodConsumer: TypeAlias = Callable[[Array, Neighborhoods], None]


class SearchOptions(NamedTuple):
    metric: Any
    p: Any
    metric_params: Mapping[str, Any] | None
    algorithm: str
    device: str


def as_table(data: Any, name: str, device: str) -> Table:
    """View the user's data as a real 2-D table. A tensor stays on a GPU that will search it."""
    checks.check_choice("device", device, DEVICES)
    return ENGINES[device].as_table(data, name)


class Searcher:
    """Checks the input of searches, owns a copy of the rows, and builds an engine on first use.

    `stored` is that copy. It, and checked queries, are tensors where they came on a GPU and the
    device is "cuda"; `rows` and all results are always on the host. With `copy=False`, `stored`
    may be X itself, which nothing may change afterwards.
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
        copy: bool = True,
    ) -> None:
        checks.check_choice("algorithm", algorithm, algorithms.NAMES)
        table = as_table(X, "X", device)
        resolved = metrics.resolve(metric, p, metric_params, table.shape[1])
        options = SearchOptions(metric, p, metric_params, algorithm, device)
        self._set_up(options, resolved, tuple(table.shape), n_jobs)
        self.stored = self._checked_copy(table, copy)

    def _set_up(
        self, options: SearchOptions, metric: Metric, shape: tuple[int, ...], n_jobs: int | None
    ) -> None:
        self.options, self.metric, self.shape, self.n_jobs = options, metric, shape, n_jobs
        self._engine_type = ENGINES[options.device]
        self._engine: Engine | None = None

    def _checked_copy(self, table: Table, copy: bool) -> Table:
        is_sparse = issparse(table)
        self._engine_type.check_request(self.options.algorithm, self.metric, is_sparse=is_sparse)
        return self._engine_type.stored_copy(table, self.metric, self._workers(), copy=copy)

    def __len__(self) -> int:
        return self.shape[0]

    @functools.cached_property
    def rows(self) -> Table:
        """The stored rows, on the host."""
        return on_host(self.stored)

    def over(self, rows: Any, *, copy: bool = True) -> "Searcher":
        """A searcher with the same options, over other rows."""
        return Searcher(rows, **self.options._asdict(), n_jobs=self.n_jobs, copy=copy)

    def over_more(self, X: Any) -> "Searcher":
        """As `over`, for rows that are to join these, and so must have their columns and form."""
        if self.metric.is_precomputed:
            raise ValueError(
                "Rows cannot be added under metric='precomputed'. Index the whole, square matrix."
            )
        table = self._with_own_columns(X, "X")
        if issparse(self.stored):
            return self.over(scipy.sparse.csr_matrix(table, dtype=np.float64))
        return self.over(table.toarray() if issparse(table) else table)

    def take(self, rows: Array) -> "Searcher":
        return self.over(self.stored[rows], copy=False)

    def followed_by(self, *others: "Searcher") -> "Searcher":
        return self.over(stacked(self.rows, *(other.rows for other in others)), copy=False)

    def _workers(self) -> Workers:
        checks.check_n_jobs(self.n_jobs)
        return Workers(thread_count(self.n_jobs))

    def engine(self) -> Engine:
        """Return the engine, building it if this is the first call."""
        # With no lock, two threads may both build it; a lock could be left held by a fork.
        if self._engine is None:
            workers = self._workers()
            algorithm = self.options.algorithm
            self._engine = self._engine_type(self.stored, self.metric, algorithm, workers)
        return self._engine

    @property
    def algorithm(self) -> str:
        """The algorithm in use; never "auto"."""
        return self.engine().name

    def prepare(self) -> None:
        """Build the index now, for a caller that expects many queries and wants none to wait."""
        self.engine().prepare(self._workers())

    def checked_queries(self, Q: Any, name: str = "Q") -> Table | None:
        """Check queries for the methods below. None stands for each row, with that row left out."""
        if Q is None:
            return None
        table = self._with_own_columns(Q, name)
        return self._engine_type.checked_queries(table, name, self.metric, self._workers())

    def _with_own_columns(self, data: Any, name: str) -> Table:
        table = self._engine_type.as_table(data, name)
        if table.shape[1] != self.shape[1]:
            raise ValueError(
                f"{name} has {table.shape[1]} columns, but the training rows have "
                f"{self.shape[1]}. Pass the same columns, in the same order."
            )
        return table

    def count(self, queries: Table | None) -> int:
        """The number of queries."""
        return len(self) if queries is None else int(queries.shape[0])

    def checked_k(self, queries: Table | None, k: Any, name: str = "k") -> int:
        """Check that there are k rows for each query to find."""
        rows = self.shape[0] - (queries is None)
        if checks.check_count(name, k) > rows:
            others = " other" if queries is None else ""
            raise ValueError(
                f"{name} is {k}, but there are only {rows}{others} training rows "
                f"(n_samples = {self.shape[0]}). Use a smaller {name}, or more rows."
            )
        return int(k)

    def each_block(self, queries: Table | None, k: int, eps: float, consume: Consumer) -> None:
        """Give `consume` the k nearest rows of every query, a block of queries at a time."""
        k, eps = self.checked_k(queries, k), checks.check_not_negative("eps", eps)
        if eps:
            checks.check_true_distance(self.metric.name, "eps")

        def check_and_consume(positions: Array, result: SearchResult) -> None:
            if queries is None:
                result = without_own_row(result, positions)
            validation.check_distances(result.distances, result.indices, self.metric)
            consume(positions, result)

        table, length = (self.stored, k + 1) if queries is None else (queries, k)
        self._search(table, length, eps, check_and_consume)

    def _search(self, queries: Table, k: int, eps: float, consume: Consumer) -> None:
        self.engine().nearest(queries, k, eps, consume, self._workers())

    def nearest(self, queries: Table | None, k: int, eps: float = 0.0) -> SearchResult:
        """Find the k nearest rows of every query."""
        shape = self.count(queries), self.checked_k(queries, k)
        distances, indices, work = np.empty(shape), np.empty(shape, np.int64), []

        def keep(positions: Array, result: SearchResult) -> None:
            distances[positions], indices[positions] = result.distances, result.indices
            work.append(result.work)

        self.each_block(queries, k, eps, keep)
        return SearchResult(distances, indices, sum(work, np.zeros(2, np.int64)))

    def each_within(
        self, queries: Table | None, radius: Any, consume: NeighborhoodConsumer
    ) -> None:
        """Give `consume` all rows at most `radius` away, for a few queries at a time.

        `radius` is one number, or one for each query. Calls come on any thread, in any order.
        """
        radii = checked_radii(radius, self.count(queries))
        if len(radii) and radii.min() == radii.max():
            self._within_some(queries, None, radii, consume)
            return
        order = np.argsort(radii)
        for span in spans(len(order), max(RADIUS_GROUPS, len(order) // RADIUS_GROUPS)):
            self._within_some(queries, order[span], radii, consume)

    def _within_some(
        self,
        queries: Table | None,
        chosen: Array | None,
        radii: Array,
        consume: NeighborhoodConsumer,
    ) -> None:
        """Search for the queries at the `chosen` positions, or for all."""
        checks.check_true_distance(self.metric.name, "A radius")

        def sort_and_consume(positions: Array, ranges: Ranges) -> None:
            positions = positions if chosen is None else chosen[positions]
            own_rows = positions if queries is None else np.full(len(positions), NO_ROW)
            found = in_order(ranges, radii[positions], own_rows)
            validation.check_distances(found.distances, found.indices, self.metric)
            consume(positions, found)

        table = self.stored if queries is None else queries
        table, widest = (
            (table, radii[0]) if chosen is None else (table[chosen], radii[chosen].max())
        )
        self.engine().within(table, float(widest), sort_and_consume, self._workers())

    def within(self, queries: Table | None, radius: Any) -> Neighborhoods:
        """Find all rows at most `radius` away, unless they are more than memory holds."""
        count = self.count(queries)
        radii, limit = checked_radii(radius, count), PairLimit(count * self.shape[0])
        sizes: list[Array] = []
        if limit.is_in_reach and count > 4 * TRIAL_QUERIES:
            self._within_some(
                queries,
                sample_of(count, TRIAL_QUERIES),
                radii,
                lambda _positions, found: sizes.append(np.diff(found.starts)),
            )
            limit.check_trial(np.concatenate(sizes), count)
        parts, totals = [], []

        def keep(positions: Array, found: Neighborhoods) -> None:
            totals.append(len(found.indices))
            limit.check(sum(totals))
            parts.append((positions, found))

        self.each_within(queries, radii, keep)
        return joined(parts, count)


def without_own_row(result: SearchResult, positions: Array) -> SearchResult:
    """Drop each query's own row or, where earlier duplicates have crowded it out, the last one."""
    is_other = result.indices != positions[:, None]
    is_other[:, -1] &= ~is_other.all(axis=1)
    shape = len(positions), -1
    return SearchResult(
        result.distances[is_other].reshape(shape),
        result.indices[is_other].reshape(shape),
        result.work,
    )
