"""The vector unit that kernels are compiled for, and the tile shape that suits it."""

import os
import platform
from typing import NamedTuple

from tonari._numba.features import cpu_features, has_arm_dot_products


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
IS_ARM = platform.machine().lower() in ("aarch64", "arm64")
FEATURES = cpu_features()
# Any shape runs on any processor, since LLVM splits vectors that are too wide. Tests force one.
_FORCED = os.environ.get("TONARI_VECTOR_UNIT")


def _unit_name() -> str:
    if _FORCED:
        if _FORCED not in UNITS:
            raise ValueError(f"TONARI_VECTOR_UNIT is {_FORCED!r}; use one of {', '.join(UNITS)}.")
        return _FORCED
    if "avx512bw" in FEATURES:
        return "avx512"
    if "avx2" in FEATURES:
        return "avx2"
    return "neon" if IS_ARM else "none"


UNIT = UNITS[_unit_name()]
# Whether x86's instructions on bytes come in the unit's width.
HAS_X86_BYTES = {128: "sse2", 256: "avx2", 512: "avx512bw"}[UNIT.bits] in FEATURES
# Whether one instruction multiplies and adds four pairs of bytes in each lane, on x86 and on Arm.
# Forcing AVX2 leaves it out, so that any x86 can test what processors without it run.
HAS_VNNI = _FORCED != "avx2" and (
    "avx512vnni" in FEATURES or ("avxvnni" in FEATURES and UNIT.bits <= 256)
)
HAS_DOT_PRODUCTS = IS_ARM and UNIT.bits == 128 and has_arm_dot_products()
