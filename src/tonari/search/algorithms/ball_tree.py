"""The ball tree: branch and bound on a hierarchy of clusters (Fukunaga and Narendra).

It needs only the triangle inequality, so it works on the one distance itself. "Lengths" here are
distances, or their roots for the metrics that are squares, such as cosine.
"""

from typing import NamedTuple

import numpy as np

from tonari._numba.jit import inline, int64, kernel
from tonari._numba.scalars import is_set
from tonari._utils.arrays import Array
from tonari._utils.workers import Workers
from tonari.search.algorithms.protocol import Traceable
from tonari.search.collector import EXAMINED, VERIFIED, Collector, needed, offer, worst
from tonari.search.metrics.metric import Metric
from tonari.search.metrics.verifier import Verifier, bind, distance
from tonari.search.rows import Rows
from tonari.search.trace import (
    SKIP_NODE,
    SKIP_ROW,
    VERIFY_ROW,
    VISIT_NODE,
    Log,
    Node,
    Step,
    record,
    steps_of,
)
from tonari.search.trees.ball_build import ClusterTree, Ruler, build_clusters, length_of, ruler_for

LEAF_SIZE = 48
PICTURE_LEAF_SIZE = 6


class Stack(NamedTuple):
    """The nodes that a search has yet to visit."""

    nodes: Array
    lengths: Array  # from the query to each node's centre


@inline
def _widened(ruler: Ruler, two_sides: float) -> float:
    """The longest that the computed third side of a triangle can be."""
    return two_sides * ruler.slack + ruler.pad


@inline
def _scan_leaf(
    tree: ClusterTree,
    ruler: Ruler,
    verifier: Verifier,
    queries: Array,
    query: int,
    collector: Collector,
    leaf: int,
    to_centre: float,
    log: Log | None,
) -> None:
    """Verify a leaf's rows, but for those that their own distance to the centre rules out."""
    reach = length_of(ruler, needed(collector, query))
    collector.work[EXAMINED] += tree.spans[leaf, 1] - tree.spans[leaf, 0]
    for slot in range(tree.spans[leaf, 0], tree.spans[leaf, 1]):
        row, own = tree.order[slot], tree.to_centre[slot]
        limit = _widened(ruler, min(own, to_centre) + reach)
        if max(own, to_centre) > limit:
            if log is not None:
                record(log, SKIP_ROW, row, max(own, to_centre), limit)
            continue
        found = distance(verifier, queries, query, row)
        collector.work[VERIFIED] += 1
        if log is not None:
            record(log, VERIFY_ROW, row, found, worst(collector, query))
        if not found > worst(collector, query):
            offer(collector, query, found, row)
            reach = length_of(ruler, needed(collector, query))


@kernel
def _search(
    tree: ClusterTree,
    ruler: Ruler,
    verifier: Verifier,
    centres: Verifier,
    queries: Array,
    collector: Collector,
    stack: Stack,
    log: Log | None,
) -> None:
    for query in range(len(queries)):
        stack.nodes[0], top = 0, 0
        stack.lengths[0] = length_of(ruler, distance(centres, queries, query, int64(0)))
        while top >= 0 and not is_set(collector.stop):
            node, to_centre = stack.nodes[top], stack.lengths[top]
            top -= 1
            limit = _widened(ruler, tree.radii[node] + length_of(ruler, needed(collector, query)))
            if log is not None:
                record(log, SKIP_NODE if to_centre > limit else VISIT_NODE, node, to_centre, limit)
            if to_centre > limit:
                continue
            child = tree.first_child[node]
            if child < 0:
                _scan_leaf(tree, ruler, verifier, queries, query, collector, node, to_centre, log)
                continue
            first = length_of(ruler, distance(centres, queries, query, child))
            second = length_of(ruler, distance(centres, queries, query, child + 1))
            nearer = int64(second < first)
            stack.nodes[top + 1], stack.lengths[top + 1] = child + 1 - nearer, max(first, second)
            stack.nodes[top + 2], stack.lengths[top + 2] = child + nearer, min(first, second)
            top += 2


class BallTree(Traceable):
    """Searches a tree of clusters, under any metric that obeys the triangle inequality."""

    block_size = 256

    def __init__(self, rows: Rows, workers: Workers, *, for_picture: bool = False) -> None:
        metric = rows.metric
        assert metric.function is not None
        self._ruler, self._verifier = ruler_for(metric), rows.verifier()
        leaf_size = PICTURE_LEAF_SIZE if for_picture else LEAF_SIZE
        self._tree, self._depth = build_clusters(rows, leaf_size, workers)
        self._centres = bind(metric.function, metric.parameters, self._tree.centres)

    @staticmethod
    def serves(metric: Metric) -> bool:
        is_below_one = metric.embedding is not None and metric.embedding.p < 1
        return metric.rounding is not None and not is_below_one

    def search(self, queries: Array, collector: Collector, log: Log | None = None) -> None:
        stack = Stack(np.empty(self._depth + 1, np.int64), np.empty(self._depth + 1))
        _search(
            self._tree, self._ruler, self._verifier, self._centres, queries, collector, stack, log
        )

    def explain(
        self, query: Array, collector: Collector, log: Log
    ) -> tuple[list[Step], dict[int, Node]]:
        self.search(query, collector, log)
        tree = self._tree
        nodes = {
            node: Node(
                tree.order[slice(*tree.spans[node])],
                {"centre": tree.centres[node], "radius": float(tree.radii[node])},
                (child, child + 1) if child >= 0 else (),
            )
            for node, child in enumerate(tree.first_child.tolist())
        }
        return steps_of(log), nodes
