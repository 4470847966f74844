"""Turns features into a network's inputs: scaled, softly clipped and binned. No label is used."""

import itertools
from typing import NamedTuple

import numpy as np
import scipy

from tonari._utils.arrays import Array, Table, dense, issparse, sample_of

# Scaled values are kept up to KNEE, so that differences of columns survive. Larger ones are drawn
# in, and never pass KNEE + HEADROOM.
KNEE, HEADROOM = 2.5, 2.0
MIN_BINS, MAX_BINS, ROWS_PER_BIN = 8, 32, 1000  # of one feature
MAX_BINS_IN_ALL = 512  # unless each feature has only MIN_BINS
MAX_BINNED_VALUES = 1 << 28  # rows × bins, which training holds in memory
MAX_BINNED_FEATURES = 128
MIN_SHARED_FEATURES = 100  # this many numbers of like spread are taken as pixels or an embedding
MAX_DENSE_FEATURES = 1024  # wider sparse rows stay sparse
MANY_SPARSE_FEATURES = 20_000  # beside so many that recur, those of a single row are left out
MAX_SAMPLE_ROWS, MAX_SAMPLE_VALUES = 20_000, 1 << 22
TAIL = 0.005  # the part of a column, at each end, that cannot inflate its spread
MAX_VALUE = 1e300  # differences of larger values could overflow


class Inputs(NamedTuple):
    """The inputs are the scaled `used` features, and then one ramp from 0 to 1 for each bin."""

    used: Array  # (used,): the features that vary, rising
    centre: Array  # (used,), or empty if rows stay sparse
    spread: Array  # (used,)
    binned: Array  # (bins,): each bin's position in `used`
    bin_start: Array  # (bins,)
    bin_width: Array  # (bins,)
    bin_mean: Array  # (bins,): subtracted from the ramp

    @property
    def is_sparse(self) -> bool:
        return len(self.centre) < len(self.used)

    @property
    def sources(self) -> Array:
        """The feature behind each input."""
        return np.concatenate([self.used, self.used[self.binned]])

    @property
    def width(self) -> int:
        return len(self.used) + len(self.binned)

    def take(self, positions: Array) -> "Inputs":
        """The inputs at the rising `positions`, which must include the feature of each bin."""
        own, bins = np.split(positions, [np.searchsorted(positions, len(self.used))])
        bins = bins - len(self.used)
        return Inputs(
            self.used[own],
            self.centre if self.is_sparse else self.centre[own],
            self.spread[own],
            np.searchsorted(own, self.binned[bins]),
            *(each[bins] for each in (self.bin_start, self.bin_width, self.bin_mean)),
        )

    def without_bins(self) -> "Inputs":
        return _unbinned(self.used, self.centre, self.spread)

    def of(self, features: Table) -> Table:
        """The float32 inputs of some rows. Each depends on one value, so batches change no bit."""
        if self.is_sparse:
            rows = _canonical(features)[:, self.used]
            rows.data = _clipped(rows.data, 0.0, self.spread[rows.indices])
            return rows
        values = dense(features).take(self.used, axis=1).astype(np.float64, copy=False)
        scaled = _clipped(values, self.centre, self.spread)
        if not len(self.binned):
            return scaled
        with np.errstate(over="ignore"):
            ramps = (values.take(self.binned, axis=1) - self.bin_start) / self.bin_width
        return np.hstack([scaled, ramps.clip(0, 1) - self.bin_mean], dtype=np.float32)


def _canonical(features: Table) -> Table:
    """A float64 CSR copy with sorted columns, and no repeated entries or stored zeros."""
    rows = scipy.sparse.csr_matrix(features.astype(np.float64))
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return rows


def _clipped(values: Array, centre: Array | float, spread: Array) -> Array:
    with np.errstate(over="ignore"):
        scaled = ((values - centre) / spread).clip(-1e6, 1e6).astype(np.float32)
    inner = scaled.clip(-KNEE, KNEE)
    excess = scaled - inner
    return np.asarray(inner + excess / (1 + np.abs(excess) / np.float32(HEADROOM)))


def stays_sparse(features: Table) -> bool:
    return bool(issparse(features) and features.shape[1] > MAX_DENSE_FEATURES)


