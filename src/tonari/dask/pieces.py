"""Users' rows and labels as aligned pieces of a task graph: one pair for each partition."""

import math
import uuid
from collections.abc import Sequence
from typing import Any, NamedTuple

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.task_spec import TaskRef

from tonari._utils.arrays import Array, Table
from tonari._utils.workers import spans
from tonari.dask.graph import Graph, naming

ALIGNMENT_ADVICE = (
    "Pass columns of one DataFrame as they are, not as arrays, or give y the partitions of X."
)


class Pieces(NamedTuple):
    pairs: list[TaskRef]  # each gives (rows, their labels or None)
    places: list[str]  # what an error calls each
    lengths: Sequence[float]  # NaN where unknown


def is_lazy(data: Any) -> bool:
    return isinstance(data, da.Array) or _is_frame(data)


def _is_frame(data: Any) -> bool:
    return isinstance(data, dd.DataFrame | dd.Series)


def _lengths(data: Any) -> tuple[float, ...]:
    return (math.nan,) * data.npartitions if _is_frame(data) else tuple(data.chunks[0])


def header(X: Any) -> Any:
    """A table with X's columns and no rows, or None if they are unknown."""
    if _is_frame(X):
        return pd.DataFrame(columns=X.columns)
    return None if math.isnan(X.shape[1]) else np.empty((0, X.shape[1]))


def _partition(number: int) -> str:
    return f"partition {number}"


def _check_lengths(rows: float, labels: float) -> None:
    if abs(rows - labels) > 0:  # false if either is unknown
        raise ValueError(f"X has {rows} rows, but y has {labels}. {ALIGNMENT_ADVICE}")


def _is_reordered(X: Any, y: Any) -> bool:
    if not all(isinstance(part, pd.DataFrame | pd.Series) for part in (X, y)):
        return False
    return not X.index.equals(y.index) and X.index.isin(y.index).all()


def _paired(X: Any, y: Any, place: str) -> tuple[Any, Any]:
    if y is not None:
        with naming(place):
            _check_lengths(X.shape[0], y.shape[0])
            if _is_reordered(X, y):
                raise ValueError(
                    f"The index of y is that of X in another order. {ALIGNMENT_ADVICE}"
                )
    return X, y


def _paired_frames(X: Any, y: Any, partition_info: dict[str, Any]) -> tuple[Any, Any]:
    return _paired(X, y, _partition(partition_info["number"]))


def _parts(graph: Graph, data: Any) -> list[TaskRef]:
    if _is_frame(data):
        # Tuning joins Parquet files when few of their columns are read, so y would have fewer
        # partitions than X, and neither the number that the user sees.
        with dask.config.set({"optimization.tune.active": False}):
            return graph.adopt(data.to_delayed())
    whole_rows = data.rechunk({1: -1}) if math.prod(data.numblocks[1:]) > 1 else data
    # Optimised apart, X and y would each compute what they share.
    return graph.adopt(whole_rows.to_delayed(optimize_graph=False).ravel())


def _check_aligned(X: Any, y: Any) -> None:
    if not is_lazy(y):
        raise ValueError(
            f"X is a Dask collection, but y is of type {type(y).__name__}; "
            "pass a Dask array or Series with the partitions of X."
        )
    if y.ndim not in (1, 2):
        raise ValueError(f"y has shape {y.shape}; give one label a row.")
    rows, labels = _lengths(X), _lengths(y)
    if len(rows) != len(labels):
        raise ValueError(
            f"X has {len(rows)} partitions, but y has {len(labels)}. {ALIGNMENT_ADVICE}"
        )
    for number, lengths in enumerate(zip(rows, labels, strict=True)):
        with naming(_partition(number)):
            _check_lengths(*lengths)


def from_collections(graph: Graph, X: Any, y: Any = None) -> Pieces:
    if X.ndim != 2:
        raise ValueError(f"X is {X.ndim}-D; it must be 2-D, rows × columns.")
    if y is not None:
        _check_aligned(X, y)
    if _is_frame(X) and _is_frame(y):
        # As one expression, so that both come from one read, and from one shuffle's row order.
        both = dd.map_partitions(
            _paired_frames,
            X,
            y,
            meta=(None, object),
            align_dataframes=False,
            enforce_metadata=False,
            clear_divisions=True,
        )
        pairs = _parts(graph, both)
    else:
        rows = _parts(graph, X)
        labels = [None] * len(rows) if y is None else _parts(graph, y)
        pairs = [
            graph.add("pair", _paired, *parts, _partition(number))
            for number, parts in enumerate(zip(rows, labels, strict=True))
        ]
    lengths = (math.nan,) * len(pairs) if _is_frame(X) else _lengths(X)
    return Pieces(pairs, [_partition(number) for number in range(len(pairs))], lengths)


def from_memory(graph: Graph, client: Any, table: Table, y: Array | None, size: int) -> Pieces:
    """Blocks of `size` rows. Each is a task: scattered data would be lost with its worker."""
    blocks, name = spans(table.shape[0], size), f"tonari-pair-{uuid.uuid4().hex}"
    places = [f"the block of queries that starts at row {block.start}" for block in blocks]
    futures = [
        client.submit(
            _paired, table[block], None if y is None else y[block], place, key=(name, block.start)
        )
        for block, place in zip(blocks, places, strict=True)
    ]
    return Pieces(list(map(graph.held, futures)), places, [b.stop - b.start for b in blocks])
