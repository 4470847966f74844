"""From each shard's neighbour lists to those of the whole training set."""

from typing import NamedTuple

import numpy as np
from dask.task_spec import TaskRef

from tonari._utils.arrays import Array
from tonari._utils.workers import spans
from tonari.dask.graph import Graph

FAN_IN = 8


class Neighbours(NamedTuple):
    """Lists that carry their labels, since no one machine holds those of all training rows."""

    distances: Array  # (queries, k) float64
    indices: Array  # (queries, k) int64: row numbers in the whole training set
    classes: Array  # (outputs, queries, k) int32: places in all shards' classes, laid end to end

    @classmethod
    def empty(cls, k: int, outputs: int) -> "Neighbours":
        return cls(
            np.empty((0, k)), np.empty((0, k), np.int64), np.empty((outputs, 0, k), np.int32)
        )


def merge(k: int, *parts: Neighbours) -> Neighbours:
    """The k nearest of `parts`, which come in the order of their rows.

    A stable sort therefore leaves equal distances in the order of their row numbers.
    """
    distances, indices, classes = (np.concatenate(f, axis=-1) for f in zip(*parts, strict=True))
    order = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return Neighbours(
        np.take_along_axis(distances, order, axis=1),
        np.take_along_axis(indices, order, axis=1),
        np.take_along_axis(classes, order[None], axis=2),
    )


def merge_in_tree(graph: Graph, k: int, parts: list[TaskRef]) -> TaskRef:
    while len(parts) > 1:
        groups = [parts[span] for span in spans(len(parts), FAN_IN)]
        parts = [graph.add("merge", merge, k, *g) if len(g) > 1 else g[0] for g in groups]
    return parts[0]
