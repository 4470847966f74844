"""One training partition on its worker: built, described to the client, and searched."""

import dataclasses
import functools
import threading
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from dask.sizeof import sizeof

from tonari._utils.arrays import Array, Table
from tonari.dask.footprint import array_bytes
from tonari.dask.graph import naming
from tonari.dask.merged_neighbors import LabelledNeighbors, TiedEntries
from tonari.estimators.classifier import KNeighborsClassifier
from tonari.voting.labels import voting_weights
from tonari.voting.reference_set import ReferenceSet
from tonari.voting.tied_rows import TiedRows, by_stand_in


class WorkerShard:
    """The index and labels of one partition, as a classifier that never votes.

    Only its rows and labels are spilled or moved. The index is rebuilt by the next search.
    """

    _tied_rows: TiedRows | None
    _lock: threading.Lock

    def __init__(self, model: KNeighborsClassifier, weights: Array | None) -> None:
        model.reference_set().searcher.prepare()
        self.__setstate__((model, weights, array_bytes(model)))

    def reference_set(self, eps: float, *, shares_ties: bool) -> ReferenceSet:
        with self._lock:  # or each of the worker's threads would rebuild an index of its own
            reference = self.model.reference_set()
            reference.searcher.prepare()
            if self._tied_rows is None:
                self._tied_rows = TiedRows(
                    reference.searcher,
                    functools.partial(by_stand_in, self.class_indices, self.weights),
                )
        tied_rows = self._tied_rows if shares_ties else None
        return dataclasses.replace(reference, eps=eps, tied_rows=tied_rows)

    def __getstate__(self) -> tuple[KNeighborsClassifier, Array | None, int]:
        return self.model, self.weights, self.built_bytes

    def __setstate__(self, state: tuple[KNeighborsClassifier, Array | None, int]) -> None:
        self.model, self.weights, self.built_bytes = state
        outputs = self.model.decider().outputs
        self.classes = [output.classes for output in outputs]
        self.class_count = max(map(len, self.classes))
        self.class_indices = np.stack([output.voters.class_indices for output in outputs])
        self._tied_rows = None
        self._lock = threading.Lock()


# Dask asks as a shard arrives from disk, when the index that it is about to need is not there yet.
sizeof.register(WorkerShard, lambda shard: shard.built_bytes)


class Summary(NamedTuple):
    """All that the client learns of a shard."""

    rows: int
    columns: int
    names: tuple[str, ...] | None
    # (classes, outputs). An output with fewer classes than another repeats them, with size 0.
    classes: Array
    sizes: Array
    weight: float  # of all its rows


class Placement(NamedTuple):
    """Where a shard's rows and classes come among those of all shards, and how many it has."""

    place: str
    first_row: int
    rows: int
    first_class: int
    classes: int


def build(pair: tuple[Any, Any, Any], options: Mapping[str, Any], place: str) -> WorkerShard | None:
    """Index a partition, unless it is empty. A task gets one thread; a worker runs many tasks."""
    if not pair[0].shape[0]:
        return None
    with naming(place):
        weights = voting_weights(pair[2], pair[0].shape[0], is_part=True)
        return WorkerShard(KNeighborsClassifier(n_jobs=1, **options).fit(*pair[:2]), weights)


def summarise(shard: WorkerShard | None) -> Summary | None:
    if shard is None:
        return None
    model, most = shard.model, shard.class_count
    names = getattr(model, "feature_names_in_", None)
    return Summary(
        model.n_samples_fit_,
        model.n_features_in_,
        None if names is None else tuple(names),
        np.column_stack([np.resize(classes, most) for classes in shard.classes]),
        np.column_stack([np.bincount(indices, minlength=most) for indices in shard.class_indices]),
        model.n_samples_fit_ if shard.weights is None else float(shard.weights.sum()),
    )


class Search(NamedTuple):
    """What every shard is asked for."""

    k: int
    eps: float
    shares_ties: bool


def search(
    shard: WorkerShard | None,
    placement: Placement,
    queries: Table,
    k: int,
    eps: float,
    shares_ties: bool,
) -> LabelledNeighbors:
    """Each query's k nearest rows of this shard, or all of them if they are fewer."""
    size = None if shard is None else (shard.model.n_samples_fit_, shard.class_count)
    if shard is None or size != (placement.rows, placement.classes):
        raise ValueError(
            f"Training {placement.place} was lost with its worker and computed again, but no "
            "longer holds the same rows. Fit again, from data that does not change."
        )
    k = min(k, placement.rows)
    weights = np.empty((0, placement.rows)) if shard.weights is None else shard.weights[None]
    if not queries.shape[0]:
        return LabelledNeighbors.empty(k, len(shard.classes), len(weights), shares_ties=shares_ties)

    def classes_of(rows: Array) -> Array:
        return np.asarray(shard.class_indices.take(rows, axis=1) + np.int32(placement.first_class))

    found, tied = shard.reference_set(eps, shares_ties=shares_ties).neighbors(queries, k), None
    if found.tied is not None:
        entries = found.tied.tocoo()
        tied = TiedEntries(
            entries.row, entries.data, classes_of(entries.col), weights[:, entries.col]
        )
    indices = found.indices + placement.first_row
    return LabelledNeighbors(
        found.distances, indices, classes_of(found.indices), weights[:, found.indices], tied
    )
