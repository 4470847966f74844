"""Checks of users' arrays, and the form in which rows are stored."""

import math
from typing import Any, NoReturn

import numpy as np
import scipy

from tonari._utils.arrays import Array, Table, issparse
from tonari._utils.workers import Workers
from tonari.search.metrics.metric import Metric

MAX_ROWS = 2**31 - 1
MIN_SHRUNK_VALUES = 1 << 22  # fewer would save less time than compiling for one more type takes
# Each type is stored in the first of these that holds it exactly, or else in float64.
STORED_TYPES = tuple(np.dtype(name) for name in ("uint8", "float32", "int32", "uint32", "float64"))


def as_table(data: Any, name: str) -> Table:
    """View `data` as a real 2-D array, without copying an array that is one already."""
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        raise ValueError(f"{name} has masked values; fill them first, or drop their rows.")
    table = data
    if not issparse(data):
        try:
            table = np.asarray(data)
            if table.dtype.kind == "O":
                table = table.astype(np.float64)
        except (TypeError, ValueError, OverflowError) as error:
            raise ValueError(f"{name} must be a table of numbers: {error}") from None
    if table.dtype.kind not in "biuf":
        raise ValueError(f"{name} holds values of type {table.dtype}; convert it to real numbers.")
    if table.ndim != 2:
        raise ValueError(
            f"{name} has shape {table.shape}; it must be 2-D, rows × columns. "
            f"Use {name}.reshape(1, -1) for one row, or {name}.reshape(-1, 1) for one column."
        )
    if not 0 < table.shape[1] <= MAX_ROWS:
        raise ValueError(f"{name} has shape {table.shape}; it needs 1 to {MAX_ROWS:,} columns.")
    return table


def _refuse_value(name: str, metric: Metric, value: Any, row: int, column: int) -> NoReturn:
    """Raise the error that says where a bad value is, and what to do about it."""
    place = f"at row {row}, column {column}"
    if np.isnan(value):
        raise ValueError(
            f"{name} contains NaN {place}. Fill in or drop missing values, "
            "or use metric='nan_euclidean'."
        )
    if np.isinf(value):
        raise ValueError(f"{name} contains infinity {place}. Replace it, or drop the row.")
    if metric.is_precomputed:
        raise ValueError(
            f"Negative values in data: {name} has {value} {place}. Distances must be at least 0."
        )
    if metric.name == "haversine":
        raise ValueError(
            f"{name} has {value} {place}, but haversine takes radians; use np.radians."
        )
    raise ValueError(
        f"{name} has {value} {place}, where {metric.name} distances could overflow. "
        f"Rescale the data to within ±{metric.max_value:.1e}."
    )


def _first_bad_value(values: Array, metric: Metric) -> int | None:
    """The flat position of the first value that the metric cannot take."""
    # One pass clears most float32 tables: no value is larger than the root of all the squares.
    is_plain = (
        values.dtype == np.float32 and values.flags.c_contiguous and not metric.is_precomputed
    )
    if is_plain and 2 * math.sqrt(np.vdot(values, values)) <= metric.max_value:
        return None
    highest = np.float64(metric.max_value)
    lowest = np.float64(0) if metric.is_precomputed else -highest
    if values.size == 0 or (lowest <= values.min() and values.max() <= highest):
        return None
    is_bad = (values < lowest) | (values > highest)
    if not metric.allows_nan:
        is_bad |= np.isnan(values)
    return int(is_bad.argmax()) if is_bad.any() else None


def _may_be_too_small(table: Table, metric: Metric) -> bool:
    """Whether its type holds values below the least that a row's largest may be."""
    return bool(metric.min_row_peak) and table.dtype.kind == "f" and table.dtype.itemsize > 4


def _check_row_sizes(peaks: Array, name: str, metric: Metric, first_row: int) -> None:
    is_too_small = (peaks > 0) & (peaks < metric.min_row_peak)
    if is_too_small.any():
        row = int(is_too_small.argmax())
        raise ValueError(
            f"Row {first_row + row} of {name} has no value above {peaks[row]:.1e}, so "
            f"{metric.name} distances would underflow. Rescale it to above {metric.min_row_peak}."
        )


