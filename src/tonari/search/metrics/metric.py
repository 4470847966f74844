"""The record that describes a metric to the searches."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tonari._utils.arrays import Array
from tonari._utils.checks import INNER_PRODUCT
from tonari.search.metrics.geometry import Embedding, Rounding
from tonari.search.metrics.verifier import Distance

UNDEFINED = math.nan  # the distance of a pair that has none; it sorts last
MAX_FLOAT = sys.float_info.max
EPSILON = sys.float_info.epsilon
MIN_NORMAL = sys.float_info.min  # a sum below this has lost digits, or everything, to underflow
# Stands for a distance that is too small for float64, so that unequal rows are never at 0.
MIN_POSITIVE = 5e-324
UNDERFLOW = 1e-322  # more than one product can lose near zero


@dataclass(frozen=True)
class Metric:
    """A metric with checked parameters: its distance, its error bounds and its limits.

    It has a compiled `function`, or delegates to `pairwise`, or else is precomputed.
    """

    name: str
    function: Distance | None = None
    parameters: Array = field(default_factory=lambda: np.zeros(1))
    in_numpy: Callable[[Array, Array], Array] | None = None  # the same, for small work
    pairwise: Callable[[Any, Any], Array] | None = None
    rounding: Rounding | None = None  # given if the curve of the distance is a true metric
    embedding: Embedding | None = None
    max_value: float = MAX_FLOAT  # beyond it, distances could overflow
    min_row_peak: float = 0.0  # a row that is not all zero needs a value this large
    min_distance: float = 0.0  # a search that finds one between 0 and this cannot give the order
    cost: float = 1.0  # per column, against Euclidean distance
    is_python: bool = False

    @property
    def is_precomputed(self) -> bool:
        return self.name == "precomputed"

    @property
    def is_inner_product(self) -> bool:
        return self.name == INNER_PRODUCT

    @property
    def allows_nan(self) -> bool:
        return self.name == "nan_euclidean"

    @property
    def is_discrete(self) -> bool:
        return self.name in ("hamming", "jaccard")


def relative_error(columns: int, p: float = 1.0) -> float:
    """A bound on a distance's relative rounding error. docs/exactness.md derives it."""
    # 1,000 covers `pow`, whose exponent 1/p is itself rounded.
    return (columns + 1000) * 4 * EPSILON / min(p, 1.0)
