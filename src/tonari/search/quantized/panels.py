"""Lays quantized rows out for the tile, in panels of a few vectors' worth of rows."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tonari._numba import host
from tonari._numba.jit import kernel
from tonari._utils.arrays import Array, aligned_empty
from tonari._utils.workers import THREAD_VALUES, Workers
from tonari.search.quantized.quantizers import Quantized

TILE_QUERIES = host.UNIT.queries
ABSENT = 2**31 - 1  # the bias of a slot past the last row, above every limit
ALWAYS_PASSES = -3 * 2**29  # a bias that is below every other key, and above no limit


class Panels(NamedTuple):
    """Quantized rows, in the layout that the tile reads."""

    words: Array  # (panels, depth, height): word j of `height` rows side by side
    biases: Array  # (panels, height)


def height_for(word_type: np.dtype[Any]) -> int:
    """The number of rows in one panel."""
    return host.UNIT.bits // 8 // word_type.itemsize * host.UNIT.vectors


def new_tile_output(word_type: np.dtype[Any]) -> tuple[Array, Array]:
    """Allocate the keys and masks that the tile writes."""
    keys = aligned_empty((TILE_QUERIES, height_for(word_type)), word_type)
    return keys, np.empty(TILE_QUERIES, np.int64)


@kernel
def _interleave(quantized: Quantized, words: Array, biases: Array) -> None:
    count, (_, depth, height) = len(quantized.words), words.shape
    for panel in range(len(words)):
        for lane in range(height):
            row = panel * height + lane
            for j in range(depth):
                words[panel, j, lane] = quantized.words[row, j] if row < count else 0
            if row >= count:
                biases[panel, lane] = ABSENT
            elif words.itemsize == 4:
                biases[panel, lane] = math.floor(quantized.sizes[row] / 2)
            else:
                biases[panel, lane] = -math.ceil(quantized.sizes[row])


def build_panels(
    quantize: Callable[[slice], Quantized], count: int, columns: int, workers: Workers
) -> Panels:
    """Lay out `count` rows, asking `quantize` for a piece at a time."""
    is_one_piece = count * columns <= THREAD_VALUES
    first = quantize(slice(0, count if is_one_piece else 1))
    like = first.words
    height = height_for(like.dtype)
    words = aligned_empty((-(-count // height), like.shape[1], height), like.dtype)
    biases = aligned_empty((len(words), height), like.dtype)

    def fill(span: slice) -> None:
        some = slice(span.start // height, -(-span.stop // height))
        _interleave(quantize(span), words[some], biases[some])

    if is_one_piece:
        _interleave(first, words, biases)
    else:
        workers.each_piece(fill, count, columns, multiple=height)
    return Panels(words, biases)
