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


_BESIDE_X = ("y", "sample_weight")


class Pieces(NamedTuple):
    pairs: list[TaskRef]  # each gives (rows, labels or None, weights or None)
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


def _check_lengths(rows: float, cells: float, name: str) -> None:
    if abs(rows - cells) > 0:  # false if either is unknown
        raise ValueError(f"X has {rows} rows, but {name} has {cells}. {ALIGNMENT_ADVICE}")


def _is_reordered(X: Any, y: Any) -> bool:
    if not all(isinstance(part, pd.DataFrame | pd.Series) for part in (X, y)):
        return False
    return not X.index.equals(y.index) and X.index.isin(y.index).all()


def _paired(X: Any, y: Any, weights: Any, place: str) -> tuple[Any, Any, Any]:
    for name, column in zip(_BESIDE_X, (y, weights), strict=True):
        if column is not None:
            with naming(place):
                _check_lengths(X.shape[0], column.shape[0], name)
                if _is_reordered(X, column):
                    raise ValueError(
                        f"The index of {name} is that of X in another order. {ALIGNMENT_ADVICE}"
                    )
    return X, y, weights


def _paired_frames(X: Any, y: Any, weights: Any, partition_info: dict[str, Any]) -> Any:
    return _paired(X, y, weights, _partition(partition_info["number"]))


def _parts(graph: Graph, data: Any) -> list[TaskRef]:
    if _is_frame(data):
        # Tuning joins Parquet files when few of their columns are read, so y would have fewer
        # partitions than X, and neither the number that the user sees.
        with dask.config.set({"optimization.tune.active": False}):
            return graph.adopt(data.to_delayed())
    whole_rows = data.rechunk({1: -1}) if math.prod(data.numblocks[1:]) > 1 else data
    # Optimised apart, X and y would each compute what they share.
    return graph.adopt(whole_rows.to_delayed(optimize_graph=False).ravel())


def _check_aligned(X: Any, column: Any, name: str) -> None:
    if not is_lazy(column):
        raise ValueError(
            f"X is a Dask collection, but {name} is of type {type(column).__name__}; "
            "pass a Dask array or Series with the partitions of X."
        )
    if column.ndim not in (1, 2):
        raise ValueError(f"{name} has shape {column.shape}; give one label or weight a row.")
    rows, cells = _lengths(X), _lengths(column)
    if len(rows) != len(cells):
        raise ValueError(
            f"X has {len(rows)} partitions, but {name} has {len(cells)}. {ALIGNMENT_ADVICE}"
        )
    for number, lengths in enumerate(zip(rows, cells, strict=True)):
        with naming(_partition(number)):
            _check_lengths(*lengths, name)


def from_collections(graph: Graph, X: Any, y: Any = None, weights: Any = None) -> Pieces:
    if X.ndim != 2:
        raise ValueError(f"X is {X.ndim}-D; it must be 2-D, rows × columns.")
    for name, column in zip(_BESIDE_X, (y, weights), strict=True):
        if column is not None:
            _check_aligned(X, column, name)
    if _is_frame(X) and _is_frame(y) and (weights is None or _is_frame(weights)):
        # As one expression, so that both come from one read, and from one shuffle's row order.
        both = dd.map_partitions(
            _paired_frames,
            X,
            y,
            weights,
            meta=(None, object),
            align_dataframes=False,
            enforce_metadata=False,
            clear_divisions=True,
        )
        pairs = _parts(graph, both)
    else:
        rows = _parts(graph, X)
        beside = ([None] * len(rows) if c is None else _parts(graph, c) for c in (y, weights))
        pairs = [
            graph.add("pair", _paired, *parts, _partition(number))
            for number, parts in enumerate(zip(rows, *beside, strict=True))
        ]
    lengths = (math.nan,) * len(pairs) if _is_frame(X) else _lengths(X)
    return Pieces(pairs, [_partition(number) for number in range(len(pairs))], lengths)


def from_memory(
    graph: Graph, client: Any, table: Table, beside: Sequence[Array | None], size: int
) -> Pieces:
    """Blocks of `size` rows, with their labels and weights.

    Each is a task, since scattered data would be lost with its worker.
    """
    blocks, name = spans(table.shape[0], size), f"tonari-pair-{uuid.uuid4().hex}"
    places = [f"the block of queries that starts at row {block.start}" for block in blocks]
    futures = [
        client.submit(
            _paired,
            table[block],
            *(c if c is None else c[block] for c in beside),
            place,
            key=(name, block.start),
        )
        for block, place in zip(blocks, places, strict=True)
    ]
    return Pieces(list(map(graph.held, futures)), places, [b.stop - b.start for b in blocks])
