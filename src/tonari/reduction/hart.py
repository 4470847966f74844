"""Hart's rule: visit the rows in turn, and keep each that the rows kept so far get wrong.

The result is that of one search per row. To get it from few, large searches, a pass splits the rows
into parts, recursively, and searches each part once among all the rows that the earlier parts kept.
"""

import numpy as np

from tonari._utils.arrays import Array
from tonari.reduction.prototypes import Prototypes

PARTS = 8
BLOCK_ROWS = 512
CANDIDATES_AT_ONCE = 16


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
    """Apply the rule row by row. One search measures several wrong rows, as most will be kept."""
    new: list[int] = []
    measured: dict[int, tuple[Array, Array, Array]] = {}
    while len(wanted := prototypes.wanted(rows)):
        candidates, rows = rows[wanted[:CANDIDATES_AT_ONCE]], rows[wanted[0] :]
        row = int(rows[0])
        if row not in measured:
            measured = _distances_to(prototypes, candidates, rows)
        prototypes.is_kept[row] = True
        prototypes.offer(*measured[row])
        new.append(row)
        rows = rows[1:]
    return np.array(new, np.int64)


def _distances_to(
    prototypes: Prototypes, candidates: Array, rows: Array
) -> dict[int, tuple[Array, Array, Array]]:
    """Measure `rows` against each candidate, as the arguments of `Prototypes.offer`."""
    distances, found = prototypes.training.among(candidates).nearest(rows, len(candidates))
    offers = {}
    for candidate in candidates.tolist():
        positions, ranks = np.nonzero(found == candidate)
        offers[candidate] = rows[positions], distances[positions, ranks], found[positions, ranks]
    return offers
