"""The rows of each training step: drawn from everywhere, or from one region of the space.

A random batch is far sparser than the rows that a finished model searches, so it teaches only the
broad shape of a space. A batch from one region is as dense as they are, and costs no more.
"""

from collections.abc import Iterator

import numpy as np

from tonari._utils.arrays import Array
from tonari.encoding.learned.loss import Loss

MAX_REGIONS = 32
DIRECTIONS = 6  # a region is halved along the one of these in which it is widest
SPREAD_SAMPLE_ROWS = 32


def _cut(order: Array, size: int) -> Array:
    return order[: len(order) // size * size].reshape(-1, size)


def random_batches(
    rows: Array, size: int, loss: Loss, random: np.random.Generator
) -> Iterator[Array]:
    while True:
        yield from _cut(loss.shuffled(rows, size, random), size)


def local_batches(
    rows: Array, size: int, loss: Loss, random: np.random.Generator, mapped: Array
) -> Iterator[Array]:
    """The caller keeps each row's latest place in `mapped`, which a first random pass fills."""
    yield from _cut(loss.shuffled(rows, size, random), size)
    regions = min(MAX_REGIONS, 1 << (len(rows) // size).bit_length() - 1)
    while True:
        for pool in _cut(random.permutation(rows), regions * size):
            places = mapped[pool]
            directions = places[:DIRECTIONS] - places[-DIRECTIONS:]
            directions /= np.linalg.norm(directions, axis=1, keepdims=True) + np.float32(1e-20)
            yield from random.permutation(pool[_regions(directions @ places.T, regions)])


def _regions(coordinates: Array, count: int) -> Array:
    """Halve the rows, which are the columns of `coordinates`, until they are `count` equal sets."""
    regions = np.arange(coordinates.shape[1])[None]
    while len(regions) < count:
        some = regions[:, :: max(1, regions.shape[1] // SPREAD_SAMPLE_ROWS)]
        widest = coordinates[:, some].var(axis=2).argmax(axis=0)
        order = coordinates[widest[:, None], regions].argpartition(regions.shape[1] // 2, axis=1)
        regions = np.take_along_axis(regions, order, axis=1).reshape(2 * len(regions), -1)
    return regions