def fit_inputs(
    features: Table, is_numeric: Array, is_skipped: Array | bool = False
) -> tuple[Inputs, bool]:
    """Choose the scales and bins. Also returns whether the features share one scale."""
    rows, width = features.shape
    if stays_sparse(features):
        return _sparse_inputs(_canonical(features.multiply(~np.asarray(is_skipped)))), True
    lowest, highest = (
        dense(end).ravel().astype(np.float64).clip(-MAX_VALUE, MAX_VALUE)
        for end in (features.min(axis=0), features.max(axis=0))
    )
    used = np.flatnonzero((lowest < highest) & ~np.asarray(is_skipped))
    if not len(used):
        return _unbinned(np.zeros(1, np.int64), lowest[:1], np.full(1, MAX_VALUE)), False
    size = min(MAX_SAMPLE_ROWS, max(MAX_SAMPLE_VALUES // width, 256))
    sample = dense(features[np.sort(sample_of(rows, size))])[:, used].astype(np.float64)
    sample = np.sort(sample.clip(-MAX_VALUE, MAX_VALUE), axis=0)
    centre, spread = _centre_and_spread(sample)
    is_numeric, is_flat = is_numeric[used], spread == 0

    typical, large = np.quantile(spread, [0.5, 0.98])
    if is_numeric.all() and len(used) >= MIN_SHARED_FEATURES and 0 < large / 3 <= typical:
        # Scaling each column alone would blow up the rare pixels at an image's border.
        return _unbinned(used, centre, np.maximum(spread, large)), True
    spread[is_flat] = (highest - lowest)[used][is_flat]
    spread[~is_numeric] = (highest - lowest)[used][~is_numeric]
    inputs = _unbinned(used, centre, spread)
    positions = np.flatnonzero(is_numeric)
    if 0 < len(positions) <= MAX_BINNED_FEATURES:
        count = max(
            MIN_BINS, min(rows // ROWS_PER_BIN, MAX_BINS, MAX_BINS_IN_ALL // len(positions))
        )
        if count := min(count, MAX_BINNED_VALUES // (rows * len(positions))):
            inputs = _with_bins(inputs, sample, positions, count)
    return inputs, False


def _unbinned(used: Array, centre: Array, spread: Array) -> Inputs:
    return Inputs(used, centre, spread, np.empty(0, np.int64), *np.empty((3, 0)))


def _centre_and_spread(ordered: Array) -> tuple[Array, Array]:
    """The mean and standard deviation of sorted columns, with their tails pulled in."""
    tail = int(np.ceil(TAIL * len(ordered)))
    low, high = ordered[tail], ordered[-1 - tail]
    extent = np.where(high > low, high - low, 1)  # squares of raw values could overflow
    unit = (ordered.clip(low, high) - low) / extent
    return low + unit.mean(axis=0) * extent, unit.std(axis=0) * extent


def _with_bins(inputs: Inputs, ordered: Array, positions: Array, count: int) -> Inputs:
    """Bins between quantiles let a network bend a column wherever its values are dense."""
    bins = []
    for position in positions:
        column = ordered[:, position]
        # Bins of a column that is mostly one value, such as 0, are spent on the other values.
        values, counts = np.unique(column, return_counts=True)
        thinned = np.repeat(values, np.minimum(counts, 1 + len(column) // count))
        edges = np.unique(np.quantile(thinned, np.linspace(0, 1, count + 1), method="nearest"))
        if len(edges) > 2:
            for start, end in itertools.pairwise(edges):
                mean = ((column.clip(start, end) - start) / (end - start)).mean()
                bins.append((position, start, end - start, mean))
    binned, starts, widths, means = np.reshape(bins, (-1, 4)).T.copy()
    return inputs._replace(
        binned=binned.astype(np.int64), bin_start=starts, bin_width=widths, bin_mean=means
    )


def _sparse_inputs(rows: Table) -> Inputs:
    """One scale for all columns, but for those whose values are far larger than the others'."""
    if not rows.nnz:
        return _unbinned(np.zeros(1, np.int64), np.empty(0), np.ones(1))
    used, positions, counts = np.unique(rows.indices, return_inverse=True, return_counts=True)
    sizes = np.abs(rows.data).clip(max=MAX_VALUE)
    means = np.bincount(positions, sizes / counts[positions])
    inputs = _unbinned(used.astype(np.int64), np.empty(0), np.maximum(np.median(sizes), means / 4))
    recurring = np.flatnonzero(counts > 1)
    return inputs.take(recurring) if len(recurring) >= MANY_SPARSE_FEATURES else inputs
