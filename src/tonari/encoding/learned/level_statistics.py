"""Describes a row's levels, alone and in pairs, by how many rows share them and their mean label.

A training row must not see its own label in these means, or it would sit nearer to its class than
any new row can. So every row, old or new, falls into a bucket by a hash of its features, and is
described by the training rows of the other buckets.

A key names a pair of features and a level of each; a single feature is paired with itself. A cell
is a key and a bucket. Only cells that hold rows are kept, so memory never outgrows the rows.
"""

import functools
from dataclasses import dataclass

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.workers import PIECE_VALUES, spans

BUCKETS = 32
LEVEL_BITS, MAX_PAIRS = 25, 256  # with the buckets, they fill the 63 bits of a cell
UNSEEN = -1  # the key of a level that is out of range
MIN_VARIANCE, MAX_VARIANCE = 1e-3, 0.5  # between levels, in units of the label's variance
MIN_SPREAD = 0.25  # means that vary less than this are not scaled up further
COUNT_SCALE = 0.5
_END = np.iinfo(np.int64).max
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def level_keys(features: Array, pairs: Array) -> Array:
    """Each row's key for each pair of features, as (rows, pairs)."""
    indices = features[:, pairs]
    is_known = (indices >= 0) & (indices < np.float64(1 << LEVEL_BITS))
    first, second = np.moveaxis(np.where(is_known, indices, 0).astype(np.int64), 2, 0)
    keys = (np.arange(len(pairs)) << 2 * LEVEL_BITS) + (first << LEVEL_BITS) + second
    return np.where(is_known.all(axis=2), keys, UNSEEN)


def _mixed(words: Array) -> Array:
    for _ in range(2):
        words = words * _MIXER
        words ^= words >> np.uint64(32)
    return words


