"""The interface that the CPU and GPU engines both implement, and the results that they give."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from tonari._utils.arrays import Array, Table
from tonari._utils.torch_input import on_host
from tonari._utils.workers import Workers
from tonari.search import validation
from tonari.search.metrics.metric import Metric

MAX_BLOCK_NEIGHBORS = 1 << 19  # of all the queries in one block, unless one query alone has more


class SearchResult(NamedTuple):
    """The k nearest rows of some queries, nearest first."""

    distances: Array  # (queries, k) float64
    indices: Array  # (queries, k) int64
    work: Array  # rows examined, and rows verified


class Ranges(NamedTuple):
    """Neighbors within a radius, in no order: query i has those from starts[i] to stops[i]."""

    starts: Array
    stops: Array
    distances: Array
    indices: Array


# Each gets the positions of a block's queries, and that block's results. It may be called on any
# thread, and blocks come in any order.
Consumer: TypeAlias = Callable[[Array, SearchResult], None]
RangeConsumer: TypeAlias = Callable[[Array, Ranges], None]


class Engine(ABC):
    """Searches the stored rows on one kind of device.

    The static methods prepare input for that device. They come before the engine is built, which
    waits for the first search.
    """

    @property
    @abstractmethod
    def name(self) -> str:
        """The name of its algorithm."""

    @staticmethod
    @abstractmethod
    def check_request(algorithm: str, metric: Metric, *, is_sparse: bool) -> None:
        """Raise a ValueError that names the remedy, if this device cannot serve the search."""

    @staticmethod
    def as_table(data: Any, name: str) -> Table:
        """View the user's data as a real 2-D table that this engine can read."""
        return validation.as_table(on_host(data), name)

    @staticmethod
    def stored_copy(table: Table, metric: Metric, workers: Workers, *, copy: bool = True) -> Table:
        """Check the values of the training rows, and return a copy to build the engine on."""
        return validation.stored_copy(table, metric, workers, copy=copy)

    @staticmethod
    def checked_queries(table: Table, name: str, metric: Metric, workers: Workers) -> Table:
        """Check the values of the queries, and return them in the form that searches take."""
        return validation.checked_queries(table, name, metric, workers)

    @abstractmethod
    def __init__(self, rows: Table, metric: Metric, algorithm: str, workers: Workers) -> None:
        """Take `rows`, which come from `stored_copy`. Building may wait for the queries."""

    def prepare(self, workers: Workers) -> None:  # noqa: B027 (a GPU's engine puts nothing off)
        """Build and compile now whatever a batch of queries would have to wait for."""

    @abstractmethod
    def nearest(
        self, queries: Table, k: int, eps: float, consume: Consumer, workers: Workers
    ) -> None:
        """Give `consume` the k nearest rows of every query, a block of queries at a time."""

    @abstractmethod
    def within(
        self, queries: Table, radius: float, consume: RangeConsumer, workers: Workers
    ) -> None:
        """Give `consume` all rows within `radius`, a few queries at a time."""
