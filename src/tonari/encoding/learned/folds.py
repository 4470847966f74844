"""Cuts rows into the parts that networks hold out. The cut does not look at labels."""

import numpy as np

from tonari._utils.arrays import Array

MIN_ROWS = 50
MIN_GROUPS = 4
PARTS = 10
MAX_COVERED_ROWS = 10_000  # of more rows, only a few parts are held out
LARGE_PARTS, LARGE_PART_ROWS = 4, 1000


def why_too_small(
    labels: Array, groups: Array | None = None, *, is_regression: bool = False
) -> str | None:
    """Why no distance can be learned from these class indices or numbers, as a clause, or None."""
    rows = len(labels)
    if rows < MIN_ROWS:
        return f"it takes at least {MIN_ROWS} rows, and there are {rows}"
    if (labels == labels[0]).all():
        return "all rows have the same value" if is_regression else "all rows are of one class"
    names, codes = np.unique(np.arange(rows) if groups is None else groups, return_inverse=True)
    if len(names) < MIN_GROUPS:
        return f"it takes at least {MIN_GROUPS} groups, and there are {len(names)}"
    if is_regression:
        return None
    pairs = np.unique(labels.astype(np.int64) * len(names) + codes)
    sizes, unit = np.bincount(pairs // len(names)), "row" if groups is None else "group"
    paired = int((sizes[labels] > 1).sum())
    if paired < MIN_ROWS // 2:
        return f"only {paired} rows are of a class that has more than one {unit}"
    return None


def held_out_parts(groups: Array, random: np.random.Generator) -> list[Array]:
    """An even number of disjoint parts, each made of whole groups, as rising row numbers.

    They cover all rows, unless there are many. `groups` holds codes from 0, with none unused.
    """
    rows, sizes = len(groups), np.bincount(groups)
    count = PARTS if rows <= MAX_COVERED_ROWS else rows // LARGE_PART_ROWS
    count = min(count, len(sizes)) // 2 * 2
    # Dealing from the largest group down evens out the parts, and leaves none empty.
    order = random.permutation(len(sizes))
    if rows <= MAX_COVERED_ROWS:
        order = order[np.argsort(-sizes[order], kind="stable")]
    part_of = np.empty(len(sizes), np.int64)
    part_of[order] = np.arange(len(sizes)) % count
    part_of = part_of[groups]
    return [
        np.flatnonzero(part_of == at)
        for at in range(count if rows <= MAX_COVERED_ROWS else LARGE_PARTS)
    ]


def pairing(part_count: int, turn: int) -> list[tuple[int, int]]:
    """Pair up the parts, in a different way on each turn."""
    return [(at, (at + 1 + 2 * turn) % part_count) for at in range(0, part_count, 2)]
