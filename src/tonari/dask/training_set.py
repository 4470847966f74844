"""A training set as shards that stay on a cluster's workers, and the graph that searches them."""

import itertools
from collections.abc import Mapping
from typing import Any

import distributed
from dask.task_spec import TaskRef

from tonari.dask import pieces, worker_shard
from tonari.dask.graph import Graph
from tonari.dask.merged_neighbors import merge_in_tree
from tonari.dask.worker_shard import Placement, Summary


def _current_client() -> Any:
    try:
        return distributed.get_client()
    except ValueError:
        raise ValueError(
            "There is no Dask client. Create one before fit: distributed.Client(ADDRESS) joins a "
            "cluster, and distributed.Client() starts one on this machine."
        ) from None


def _check_alike(summaries: Mapping[str, Summary]) -> None:
    (first_place, first), *others = summaries.items()
    for place, summary in others:
        for what, found, expected in (
            ("the number of X's columns is", summary.columns, first.columns),
            ("the names of X's columns are", summary.names, first.names),
            ("the number of y's columns is", summary.sizes.shape[1], first.sizes.shape[1]),
        ):
            if found != expected:
                raise ValueError(
                    f"In {place}, {what} {found}; in {first_place}, {expected}. "
                    "Give all partitions the same columns, in the same order."
                )


class TrainingSet:
    """Dask frees the shards once this, and every lazy result made from it, is gone."""

    def __init__(self, X: Any, y: Any, weights: Any, options: Mapping[str, Any]) -> None:
        graph = Graph()
        parts = pieces.from_collections(graph, X, y, weights)
        self.client = _current_client()
        built = [
            graph.add("shard", worker_shard.build, pair, options, place)
            for pair, place in zip(parts.pairs, parts.places, strict=True)
        ]
        described = [graph.add("summary", worker_shard.summarise, one) for one in built]
        futures = self.client.get(graph.tasks, [ref.key for ref in built + described], sync=False)
        try:
            found = self.client.gather(futures[len(built) :])
            summaries = {p: s for p, s in zip(parts.places, found, strict=True) if s is not None}
            if not summaries:
                raise ValueError(f"X has no rows in any of its {len(built)} partitions.")
            _check_alike(summaries)
            if not any(summary.weight for summary in summaries.values()):
                raise ValueError("sample_weight is zero for every row; give some row a weight.")
        except BaseException:
            self.client.cancel(futures)  # the traceback would keep them, and the work going
            raise
        self.summaries = list(summaries.values())
        self.shards = list(itertools.compress(futures, (s is not None for s in found)))
        self.placements, self.rows, classes = [], 0, 0
        for place, summary in summaries.items():
            count = len(summary.classes)
            self.placements.append(Placement(place, self.rows, summary.rows, classes, count))
            self.rows, classes = self.rows + summary.rows, classes + count

    def check_held(self) -> None:
        if self.client.status != "running" or any(one.cancelled() for one in self.shards):
            raise ValueError(
                "The shards are gone: the client that fitted this model was closed or restarted, "
                "or has lost its scheduler. Fit again."
            )

    def homes(self) -> list[list[str]]:
        """The workers that hold each shard now."""
        holders = self.client.who_has(self.shards)
        return [list(holders.get(held.key, ())) for held in self.shards]

    def nearest(
        self, graph: Graph, queries: TaskRef, search: worker_shard.Search, homes: list[list[str]]
    ) -> TaskRef:
        """The task that gives the `LabelledNeighbors` of one piece of queries."""
        found = [
            graph.add("search", worker_shard.search, graph.held(held), placement, queries, *search)
            for held, placement in zip(self.shards, self.placements, strict=True)
        ]
        for task, workers in zip(found, homes, strict=True):
            graph.pin(task, workers)
        return merge_in_tree(graph, search.k, found)
