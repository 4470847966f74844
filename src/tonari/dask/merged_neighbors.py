"""From each shard's neighbors to those of the whole training set."""

from typing import NamedTuple

import numpy as np
from dask.task_spec import TaskRef

from tonari._utils.arrays import Array
from tonari._utils.workers import spans
from tonari.dask.graph import Graph

FAN_IN = 8


class TiedEntries(NamedTuple):
    """`Neighbors.tied` as flat arrays: so many more rows with these labels, for that query."""

    queries: Array  # (entries,)
    counts: Array  # (entries,) float64
    classes: Array  # (outputs, entries)
    weights: Array  # (1, entries), or (0, entries) if rows have none

    @classmethod
    def empty(cls, outputs: int, weighted: int) -> "TiedEntries":
        classes, weights = np.empty((outputs, 0), np.int32), np.empty((weighted, 0))
        return cls(np.empty(0, np.int64), np.empty(0), classes, weights)


class LabelledNeighbors(NamedTuple):
    """Neighbors that carry their labels, since no one machine holds those of all training rows."""

    distances: Array  # (queries, k) float64
    indices: Array  # (queries, k) int64: row numbers in the whole training set
    classes: Array  # (outputs, queries, k) int32: positions in all shards' classes, end to end
    weights: Array  # (1, queries, k), or (0, queries, k) if rows have none
    tied: TiedEntries | None  # only where tied neighbors share

    @classmethod
    def empty(
        cls, k: int, outputs: int, weighted: int = 0, *, shares_ties: bool
    ) -> "LabelledNeighbors":
        indices, classes = np.empty((0, k), np.int64), np.empty((outputs, 0, k), np.int32)
        tied = TiedEntries.empty(outputs, weighted) if shares_ties else None
        return cls(np.empty((0, k)), indices, classes, np.empty((weighted, 0, k)), tied)


def _still_tied(part: LabelledNeighbors, last: Array) -> TiedEntries:
    assert part.tied is not None
    is_tied = (part.distances[:, -1] == last)[part.tied.queries]
    return TiedEntries(*(field[..., is_tied] for field in part.tied))


def merge(k: int, *parts: LabelledNeighbors) -> LabelledNeighbors:
    """The k nearest of `parts`, which come in the order of their rows.

    A stable sort therefore leaves equal distances in the order of their row numbers.
    """
    fields = zip(*(part[:4] for part in parts), strict=True)
    distances, indices, *carried = (np.concatenate(field, axis=-1) for field in fields)
    order = np.argsort(distances, axis=1, kind="stable")
    kept, dropped = order[:, :k], order[:, k:]
    nearest, tied = np.take_along_axis(distances, kept, axis=1), None
    if parts[0].tied is not None:
        queries, at = np.nonzero(np.take_along_axis(distances, dropped, axis=1) == nearest[:, -1:])
        classes, weights = (field[:, queries, dropped[queries, at]] for field in carried)
        new = TiedEntries(queries, np.ones(len(at)), classes, weights)
        each = zip(new, *(_still_tied(part, nearest[:, -1]) for part in parts), strict=True)
        tied = TiedEntries(*(np.concatenate(field, axis=-1) for field in each))
    classes, weights = (np.take_along_axis(field, kept[None], axis=2) for field in carried)
    return LabelledNeighbors(
        nearest, np.take_along_axis(indices, kept, axis=1), classes, weights, tied
    )


def merge_in_tree(graph: Graph, k: int, parts: list[TaskRef]) -> TaskRef:
    while len(parts) > 1:
        groups = [parts[span] for span in spans(len(parts), FAN_IN)]
        parts = [graph.add("merge", merge, k, *g) if len(g) > 1 else g[0] for g in groups]
    return parts[0]
