"""The finished map from features to the learned space, and its stored form."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tonari._numba.matrix_product import LANES
from tonari._utils.arrays import Array, Table, dense, issparse
from tonari._utils.workers import Workers, spans, thread_count
from tonari.encoding.learned.level_statistics import LevelStatistics, row_buckets
from tonari.encoding.learned.matmul import padded, padded_copy, portable_product
from tonari.encoding.learned.network_inputs import Inputs

MIN_PIECE_ROWS, PIECE_ROWS, PIECE_VALUES = 16, 1024, 1 << 17
CONFLICTING_WIDTH = 128  # rows that are a multiple of it apart evict each other from the cache
_LAYERS = ("linear", "first", "bias", "second")
_LEVELS = {f"level_{name}": name for name in ("pairs", "scales", "cells", "sums")}
_INTEGERS = ("used", "binned", "level_pairs", "level_cells")
_MATRICES = ("linear", "first", "second", "level_pairs", "level_scales", "level_sums")


def all_inputs(
    inputs: Inputs, levels: LevelStatistics | None, features: Table, like: Table | None = None
) -> Table:
    """What a map's layers take: the ordinary inputs, and then those that describe levels."""
    if levels is None:
        return inputs.of(features)
    features = dense(features)
    buckets = row_buckets(features if like is None else dense(like))
    return np.hstack([inputs.of(features), levels.inputs(features, buckets)])


@dataclass(frozen=True, eq=False)
class LearnedMap:
    """Maps a row with inputs x to `x @ linear + max(x @ first + bias, 0) @ second`."""

    feature_count: int
    inputs: Inputs
    linear: Array  # (inputs, width), float32 like the rest
    first: Array  # (inputs, hidden units); sparse inputs have no hidden units
    bias: Array  # (hidden units,)
    second: Array  # (hidden units, width)
    levels: LevelStatistics | None = None

    @property
    def width(self) -> int:
        return int(self.linear.shape[1])

    def transform(
        self, features: Table, n_jobs: int | None = None, *, like: Table | None = None
    ) -> Array:
        """Rows in the learned space, as float32. A row has the same bits alone or in any batch.

        Altered copies of the rows `like` keep their buckets, so that only the change moves them.
        """
        rows, columns = features.shape
        if columns != self.feature_count:
            raise ValueError(
                f"The rows have {columns:,} features, but the learned distance takes "
                f"{self.feature_count:,}."
            )
        if issparse(features):
            features = features.tocsr()
        if rows <= MIN_PIECE_ROWS:
            inputs = all_inputs(self.inputs, self.levels, features, like)
            return np.ascontiguousarray(self._layers(inputs), np.float32)
        mapped = np.empty((rows, self.width), np.float32)

        def work(span: slice) -> None:
            own = None if like is None else like[span]
            mapped[span] = self._layers(all_inputs(self.inputs, self.levels, features[span], own))

        stays_sparse = self.inputs.is_sparse and issparse(features)
        size = PIECE_ROWS
        if not stays_sparse:
            size = min(size, max(MIN_PIECE_ROWS, PIECE_VALUES // max(columns, len(self.bias))))
        pieces = spans(rows, size)
        Workers(thread_count(n_jobs)).run(work, pieces, is_brief=len(pieces) <= 2)
        return mapped

    @functools.cached_property
    def _padded(self) -> tuple[Array, Array]:
        """`first` beside `linear`, so that one product serves both; and `second`."""
        front = np.hstack([self.first, self.linear])
        if padded(front.shape[1]) % CONFLICTING_WIDTH == 0:
            front = np.pad(front, ((0, 0), (0, LANES)))
        return padded_copy(front), padded_copy(self.second)

    def _layers(self, inputs: Table) -> Array:
        if self.inputs.is_sparse:
            return np.asarray(inputs @ self.linear)  # SciPy goes row by row, in column order
        (front, second), (units, width) = self._padded, self.second.shape
        both = portable_product(inputs, front)
        hidden = both[:, :units] + self.bias
        mapped = portable_product(np.maximum(hidden, 0, out=hidden), second)[:, :width]
        return np.asarray(mapped + both[:, units : units + width])

    def to_arrays(self) -> dict[str, Array]:
        """Everything but `feature_count`, as plain arrays by name."""
        arrays = self.inputs._asdict() | {name: getattr(self, name) for name in _LAYERS}
        return arrays | {key: getattr(self.levels, _LEVELS[key]) for key in _LEVELS if self.levels}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], feature_count: int) -> "LearnedMap":
        """The reverse of `to_arrays`. Raises ValueError unless the arrays fit together."""
        found = {name: _checked(arrays, name) for name in (*Inputs._fields, *_LAYERS)}
        inputs = Inputs(*(found[name] for name in Inputs._fields))
        used, bins, hidden = (len(found[name]) for name in ("used", "binned", "bias"))
        levels = _levels(arrays, feature_count) if _LEVELS.keys() & arrays.keys() else None
        count, width = used + bins + (levels.input_count if levels else 0), found["linear"].shape[1]
        shapes = {
            "centre": (0 if inputs.is_sparse and count + hidden == used else used,),
            "spread": (used,),
            **dict.fromkeys(("bin_start", "bin_width", "bin_mean"), (bins,)),
            "linear": (count, max(width, 1)),
            "first": (count, hidden),
            "second": (hidden, width),
        }
        for name, shape in shapes.items():
            if found[name].shape != shape:
                raise _damaged(name, f"has shape {found[name].shape}, not {shape}")
        for name, limit in (("used", feature_count), ("binned", used)):
            if ((found[name] < 0) | (found[name] >= limit)).any():
                raise _damaged(name, f"points outside the {limit:,} features")
        for name in ("spread", "bin_width"):
            if (found[name] <= 0).any():
                raise _damaged(name, "holds a value that is not above 0")
        layers = {name: found[name] for name in _LAYERS}
        return cls(feature_count, inputs, **layers, levels=levels)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_arrays, (self.to_arrays(), self.feature_count)


def _damaged(name: str, fault: str) -> ValueError:
    return ValueError(f"The learned distance's array {name!r} {fault}.")


def _levels(arrays: Mapping[str, Array], feature_count: int) -> LevelStatistics:
    pairs, scales, cells, sums = (_checked(arrays, name) for name in _LEVELS)
    if pairs.shape[1] != 2 or ((pairs < 0) | (pairs >= feature_count)).any():
        raise _damaged("level_pairs", f"does not hold pairs of the {feature_count:,} features")
    if scales.shape != (len(pairs), 3) or (scales[:, :2] <= 0).any():
        raise _damaged("level_scales", "does not hold the scales of each pair")
    if (cells[1:] <= cells[:-1]).any():
        raise _damaged("level_cells", "does not rise")
    if len(sums) != len(cells) or (sums[:, :1] < 0).any():
        raise _damaged("level_sums", "does not hold the count and the sums of each cell")
    return LevelStatistics(pairs, scales, cells, sums)


def _checked(arrays: Mapping[str, Array], name: str) -> Array:
    if name not in arrays:
        raise _damaged(name, "is missing")
    array = np.asarray(arrays[name])
    is_single = name in (*_LAYERS, "level_sums")
    dtype = np.int64 if name in _INTEGERS else np.float32 if is_single else np.float64
    dimensions = 2 if name in _MATRICES else 1
    if array.ndim != dimensions or not np.can_cast(array.dtype, dtype):
        raise _damaged(name, f"is not a {dimensions}-D array of {np.dtype(dtype)}")
    if not np.isfinite(array).all():
        raise _damaged(name, "holds a value that is not finite")
    return np.ascontiguousarray(array, dtype)
