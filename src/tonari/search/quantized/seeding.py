"""Finds a first limit for each query, before a scan lists any row.

A scan that starts with no limit lists and sifts many rows that are soon displaced. So some panels
are first run with no branch at all, keeping only the least key in each lane. Those are the keys of
distinct rows, so the k-th least of them is at least the true k-th key, and seldom much more.
"""

import numpy as np

from tonari._numba.jit import kernel
from tonari._numba.tile import tile
from tonari._numba.vectors import load, minimum, store
from tonari._utils.arrays import Array, aligned_empty
from tonari.search import costs
from tonari.search.quantized.panels import (
    ABSENT,
    TILE_QUERIES,
    WORD_HEIGHT,
    Panels,
    new_tile_output,
)

MIN_PANELS_PER_GROUP = 3


@kernel
def _least_keys(
    panels: Panels, chosen: Array, words: Array, scratch: tuple[Array, ...], least: Array
) -> None:
    """`least` is (padded queries, groups, height). Panels go to each group in turn."""
    members, no_limits, keys, masks = scratch
    groups = least.shape[1]
    for first in range(0, len(words), TILE_QUERIES):
        for at in range(TILE_QUERIES):
            members[at] = min(first + at, len(words) - 1)
        for turn in range(len(chosen)):
            panel, group = chosen[turn], turn % groups
            tile(words, members, panels.words[panel], panels.biases[panel], no_limits, keys, masks)
            for at in range(TILE_QUERIES):
                so_far = least[first + at, group]
                store(
                    so_far, 0, minimum(load(so_far, 0, WORD_HEIGHT), load(keys[at], 0, WORD_HEIGHT))
                )


def seed_keys(panels: Panels, order: Array, words: Array, k: int, seeds: Array) -> None:
    """Write to `seeds` a key that k rows reach for each query's `words`, if finding it pays.

    The panels are taken from the start of `order`.
    """
    _, depth, height = panels.words.shape
    groups = -(-2 * k // height)
    chosen = order[: costs.seeding_panels(k, depth)]
    if len(chosen) < MIN_PANELS_PER_GROUP * groups or panels.words.itemsize != 4:
        return
    least = aligned_empty((len(words) + TILE_QUERIES, groups, height), np.int32)
    least.fill(ABSENT)
    members, no_limits = np.empty(TILE_QUERIES, np.int64), np.full(len(words), ABSENT, np.int32)
    _least_keys(panels, chosen, words, (members, no_limits, *new_tile_output(least.dtype)), least)
    least = least[: len(words)].reshape(len(words), -1)
    least.partition(k - 1, axis=1)
    seeds[:] = least[:, k - 1]
