"""Lays 8-bit points out for a tile that sums in 16 bits: `word_sums.BytePairProducts`.

The first two bytes of each word add into one int16, and the last two into another. Call the columns
of one such sum in one run a strand. The leading words make a strand's sum half the pair's squared
distance in those columns, less 32,768. If it wraps around it only gets smaller, so a key is always
a lower bound; the scale is chosen so that this is rare. docs/exactness.md has the proof.
"""

import math

import numpy as np

from tonari._numba.jit import int32, kernel
from tonari._numba.word_sums import RUN_WORDS
from tonari._utils.arrays import Array
from tonari.search.quantized.quantizers import Quantized

TOP = 206  # the largest x for which two products x (127 − x) cannot go below an int16
STRAND_RANGE = 1 << 16
HEADROOM = 1.2  # pairs this much farther apart than any in a sample still do not wrap


@kernel
def _lead_runs(words: Array, pivot: int, offset: int, flip: int, led: Array) -> None:
    """Copy words, xor `flip`, and lead each run with ⌊(Σ x (x − pivot) + offset) / 2⌋ by strand."""
    for point in range(len(words)):
        for run in range(-(-words.shape[1] // RUN_WORDS)):
            some = words[point, run * RUN_WORDS : (run + 1) * RUN_WORDS]
            target = led[point, run * (RUN_WORDS + 1) :]
            first = second = int32(offset)
            for at in range(len(some)):
                word = some[at]
                target[at + 1] = word ^ flip
                a, b, c, d = word & 0xFF, word >> 8 & 0xFF, word >> 16 & 0xFF, word >> 24 & 0xFF
                first = int32(first + a * (a - pivot) + b * (b - pivot))
                second = int32(second + c * (c - pivot) + d * (d - pivot))
            target[0] = (first >> 1 & 0xFFFF) | second >> 1 << 16


def _led(quantized: Array, pivot: int, offset: int, flip: int) -> tuple[Array, int]:
    """The words with their leading ones, and the number of strands."""
    words = quantized.view(np.int32)
    runs = math.ceil(words.shape[1] / RUN_WORDS)
    led = np.empty((len(words), words.shape[1] + runs), np.int32)
    _lead_runs(words, pivot, offset, flip, led)
    return led, 2 * runs


def row_words(quantized: Array) -> Quantized:
    """Each byte becomes 127 − x. A row's bias is the least key that there can be."""
    words, strands = _led(quantized, 0, STRAND_RANGE, 0x7F7F7F7F)
    return Quantized(words, np.full(len(words), -float(strands * STRAND_RANGE)))


def query_words(quantized: Array) -> Quantized:
    words, strands = _led(quantized, 254, 1, 0)
    return Quantized(words.view(np.uint32), np.full(len(words), strands * (STRAND_RANGE - 1.0)))


def max_units(sample: Array) -> float:
    """The largest scale of these centred points at which hardly any pair's strand wraps."""
    padded = np.pad(sample, [(0, 0), (0, -sample.shape[1] % (4 * RUN_WORDS))])
    by_word = padded.reshape(len(sample), -1, RUN_WORDS, 2, 2)
    strands = by_word.transpose(1, 3, 0, 2, 4).reshape(-1, len(sample), 2 * RUN_WORDS)
    longest = np.einsum("spj,spj->sp", strands, strands).argmax(axis=1)
    gaps = strands - strands[np.arange(len(strands)), longest][:, None]
    farthest = math.sqrt(np.einsum("spj,spj->sp", gaps, gaps).max())
    return math.sqrt(2 * STRAND_RANGE) / (HEADROOM * max(farthest, 1e-3))