def row_buckets(features: Array) -> Array:
    """Each row's bucket. The hash ignores low bits, which may differ between hosts."""
    count, columns = features.shape
    factors, sums = _mixed(np.arange(1, columns + 1, dtype=np.uint64)), np.empty(count, np.uint64)
    for span in spans(count, PIECE_VALUES // (columns + 1) + 1):
        with np.errstate(over="ignore"):
            values = features[span].astype(np.float32) + np.float32(0)  # -0.0 becomes 0.0
        words = (values.view(np.uint32).astype(np.uint64) + np.uint64(1 << 7)) >> np.uint64(8)
        sums[span] = (words * factors).sum(axis=1)
    return (_mixed(sums) % np.uint64(BUCKETS)).astype(np.int64)


def _places(known: Array, wanted: Array) -> Array:
    """The position of each wanted value among the rising `known`, or the last if it is absent."""
    places = np.searchsorted(known, wanted)
    return np.where(known[places] == wanted, places, -1)


def _with_empty_row(sums: Array) -> Array:
    return np.vstack([sums, np.zeros((1, sums.shape[1]))])


def _described(sums: Array, scales: Array) -> Array:
    """The inputs, (rows, pairs × sums), from each row's sums over the other buckets."""
    prior, spread, usual_size = scales.T[:, :, None]
    counts = sums[:, :, :1]
    inputs = sums / ((counts + prior) * spread)
    inputs[:, :, :1] = COUNT_SCALE * (_rough_log(counts + 1) - usual_size)
    return np.asarray(inputs.reshape(len(sums), sums.shape[1] * sums.shape[2]), np.float32)


def _rough_log(values: Array) -> Array:
    """Close to the logarithm, but with the same bits on every host."""
    fractions, exponents = np.frexp(values)
    return np.asarray(0.7 * (exponents + 2 * fractions - 2))


@dataclass(frozen=True, eq=False)
class LevelStatistics:
    """The counts and the summed labels of some training rows, by cell."""

    pairs: Array  # (pairs, 2): positions among the features
    scales: Array  # (pairs, 3): the prior's rows, the means' spread, and the usual log count
    cells: Array  # (cells,): key × BUCKETS + bucket, rising
    sums: Array  # (cells, 1 + signals), float32: the count, and then the centred labels' sums

    @property
    def input_count(self) -> int:
        return len(self.pairs) * int(self.sums.shape[1])

    @functools.cached_property
    def _lookup(self) -> tuple[Array, Array, Array, Array]:
        """The keys and their sums, and the cells and theirs. Each ends with an empty entry."""
        keys, starts = np.unique(self.cells // BUCKETS, return_index=True)
        sums = self.sums.astype(np.float64)
        of_keys = _with_empty_row(np.add.reduceat(sums, starts))
        return np.append(keys, _END), of_keys, np.append(self.cells, _END), _with_empty_row(sums)

    def inputs(self, features: Array, buckets: Array) -> Array:
        """The float32 inputs of dense rows. A row's do not depend on the rows beside it."""
        known_keys, of_keys, known_cells, of_cells = self._lookup
        keys = level_keys(features, self.pairs).T
        cells = keys * BUCKETS + buckets
        sums = of_keys[_places(known_keys, keys).T] - of_cells[_places(known_cells, cells).T]
        return _described(sums, self.scales)

    def take(self, positions: Array) -> "LevelStatistics":
        """The statistics of the pairs that have inputs at these positions."""
        kept, step = np.unique(positions // self.sums.shape[1]), BUCKETS << 2 * LEVEL_BITS
        is_kept = np.isin(self.cells // step, kept)
        pairs, rest = np.divmod(self.cells[is_kept], step)
        cells = np.searchsorted(kept, pairs) * step + rest
        return LevelStatistics(self.pairs[kept], self.scales[kept], cells, self.sums[is_kept])

    def over_all_buckets(self, features: Array) -> Array:
        """As `inputs`, but with no bucket left out."""
        known_keys, of_keys, _, _ = self._lookup
        return _described(
            of_keys[_places(known_keys, level_keys(features, self.pairs))], self.scales
        )


class LevelRows:
    """The keys of all training rows, from which the statistics of any of them are quickly made."""

    def __init__(self, features: Array, pairs: Array, buckets: Array) -> None:
        self.pairs = pairs
        keys = level_keys(features, pairs)
        self._cells, self._cell_of_row = np.unique(
            keys * BUCKETS + buckets[:, None], return_inverse=True
        )
        self._keys, self._key_starts, self._key_of_cell = np.unique(
            self._cells // BUCKETS, return_index=True, return_inverse=True
        )

    def _sums(self, rows: Array, signals: Array) -> tuple[Array, Array, Array]:
        """The sums of `rows` alone by cell and by key, and the scales that suit them."""
        signals = signals - signals.mean(axis=0)
        signals /= np.sqrt(np.square(signals).mean()) or 1
        cells, count = self._cell_of_row[rows].ravel(), len(self.pairs)
        columns = np.ones(len(rows)), *signals.T
        of_cells = np.column_stack(
            [np.bincount(cells, column.repeat(count), len(self._cells)) for column in columns]
        )
        of_cells[self._cells < 0] = 0
        of_keys = np.add.reduceat(of_cells, self._key_starts)
        starts = np.searchsorted(self._keys, np.arange(1, count) << 2 * LEVEL_BITS)
        return of_cells, of_keys, np.array([_scales(own) for own in np.split(of_keys, starts)])

    def statistics(self, rows: Array, signals: Array) -> LevelStatistics:
        """The statistics of `rows` alone. `signals` are their labels, as columns of numbers."""
        of_cells, _, scales = self._sums(rows, signals)
        is_held = of_cells[:, 0] > 0
        sums = of_cells[is_held].astype(np.float32)
        return LevelStatistics(self.pairs, scales, self._cells[is_held], sums)

    def inputs(self, rows: Array, signals: Array) -> Array:
        """The inputs of all rows, under the statistics of `rows` alone."""
        of_cells, of_keys, scales = self._sums(rows, signals)
        return _described((of_keys[self._key_of_cell] - of_cells)[self._cell_of_row], scales)


def _scales(of_keys: Array) -> tuple[float, float, float]:
    """Shrink a pair's means by how little its levels differ. Random codes are shrunk to nothing."""
    held = of_keys[of_keys[:, 0] > 0]
    counts, rows = held[:, 0], max(held[:, 0].sum(), 1)
    between = (np.square(held[:, 1:]).mean(axis=1) / counts).sum() - len(counts) + 1
    variance = float(np.clip(between / max(rows - len(counts), 1), MIN_VARIANCE, MAX_VARIANCE))
    return 1 / variance - 1, max(variance**0.5, MIN_SPREAD), counts @ _rough_log(counts) / rows
