"""Sorts the rows on one axis, and scans outward until the gap on that axis alone is too large."""

import math
from typing import NamedTuple

import numpy as np

from tonari._numba.jit import inline, kernel
from tonari._numba.scalars import is_set
from tonari._utils.arrays import Array, sample_of
from tonari._utils.workers import Workers
from tonari.search.algorithms.protocol import Traceable
from tonari.search.collector import EXAMINED, NO_RADIUS, VERIFIED, Collector, needed, offer, worst
from tonari.search.metrics.geometry import Reach, radius_for
from tonari.search.metrics.metric import Metric
from tonari.search.metrics.space import COORDINATE_ERROR, UNDERFLOW
from tonari.search.metrics.verifier import Verifier, distance
from tonari.search.rows import Rows
from tonari.search.trace import SKIP_NODE, VERIFY_ROW, Log, Node, Step, record, steps_of

AXIS_SAMPLE = 512
BELOW, ABOVE = range(2)


class Line(NamedTuple):
    """The rows, sorted on one axis."""

    positions: Array  # (rows + 2,) float64, rising, with an infinity at each end
    order: Array  # (rows + 2,) int64: the row at each position
    reach: Reach


@inline
def _gap_limit(reach: Reach, position: float, collector: Collector, query: int) -> float:
    radius = radius_for(reach, needed(collector, query))
    error = 2 * COORDINATE_ERROR * (abs(position) + radius) + UNDERFLOW
    return min(radius + error, 1e300)  # below the gap to either end


@inline
def _visit(
    verifier: Verifier, queries: Array, query: int, row: int, collector: Collector, log: Log | None
) -> None:
    found = distance(verifier, queries, query, row)
    if log is not None:
        record(log, VERIFY_ROW, row, found, worst(collector, query))
    offer(collector, query, found, row)
    collector.work[EXAMINED] += 1
    collector.work[VERIFIED] += 1


@kernel
def _search(
    line: Line,
    verifier: Verifier,
    queries: Array,
    positions: Array,
    starts: Array,
    collector: Collector,
    is_seed: Array,
    log: Log | None,
) -> None:
    for query in range(len(queries)):
        # The last query's neighbors give a tight limit at once, if it was nearby.
        seeds = collector.rows[max(query - 1, 0)]
        seeds = seeds[: len(seeds) if query and collector.radius == NO_RADIUS else 0]
        for row in seeds:
            _visit(verifier, queries, query, row, collector, log)
            is_seed[row] = True

        position, below, above = positions[query], starts[query] - 1, starts[query]
        while True:
            if is_set(collector.stop):
                return
            limit = _gap_limit(line.reach, position, collector, query)
            gap_below = position - line.positions[below]
            gap_above = line.positions[above] - position
            if min(gap_below, gap_above) > limit:
                break
            goes_down = gap_below <= gap_above
            row = line.order[below if goes_down else above]
            below, above = below - goes_down, above + (not goes_down)
            if not is_seed[row]:
                _visit(verifier, queries, query, row, collector, log)
        if log is not None:
            record(log, SKIP_NODE, BELOW, gap_below, limit)
            record(log, SKIP_NODE, ABOVE, gap_above, limit)
        for row in seeds:
            is_seed[row] = False


class Sweep(Traceable):
    """Scans outward from the query, along the axis on which the rows spread most."""

    block_size = 2048

    def __init__(self, rows: Rows, workers: Workers, *, for_picture: bool = False) -> None:
        self._space, self._verifier = rows.space(), rows.verifier()
        sample = np.sort(self._space.embed(rows.values, sample_of(rows.count, AXIS_SAMPLE)), axis=0)
        trimmed = len(sample) // 10
        self._axis = int(np.argmax(sample[-1 - trimmed] - sample[trimmed]))
        positions = np.empty(rows.count)

        def locate(span: slice) -> None:
            positions[span] = self._positions(rows.values[span])

        workers.each_piece(locate, rows.count, rows.columns)
        order = np.argsort(positions, kind="stable")
        ends = -math.inf, math.inf
        padded = np.pad(positions[order], 1, constant_values=ends)
        self._line = Line(padded, np.pad(order, 1), self._space.reach(math.inf))

    @staticmethod
    def serves(metric: Metric) -> bool:
        return metric.embedding is not None

    def _positions(self, rows: Array) -> Array:
        return self._space.embed(rows)[:, self._axis].astype(np.float64)

    def search(self, queries: Array, collector: Collector, log: Log | None = None) -> None:
        line, positions = self._line, self._positions(queries)
        starts = np.searchsorted(line.positions, positions)
        is_seed = np.zeros(len(line.order), bool)
        _search(line, self._verifier, queries, positions, starts, collector, is_seed, log)

    def explain(
        self, query: Array, collector: Collector, log: Log
    ) -> tuple[list[Step], dict[int, Node]]:
        self.search(query, collector, log)
        *visits, below, above = steps_of(log, self._length)
        order = self._line.order[1:-1]
        is_left = ~np.isin(order, [step.subject for step in visits])
        is_below = self._line.positions[1:-1] < self._positions(query)
        slabs = {BELOW: order[is_left & is_below], ABOVE: order[is_left & ~is_below]}
        nodes = {
            side: Node(rows, {"axis": self._axis}) for side, rows in slabs.items() if len(rows)
        }
        return visits + [step for step in (below, above) if step.subject in nodes], nodes

    def _length(self, gap: float) -> float:
        return self._space.length_in_row_units(gap)
