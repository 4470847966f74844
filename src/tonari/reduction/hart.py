"""Hart's rule: visit the rows in turn, and keep each that the rows kept so far get wrong.

The result is that of one search per row. To get it from few, large searches, a pass splits the rows
into parts, again and again, and a part meets all that its elder siblings have kept at once.
"""

import numpy as np

from tonari._utils.arrays import Array
from tonari.reduction.prototypes import Prototypes

PARTS = 8
BLOCK_ROWS = 512
SUSPECTS_AT_ONCE = 16


def condense(prototypes: Prototypes, order: Array) -> None:
    """Pass over the rows in `order` until a pass keeps nothing more."""
    while len(new := _visit(prototypes, order)):
        prototypes.update_all(new)


def _visit(prototypes: Prototypes, rows: Array) -> Array:
    """Apply the rule to rows whose owners are up to date, and return those that it keeps."""
    new = rows[:0]
    if not len(prototypes.wanted(rows)):
        return new
    if len(rows) <= BLOCK_ROWS:
        return _visit_block(prototypes, rows)
    for part in np.array_split(rows, min(PARTS, -(-len(rows) // BLOCK_ROWS))):
        prototypes.update(part, new)
        new = np.append(new, _visit(prototypes, part))
    return new


def _visit_block(prototypes: Prototypes, rows: Array) -> Array:
    """Rows that are wrong now are the likeliest to be kept, so one search measures several."""
    new: list[int] = []
    measured: dict[int, tuple[Array, Array, Array]] = {}
    while len(wanted := prototypes.wanted(rows)):
        suspects, rows = rows[wanted[:SUSPECTS_AT_ONCE]], rows[wanted[0] :]
        row = int(rows[0])
        if row not in measured:
            measured = _distances_to(prototypes, suspects, rows)
        prototypes.is_kept[row] = True
        prototypes.offer(*measured[row])
        new.append(row)
        rows = rows[1:]
    return np.array(new, np.int64)


def _distances_to(
    prototypes: Prototypes, suspects: Array, rows: Array
) -> dict[int, tuple[Array, Array, Array]]:
    """For each suspect, what to offer `rows` if it is kept."""
    distances, found = prototypes.training.among(suspects).nearest(rows, len(suspects))
    offers = {}
    for suspect in suspects.tolist():
        places, ranks = np.nonzero(found == suspect)
        offers[suspect] = rows[places], distances[places, ranks], found[places, ranks]
    return offers
