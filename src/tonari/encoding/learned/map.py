"""The finished map from features to the learned space, and its stored form."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from tonari._utils.arrays import Array, Table
from tonari._utils.workers import Workers, spans, thread_count
from tonari.encoding.learned.matmul import FEW_ROWS, padded_copy, portable_product
from tonari.encoding.learned.network_inputs import Inputs

PIECE_ROWS, PIECE_VALUES = 1024, 1 << 17
_LAYERS = ("linear", "first", "bias", "second")
_POSITIONS = ("used", "binned")


@dataclass(frozen=True, eq=False)
class LearnedMap:
    """Maps a row with inputs x to `x @ linear + max(x @ first + bias, 0) @ second`."""

    feature_count: int
    inputs: Inputs
    linear: Array  # (inputs, width), float32 like the rest
    first: Array  # (inputs, hidden units); sparse inputs have no hidden units
    bias: Array  # (hidden units,)
    second: Array  # (hidden units, width)

    @property
    def width(self) -> int:
        return int(self.linear.shape[1])

    def transform(self, features: Table, n_jobs: int | None = None) -> Array:
        """Rows in the learned space, as float32. A row has the same bits alone or in any batch."""
        rows, columns = features.shape
        if columns != self.feature_count:
            raise ValueError(
                f"The rows have {columns:,} features, but the learned distance takes "
                f"{self.feature_count:,}."
            )
        if scipy.sparse.issparse(features):
            features = features.tocsr()
        if rows <= FEW_ROWS:
            return np.ascontiguousarray(self._layers(self.inputs.of(features)), np.float32)
        mapped = np.empty((rows, self.width), np.float32)

        def work(span: slice) -> None:
            mapped[span] = self._layers(self.inputs.of(features[span]))

        stays_sparse = self.inputs.is_sparse and scipy.sparse.issparse(features)
        size = PIECE_ROWS
        if not stays_sparse:
            size = min(size, max(16, PIECE_VALUES // max(columns, len(self.bias))))
        pieces = spans(rows, size)
        Workers(thread_count(n_jobs)).run(work, pieces, is_brief=len(pieces) <= 2)
        return mapped

    @functools.cached_property
    def _padded(self) -> list[Array]:
        return [padded_copy(m) for m in (self.linear, self.first, self.bias[None], self.second)]

    def _layers(self, inputs: Table) -> Array:
        if self.inputs.is_sparse:
            return np.asarray(inputs @ self.linear)  # SciPy goes row by row, in column order
        linear, first, bias, second = self._padded
        rows = np.ascontiguousarray(inputs) if len(inputs) <= FEW_ROWS else padded_copy(inputs)
        hidden = portable_product(rows, first)
        hidden += bias[0]
        mapped = portable_product(rows, linear)
        mapped += portable_product(np.maximum(hidden, 0, out=hidden), second)
        return mapped[: len(inputs), : self.width]

    def to_arrays(self) -> dict[str, Array]:
        """Everything but `feature_count`, as plain arrays by name."""
        return self.inputs._asdict() | {name: getattr(self, name) for name in _LAYERS}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], feature_count: int) -> "LearnedMap":
        """The reverse of `to_arrays`. Raises ValueError unless the arrays fit together."""
        found = {name: _checked(arrays, name) for name in (*Inputs._fields, *_LAYERS)}
        inputs = Inputs(*(found[name] for name in Inputs._fields))
        used, bins, hidden = (len(found[name]) for name in ("used", "binned", "bias"))
        width = found["linear"].shape[1]
        shapes = {
            "centre": (0 if inputs.is_sparse and not bins + hidden else used,),
            "spread": (used,),
            **dict.fromkeys(("bin_start", "bin_width", "bin_mean"), (bins,)),
            "linear": (used + bins, max(width, 1)),
            "first": (used + bins, hidden),
            "second": (hidden, width),
        }
        for name, shape in shapes.items():
            if found[name].shape != shape:
                raise _damaged(name, f"has shape {found[name].shape}, not {shape}")
        for name, count in (("used", feature_count), ("binned", used)):
            if ((found[name] < 0) | (found[name] >= count)).any():
                raise _damaged(name, f"points outside the {count:,} features")
        for name in ("spread", "bin_width"):
            if (found[name] <= 0).any():
                raise _damaged(name, "holds a value that is not above 0")
        return cls(feature_count, inputs, *(found[name] for name in _LAYERS))

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_arrays, (self.to_arrays(), self.feature_count)


def _damaged(name: str, fault: str) -> ValueError:
    return ValueError(f"The learned distance's array {name!r} {fault}.")


def _checked(arrays: Mapping[str, Array], name: str) -> Array:
    if name not in arrays:
        raise _damaged(name, "is missing")
    array = np.asarray(arrays[name])
    dtype = np.int64 if name in _POSITIONS else np.float32 if name in _LAYERS else np.float64
    dimensions = 2 if name in ("linear", "first", "second") else 1
    if array.ndim != dimensions or not np.can_cast(array.dtype, dtype):
        raise _damaged(name, f"is not a {dimensions}-D array of {np.dtype(dtype)}")
    if not np.isfinite(array).all():
        raise _damaged(name, "holds a value that is not finite")
    return np.ascontiguousarray(array, dtype)
