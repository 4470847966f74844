"""The base class of search algorithms. Each builds, and searches one block of queries."""

from tonari._utils.arrays import Array, Table
from tonari._utils.workers import Workers
from tonari.search.collector import Collector
from tonari.search.metrics.metric import Metric
from tonari.search.rows import Rows
from tonari.search.trace import Log, Node, Step


class Algorithm:
    """A search structure on dense or sparse rows.

    It holds only what can be rebuilt from the rows. `search` runs on many threads at once.
    """

    block_size: int  # the most queries that `search` gets at once
    is_threaded = False  # whether `search` starts threads itself, and so gets a block at a time

    def __init__(self, rows: Rows, workers: Workers) -> None:
        raise NotImplementedError

    @staticmethod
    def serves(metric: Metric) -> bool:
        """Whether the algorithm can search exactly under this metric."""
        raise NotImplementedError

    def arrange(self, queries: Table, workers: Workers) -> Array | None:
        """Return an order of the queries in which they search faster, if there is one."""
        return None

    def search(self, queries: Table, collector: Collector) -> None:
        """Offer each query all rows that could be its neighbors. Dense queries are float64."""
        raise NotImplementedError


class Traceable(Algorithm):
    """An algorithm that can record its steps, for the explorer."""

    def __init__(self, rows: Rows, workers: Workers, *, for_picture: bool = False) -> None:
        """`for_picture` asks for small leaves and two-way splits, which a reader can follow."""
        raise NotImplementedError

    def explain(
        self, query: Array, collector: Collector, log: Log
    ) -> tuple[list[Step], dict[int, Node]]:
        """Search for one query, of shape (1, columns), and say how."""
        raise NotImplementedError
