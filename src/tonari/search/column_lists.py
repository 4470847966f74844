"""For each column of sparse rows, the list of the rows that use it. `rare_columns` follows them."""

import math
from typing import NamedTuple

import numpy as np

from tonari._numba.jit import kernel
from tonari._utils.arrays import Array, aligned_empty
from tonari._utils.workers import THREAD_VALUES, Workers, spans
from tonari.search.metrics.sparse import Compressed, SparseRows

ROW_LANES = 32
TIERS = 12  # tier t holds the columns that at least 1 / 2^t of the rows use; the last holds all


class Lists(NamedTuple):
    """The rows at unit length, in float32."""

    columns: Compressed
    tiers: Array  # for each column, the first tier that holds it
    norms: Array  # (tiers, rows padded to whole vectors): each row's, in that tier's columns


@kernel
def _fill(
    rows: SparseRows, span: tuple[int, int], places: Array, lists: Lists, squares: Array
) -> None:
    """List the rows in `span`, from the given place in each column's list on."""
    for row in range(*span):
        for at in range(rows.matrix.starts[row], rows.matrix.starts[row + 1]):
            column, value = rows.indices[at], np.float32(rows.matrix.values[at] * rows.sizes[row])
            place = places[column]
            lists.columns.positions[place], lists.columns.values[place] = row, value
            places[column] = place + 1
            squares[lists.tiers[column]] += np.float64(value) * value
        total = 0.0
        for tier in range(TIERS):
            total, squares[tier] = total + squares[tier], 0.0
            lists.norms[tier, row] = math.sqrt(total)


def lists_of(rows: SparseRows, width: int, workers: Workers) -> Lists:
    """The list of rows for each of `width` columns. Each thread lists a part of the rows."""
    starts, count, size = rows.matrix.starts, len(rows.sizes), len(rows.indices)
    threads = max(1, min(workers.threads, size // max(THREAD_VALUES, width)))
    parts = spans(count, -(-count // threads))

    def lengths_in(part: slice) -> Array:
        return np.bincount(rows.indices[starts[part.start] : starts[part.stop]], minlength=width)

    by_part = np.array(workers.share(lengths_in, parts))
    lengths = by_part.sum(axis=0)
    columns = Compressed(
        np.append(0, lengths.cumsum()), np.empty(size, np.uint32), np.empty(size, np.float32)
    )
    tiers = np.minimum(np.ceil(np.log2(count / np.maximum(lengths, 1))), TIERS - 1)
    norms = aligned_empty((TIERS, count + -count % ROW_LANES), np.float32)
    norms[:, count:] = np.nan  # which passes no test
    lists = Lists(columns, tiers.astype(np.uint8), norms)
    places = columns.starts[:-1] + by_part.cumsum(axis=0) - by_part

    def fill(at: int) -> None:
        _fill(rows, (parts[at].start, parts[at].stop), places[at], lists, np.zeros(TIERS))

    workers.share(fill, range(len(parts)))
    return lists
