"""Makes the first splits of many points at once, on every thread.

One by one, each would be a pass over memory on a single thread, and rare categories take dozens.
So they are chosen on a sample. Each chunk of points then meets them all while it is in the cache,
and the chunks' parts are joined.
"""

import numpy as np

from tonari._numba.jit import kernel
from tonari._utils.arrays import Array, sample_of
from tonari._utils.workers import Workers
from tonari.search.trees.splitting import Splits, move_low_first, new_splits, split_down

SAMPLE, SAMPLE_PER_PART = 8192, 512
CHUNK_VALUES, MIN_CHUNK_ROWS = 1 << 16, 512


def _planned(points: Array, stop_flag: Array) -> tuple[Splits, Array, Array]:
    """Splits from the top down, the edge between parts that each makes, and each edge's depth.

    Their starts and stops are edges too.
    """
    sample = points.take(sample_of(len(points), SAMPLE), axis=0)
    count, splits = len(sample), new_splits(len(sample))
    order, depths = np.arange(count, dtype=np.uint32), np.zeros(count + 1, np.uint8)
    slots = order, np.empty_like(order), depths
    split_down(sample, slots, np.array([0, count]), SAMPLE_PER_PART, stop_flag, splits)
    edges = np.concatenate([[0], np.flatnonzero(depths), [count]])
    made = 1 + depths[edges[1:-1]].argsort()
    starts, stops, axes, middles = (field[edges[made]] for field in splits)
    splits = Splits(edges.searchsorted(starts), edges.searchsorted(stops), axes, middles)
    return splits, made, depths[edges]


@kernel
def _split_chunks(
    points: Array, splits: Splits, made: Array, edges: Array, order: Array, spare: Array
) -> None:
    """Each row of `edges` has a chunk's first and last, and gets those between its parts."""
    for own in edges:
        for row in range(own[0], own[-1]):
            order[row] = row
        for at, edge in enumerate(made):
            start, stop = own[splits.starts[at]], own[splits.stops[at]]
            members, axis, middle = order[start:stop], splits.axes[at], splits.middles[at]
            own[edge] = start + move_low_first(points, axis, middle, members, spare[start:stop])


@kernel
def _join_chunks(by_chunk: Array, edges: Array, places: Array, order: Array) -> None:
    for chunk in range(len(edges)):
        for part in range(places.shape[1]):
            target = order[places[chunk, part] :]
            for at, row in enumerate(by_chunk[edges[chunk, part] : edges[chunk, part + 1]]):
                target[at] = row


def split_top(points: Array, slots: tuple[Array, Array, Array], workers: Workers) -> None:
    """Fill the `slots` as `split_down` would, until each part has a small share of the points."""
    (count, columns), (order, by_chunk, depths) = points.shape, slots
    splits, made, edge_depths = _planned(points, workers.stop)
    size = max(CHUNK_VALUES // columns, MIN_CHUNK_ROWS)
    edges = np.arange(0, count, size)[:, None].repeat(len(edge_depths), axis=1)
    edges[:, -1] = np.minimum(edges[:, 0] + size, count)
    workers.each_piece(
        lambda span: _split_chunks(points, splits, made, edges[span], by_chunk, order),
        len(edges),
        size * columns,
    )
    sizes = np.diff(edges).T
    places = np.ascontiguousarray((sizes.cumsum().reshape(sizes.shape) - sizes).T)
    workers.each_piece(
        lambda span: _join_chunks(by_chunk, edges[span], places[span], order), len(edges), size
    )
    # Where a part is empty its two cuts coincide, and the higher one stands.
    for edge in made[::-1]:
        depths[places[0, edge]] = edge_depths[edge]
    depths[[0, count]] = 0
