"""Runs screens from the coarsest up. Each gets the queries that the last could not finish."""

import functools
from collections.abc import Callable, Sequence
from typing import Generic, Protocol, TypeAlias, TypeVar

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.lazy import Lazy
from tonari.search.collector import Collector, new_collector

Search: TypeAlias = Callable[[Array, Collector], None]

REST = 8  # a stage that fails most of some queries is passed over for this many times as many


class Attempting(Protocol):
    def attempt(self, queries: Array, collector: Collector) -> Array:
        """Find the queries' neighbors. Returns whether each is left for the next stage."""


Screen = TypeVar("Screen", bound=Attempting, covariant=True)


class Stage(Generic[Screen]):
    """One screen, which is built for the first query that reaches it, and rests after failing.

    Its counts are not locked, since a lost update changes only the speed.
    """

    def __init__(self, screen: Lazy[Screen]) -> None:
        self.screen, self._resting = screen, 0
        self._failing = 0  # by how many the latest failures outnumber the successes

    def attempt(self, queries: Array, collector: Collector) -> Array:
        if self._resting > 0:
            self._resting -= len(queries)
            return np.ones(len(queries), bool)
        is_unfinished = self.screen.get().attempt(queries, collector)
        failed = int(np.count_nonzero(is_unfinished))
        self._failing = max(self._failing + 2 * failed - len(queries), 0)
        if self._failing > 1:
            self._resting, self._failing = REST * max(len(queries), self._failing), 0
        return is_unfinished


def hand_on(is_unfinished: Array, search: Search, queries: Array, collector: Collector) -> None:
    """Start the unfinished queries afresh, with another search."""
    left = np.flatnonzero(is_unfinished)
    if len(left) and not collector.stop[0]:
        settings = {"radius": collector.radius, "eps": collector.eps}
        part = new_collector(len(left), collector.rows.shape[1], collector.stop, **settings)
        search(queries[left], part._replace(work=collector.work))
        collector.distances[left], collector.rows[left] = part.distances, part.rows
        collector.counts[left] = part.counts


def step_up(
    stages: Sequence[Stage[Attempting]], last: Search, queries: Array, collector: Collector
) -> None:
    """Try each of the `stages` in turn. `last` finishes any query that is left."""
    if stages:
        finer = functools.partial(step_up, stages[1:], last)
        hand_on(stages[0].attempt(queries, collector), finer, queries, collector)
    else:
        last(queries, collector)
