"""The vector unit that kernels are compiled for, and the tile shape that suits it."""

import os
import platform
from typing import NamedTuple

from tonari._numba.features import cpu_features


class VectorUnit(NamedTuple):
    """A tile's `queries` × `vectors` running totals, and its operands, must fit in registers."""

    bits: int
    queries: int
    vectors: int


UNITS = {
    "avx512": VectorUnit(bits=512, queries=6, vectors=4),
    "avx2": VectorUnit(bits=256, queries=5, vectors=2),
    "neon": VectorUnit(bits=128, queries=4, vectors=4),
    "none": VectorUnit(bits=128, queries=4, vectors=2),
}

IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
FEATURES = cpu_features()


def _unit_name() -> str:
    # Any shape runs on any processor, since LLVM splits vectors that are too wide. Tests force one.
    if forced := os.environ.get("TONARI_VECTOR_UNIT"):
        if forced not in UNITS:
            raise ValueError(f"TONARI_VECTOR_UNIT is {forced!r}; use one of {', '.join(UNITS)}.")
        return forced
    if "avx512bw" in FEATURES:
        return "avx512"
    if "avx2" in FEATURES:
        return "avx2"
    return "neon" if platform.machine().lower() in ("aarch64", "arm64") else "none"


UNIT = UNITS[_unit_name()]
# Whether one instruction multiplies and adds four pairs of bytes in each lane (VNNI).
HAS_BYTE_PRODUCTS = "avx512vnni" in FEATURES or ("avxvnni" in FEATURES and UNIT.bits <= 256)
