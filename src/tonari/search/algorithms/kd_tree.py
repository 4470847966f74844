"""The kd-tree: skips each box of rows that is too far from the query.

`trees.kd_build` builds it, and `trees.kd_walk` searches it.
"""

import itertools
import math

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.workers import Workers
from tonari.search.algorithms.protocol import Traceable
from tonari.search.collector import NO_RADIUS, Collector
from tonari.search.metrics.metric import Metric
from tonari.search.metrics.space import COORDINATE_ERROR
from tonari.search.rows import Rows
from tonari.search.trace import Log, Node, Step, steps_of
from tonari.search.trees.kd_build import FAN_OUT, HIGH, LEAF_SIZE, LOW, build_tree
from tonari.search.trees.kd_walk import NO_LIMIT, Screen, new_scratch, walk_all
from tonari.search.trees.partition import partition
from tonari.search.trees.splitting import STACK_SIZE

FEW_COLUMNS = 4
NARROW_LEAF_SIZE, PICTURE_LEAF_SIZE = 64, 6
QUERIES_PER_GROUP = 64
MIN_SORTED_TREE_VALUES = 1 << 16  # a smaller tree stays in cache in any order of queries


class KdTree(Traceable):
    """Searches a tree of bounding boxes, under any metric that has an embedding."""

    block_size = 4096

    def __init__(self, rows: Rows, workers: Workers, *, for_picture: bool = False) -> None:
        self._space, self._verifier = rows.space(), rows.verifier()
        self._norm = self._space.tightest_norm
        self._leaf_size = NARROW_LEAF_SIZE if self._space.columns <= FEW_COLUMNS else LEAF_SIZE
        fan_out = FAN_OUT
        if for_picture:
            self._leaf_size, fan_out = PICTURE_LEAF_SIZE, 2
        self._tree = build_tree(rows.values, self._space, self._leaf_size, fan_out, workers)

    @staticmethod
    def serves(metric: Metric) -> bool:
        return metric.embedding is not None

    def arrange(self, queries: Array, workers: Workers) -> Array | None:
        if len(queries) <= QUERIES_PER_GROUP or len(self._tree.points) < MIN_SORTED_TREE_VALUES:
            return None
        return partition(self._space.embed_all(queries, workers), QUERIES_PER_GROUP, workers).order

    def search(self, queries: Array, collector: Collector, log: Log | None = None) -> None:
        space, tree, k = self._space, self._tree, collector.rows.shape[1]
        slack, power = 1 + (space.columns + 16) * COORDINATE_ERROR, 2 if self._norm == 2 else 1
        shrinkage = space.shrinkage(collector.eps) ** power
        may_trust = collector.radius == NO_RADIUS and space.p == self._norm
        # The volume that holds k rows varies by about 1 / √k of itself.
        leeway = (1 + 3 / math.sqrt(k)) ** (power / space.columns)
        if collector.eps or space.columns > FEW_COLUMNS:
            leeway = 0.0
        screen = Screen(space.reach(self._norm), self._norm, slack, shrinkage, may_trust, leeway)
        frames = len(tree.boxes) if collector.eps else min(len(tree.boxes), STACK_SIZE)
        scratch = new_scratch(frames, k, self._leaf_size)
        points = space.embed(queries)
        walk_all(tree, screen, self._verifier, queries, points, collector, scratch, log)

    def explain(
        self, query: Array, collector: Collector, log: Log
    ) -> tuple[list[Step], dict[int, Node]]:
        self.search(query, collector, log)
        tree, space, leaves = self._tree, self._space, len(self._tree.starts) - 1
        nodes = {
            leaf: Node(tree.order[start:stop].astype(np.int64), {})
            for leaf, (start, stop) in enumerate(itertools.pairwise(tree.starts))
        }
        for node, boxes in enumerate(tree.boxes):
            children = tuple(range(*tree.first_child[node : node + 2]))
            corners = space.in_row_units(boxes.T[: len(children)])
            for child, (low, high) in zip(children, corners, strict=True):
                nodes[child].geometry.update(low=low, high=high)
            members = np.concatenate([nodes[child].rows for child in children])
            around = {"low": corners[:, LOW].min(axis=0), "high": corners[:, HIGH].max(axis=0)}
            nodes[leaves + node] = Node(members, around, children)

        def to_length(size: float) -> float:
            length = math.sqrt(size) if self._norm == 2 else size
            return math.inf if size >= NO_LIMIT else space.length_in_row_units(length)

        return [Step("visit_node", len(nodes) - 1, 0.0, math.inf), *steps_of(log, to_length)], nodes
