"""One training partition on its worker: built, described to the client, and searched."""

import threading
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from dask.sizeof import sizeof

from tonari._utils.arrays import Array, Table
from tonari.dask.footprint import array_bytes
from tonari.dask.graph import naming
from tonari.dask.merging import Neighbours
from tonari.estimators.classifier import KNeighborsClassifier
from tonari.search.searcher import Searcher


class Shard:
    """The index and labels of one partition, as a classifier that never votes.

    Only its rows and labels are spilled or moved. The index is rebuilt by the next search.
    """

    def __init__(self, model: KNeighborsClassifier) -> None:
        self.__setstate__((model, array_bytes(model)))

    def searcher(self) -> Searcher:
        with self._lock:  # or each of the worker's threads would rebuild a copy of its own
            searcher = self.model._searcher()
            searcher.engine()
        return searcher

    def __getstate__(self) -> tuple[KNeighborsClassifier, int]:
        return self.model, self.built_bytes

    def __setstate__(self, state: tuple[KNeighborsClassifier, int]) -> None:
        self.model, self.built_bytes = state
        self._lock = threading.Lock()


# Dask asks as a shard arrives from disk, when the index that it is about to need is not there yet.
sizeof.register(Shard, lambda shard: shard.built_bytes)


class Summary(NamedTuple):
    """All that the client learns of a shard."""

    rows: int
    columns: int
    names: tuple[str, ...] | None
    # (classes, outputs). An output with fewer classes than another repeats them, with size 0.
    classes: Array
    sizes: Array


class Placement(NamedTuple):
    """Where a shard's rows and classes come among those of all shards, and how many it has."""

    place: str
    first_row: int
    rows: int
    first_class: int
    classes: int


def build(pair: tuple[Any, Any], options: Mapping[str, Any], place: str) -> Shard | None:
    """None for an empty partition. A task gets one thread; a worker runs as many as it has."""
    if not pair[0].shape[0]:
        return None
    with naming(place):
        return Shard(KNeighborsClassifier(n_jobs=1, **options).fit(*pair))


def summarise(shard: Shard | None) -> Summary | None:
    if shard is None:
        return None
    model, most = shard.model, _class_count(shard)
    names = getattr(model, "feature_names_in_", None)
    return Summary(
        model.n_samples_fit_,
        model.n_features_in_,
        None if names is None else tuple(names),
        np.column_stack([np.resize(classes, most) for classes in model._classes()]),
        np.column_stack([np.pad(sizes, (0, most - len(sizes))) for sizes in model._class_sizes]),
    )


def _class_count(shard: Shard) -> int:
    return max(map(len, shard.model._classes()))


def search(
    shard: Shard | None, placement: Placement, queries: Table, k: int, eps: float
) -> Neighbours:
    """Each query's k nearest rows of this shard, or all of them if they are fewer."""
    size = None if shard is None else (shard.model.n_samples_fit_, _class_count(shard))
    if shard is None or size != (placement.rows, placement.classes):
        raise ValueError(
            f"Training {placement.place} was lost with its worker and computed again, but no "
            "longer holds the same rows. Fit again, from data that does not change."
        )
    k, class_numbers = min(k, placement.rows), shard.model._class_numbers
    if not queries.shape[0]:
        return Neighbours.empty(k, len(class_numbers))
    lists = shard.searcher().nearest(queries, k, eps)
    return Neighbours(
        lists.distances,
        lists.indices + placement.first_row,
        class_numbers.take(lists.indices, axis=1) + np.int32(placement.first_class),
    )
