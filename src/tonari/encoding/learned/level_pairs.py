"""Chooses the pairs of features whose levels are described together. No label is used."""

import itertools

import numpy as np

from tonari._utils.arrays import Array, sample_of
from tonari.encoding.learned.level_statistics import MAX_PAIRS, level_keys

MAX_MIXED_PAIRS = 32
MAX_MIXED_CELLS = 1 << 21  # rows × pairs, which bounds the size of the map
MAX_MIXED_FEATURES = 16
SAMPLE_ROWS = 20_000
MIN_RECURRING_SHARE = 0.01  # recurring pairs of levels, over rows


def _recurring(features: Array, pair: tuple[int, int]) -> int:
    """How many levels, or pairs of levels, more than one row has."""
    counts = np.unique(level_keys(features, np.array([pair])), return_counts=True)[1]
    return int((counts > 1).sum())


def level_pairs(features: Array, is_level: Array) -> Array:
    """Each feature of levels with itself, and then the pairs with the most recurring levels."""
    sample = features[sample_of(len(features), SAMPLE_ROWS)]
    singles = np.flatnonzero(is_level)[: MAX_PAIRS - MAX_MIXED_PAIRS].tolist()
    richest = sorted(singles, key=lambda at: -_recurring(sample, (at, at)))[:MAX_MIXED_FEATURES]
    counts = {pair: _recurring(sample, pair) for pair in itertools.combinations(richest, 2)}
    mixed = [pair for pair in counts if counts[pair] > MIN_RECURRING_SHARE * len(sample)]
    mixed.sort(key=lambda pair: -counts[pair])
    limit = min(MAX_MIXED_PAIRS, MAX_MIXED_CELLS // len(features))
    return np.array([*((at, at) for at in singles), *mixed[:limit]], np.int64)
