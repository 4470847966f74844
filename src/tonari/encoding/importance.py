"""How much each column counts in a distance.

A learned map mixes the columns. So one column's part is found by swapping in another row's value,
and seeing how far that moves a row in the learned space.
"""

import numpy as np
import scipy

from tonari._utils.arrays import Array, Table, dense, issparse, sample_of
from tonari._utils.workers import spans
from tonari.encoding.encoder import Encoder
from tonari.encoding.schema import Values

SWAPS = 16_384  # to rank the columns: rows × columns
MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS = 8, 512
MAX_SWAPS_PER_NEIGHBOR = 32
PIECE_VALUES = 1 << 22


def _swapped(rows: Table, donors: Table, owners: Array, positions: Array) -> Table:
    """Each row, with its donor's features for the column at its position."""
    if not issparse(rows):
        return np.where(owners == positions[:, None], donors, rows)
    entries = np.ones(len(positions)), (np.arange(len(positions)), positions)
    return rows + (donors - rows).multiply(scipy.sparse.csr_matrix(entries, rows.shape))


def _squared_moves(encoder: Encoder, features: Table, swaps: Array) -> Array:
    """How far each swap moves its row, squared. `swaps` holds the rows, donors and positions."""
    assert encoder.learned is not None
    mapped, moves = encoder.learned.transform(features), np.empty(swaps.shape[1])
    width = 1 if issparse(features) else features.shape[1]
    for span in spans(len(moves), 1 + PIECE_VALUES // width):
        rows, donors, positions = swaps[:, span]
        swapped = _swapped(features[rows], features[donors], encoder.owners, positions)
        moved = encoder.learned.transform(swapped, like=features[rows])
        moves[span] = np.square(moved - mapped[rows]).sum(axis=1)
    return moves


def column_importance(encoder: Encoder, cleaned: Values) -> Array | None:
    """Each column's part of a learned distance between random rows. Pixels and words have none."""
    if encoder.schema.image_shape or encoder.is_sparse or encoder.schema.is_all_documents:
        return None
    columns = int(encoder.owners.max()) + 1
    size = int(np.clip(SWAPS // columns, MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS))
    features = encoder.unprojected(cleaned.take(sample_of(cleaned.size, size)))
    rows, positions = np.indices((len(features), columns)).reshape(2, -1)
    donors = (rows + np.random.default_rng(0).integers(1, len(features), len(rows))) % len(features)
    parts = np.bincount(
        positions, _squared_moves(encoder, features, np.array([rows, donors, positions]))
    )
    return np.asarray(parts / (parts.sum() or 1))


def column_gaps(encoder: Encoder, query: Values, neighbors: Values) -> Array:
    """Each column's part of the squared distance from one row to others: (neighbors, columns).

    Documents always differ, and single pixels say nothing, so both are left out.
    """
    if encoder.schema.image_shape or encoder.schema.is_all_documents:
        return np.empty((neighbors.size, 0))
    encoder = encoder.table_part if encoder.documents else encoder
    features = encoder.unprojected(neighbors.followed_by(query))
    rows = dense(features)
    with np.errstate(over="ignore"):
        gaps = np.array(
            [np.bincount(encoder.owners, np.square(row - rows[-1])) for row in rows[:-1]]
        )
    if encoder.learned is None:
        return gaps
    promise = gaps if encoder.importance is None else np.sign(gaps) * encoder.importance
    count = min(MAX_SWAPS_PER_NEIGHBOR, gaps.shape[1])
    likely = np.argpartition(-promise, count - 1, axis=1)[:, :count]
    donors, ranks = np.nonzero(np.take_along_axis(promise, likely, axis=1))
    swaps = np.array([np.full(len(donors), neighbors.size), donors, likely[donors, ranks]])
    moves = np.zeros_like(gaps)
    moves[donors, swaps[2]] = _squared_moves(encoder, features, swaps)
    return moves
