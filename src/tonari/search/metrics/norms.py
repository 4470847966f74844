"""Sums the gaps between float32 points, for screens."""

from tonari._numba.inexact import multiply_add
from tonari._numba.jit import inline
from tonari._numba.vectors import Vector, absolute, maximum


@inline
def add_gaps(norm: float, sizes: Vector, gaps: Vector) -> Vector:
    """Add one column's gaps to squared lengths in the 2-norm, or to lengths in 1 or infinity."""
    if norm == 2.0:
        return multiply_add(gaps, gaps, sizes)
    return sizes + absolute(gaps) if norm == 1.0 else maximum(sizes, absolute(gaps))