def check_distances(distances: Array, indices: Array, metric: Metric) -> None:
    """Refuse a result with distances too small for float64 to put them in order."""
    if not metric.min_distance:
        return
    is_too_small = (distances > 0) & (distances < metric.min_distance)
    if is_too_small.any():
        raise ValueError(
            f"The {metric.name} distance from a query to training row {indices[is_too_small][0]} "
            f"underflows: it is below {metric.min_distance:.1e}, though the rows differ. Rescale "
            "the data or the weights, or round values that are so close."
        )


def _check_piece(piece: Array, name: str, metric: Metric, first_row: int) -> None:
    if (at := _first_bad_value(piece, metric)) is not None:
        row, column = divmod(at, piece.shape[1])
        _refuse_value(name, metric, piece[row, column], first_row + row, column)
    if _may_be_too_small(piece, metric):
        _check_row_sizes(np.abs(piece).max(axis=1), name, metric, first_row)


def _checked_sparse(table: Table, name: str, metric: Metric) -> Table:
    """A float64 CSR copy, with each row's columns distinct and in order."""
    if metric.is_precomputed and table.format not in ("csr", "csc", "coo", "lil"):
        raise ValueError(
            f"{name} is in {table.format} format, which is not supported for sparse distances "
            "since it loses those of 0; build it as CSR."
        )
    rows = scipy.sparse.csr_matrix(table, dtype=np.float64, copy=True)
    rows.sum_duplicates()
    if (at := _first_bad_value(rows.data, metric)) is not None:
        row = int(np.searchsorted(rows.indptr, at, side="right")) - 1
        _refuse_value(name, metric, rows.data[at], row, rows.indices[at])
    if rows.nnz and _may_be_too_small(table, metric):
        _check_row_sizes(abs(rows).max(axis=1).toarray().ravel(), name, metric, 0)
    return rows


def checked_queries(table: Table, name: str, metric: Metric, workers: Workers) -> Table:
    """Check every value before any search starts. Dense input is not copied."""
    if issparse(table):
        return _checked_sparse(table, name, metric)
    workers.each_piece(
        lambda span: _check_piece(table[span], name, metric, span.start), *table.shape
    )
    return table


def stored_copy(table: Table, metric: Metric, workers: Workers, *, copy: bool = True) -> Table:
    """A checked copy of the training rows, in a type that kernels read.

    Without `copy`, rows that are in that form already are kept as they are.
    """
    rows, columns = table.shape
    if not 0 < rows <= MAX_ROWS:
        raise ValueError(f"X has shape {table.shape}; it needs 1 to {MAX_ROWS:,} rows.")
    if issparse(table):
        stored = _checked_sparse(table, "X", metric)
    else:
        stored = _dense_copy(table, metric, workers, may_keep=not copy)
    if metric.is_precomputed and rows != columns:
        raise ValueError(f"X has shape {table.shape}; precomputed distances must be square.")
    return stored


def _as_bytes(table: Array, workers: Workers) -> Array | None:
    """A uint8 copy, if that loses nothing. Pixels often come as floats, at four times the size."""
    stored = np.empty(table.shape, np.uint8)
    misfits: list[slice] = []

    def copy(span: slice) -> None:
        if not misfits:
            with np.errstate(invalid="ignore"):
                stored[span] = table[span]
            if not np.array_equal(stored[span], table[span]):
                misfits.append(span)

    copy(slice(0, 1))
    if not misfits:
        workers.each_piece(copy, *table.shape)
    return None if misfits else stored


def _dense_copy(table: Array, metric: Metric, workers: Workers, *, may_keep: bool) -> Array:
    may_shrink = table.size >= MIN_SHRUNK_VALUES and table.itemsize > 1
    takes_any_byte = metric.function is not None and metric.max_value >= 255
    if may_shrink and takes_any_byte and (shrunk := _as_bytes(table, workers)) is not None:
        return shrunk
    dtype = next((t for t in STORED_TYPES if np.can_cast(table.dtype, t)), STORED_TYPES[-1])
    if may_keep and table.dtype == dtype and table.flags.carray:
        return np.asarray(checked_queries(table, "X", metric, workers))
    stored = np.empty(table.shape, dtype)

    def copy(span: slice) -> None:
        (piece := stored[span])[:] = table[span]
        _check_piece(piece, "X", metric, span.start)

    with np.errstate(over="ignore"):  # a long double that does not fit is refused as infinite
        workers.each_piece(copy, *table.shape)
    return stored
