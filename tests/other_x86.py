"""Lets a processor with only AVX2 run the plans and kernels of one with AVX-512 or VNNI.

`pytest --as-processor NAME` spells each missing instruction out in plain ones, by its definition in
Intel's manual. That checks all that is built around it, and says nothing of speed.
"""

import os
from pathlib import Path

from llvmlite import ir

# Each one's vector unit, and whether it has VNNI.
PROCESSORS = {
    "avx512": ("avx512", False),
    "avx512-vnni": ("avx512", True),
    "avx-vnni": ("avx2", True),
}
I8, I16, I32, I64 = (ir.IntType(width) for width in (8, 16, 32, 64))


def _widened(builder, extend, vector, element, wider):
    count = vector.type.count * vector.type.element.width // element.width
    lanes = builder.bitcast(vector, ir.VectorType(element, count))
    return extend(lanes, ir.VectorType(wider, count))


def _sums_of(builder, vector, group):
    """The sum of each `group` neighbouring lanes."""
    total = None
    for first in range(group):
        lanes = list(range(first, vector.type.count, group))
        some = builder.shuffle_vector(vector, vector, ir.VectorType(I32, len(lanes))(lanes))
        total = some if total is None else builder.add(total, some)
    return total


def _byte_products(builder, unsigned, signed):
    a = _widened(builder, builder.zext, unsigned, I8, I32)
    return builder.mul(a, _widened(builder, builder.sext, signed, I8, I32))


def _vpdpbusd(builder, total, unsigned, signed):
    return builder.add(total, _sums_of(builder, _byte_products(builder, unsigned, signed), 4))


def _pmaddubsw(builder, unsigned, signed):
    sums = _sums_of(builder, _byte_products(builder, unsigned, signed), 2)
    for symbol, bound in ((">", 32_767), ("<", -32_768)):
        bounds = sums.type([bound] * sums.type.count)
        sums = builder.select(builder.icmp_signed(symbol, sums, bounds), bounds, sums)
    return builder.trunc(sums, ir.VectorType(I16, sums.type.count))


def _pmaddwd(builder, a, b):
    a, b = (_widened(builder, builder.sext, each, I16, I32) for each in (a, b))
    return _sums_of(builder, builder.mul(a, b), 2)


def _psadbw(builder, a, b):
    gaps = builder.sub(*(_widened(builder, builder.zext, each, I8, I16) for each in (a, b)))
    gaps = builder.select(builder.icmp_signed("<", gaps, gaps.type(None)), builder.neg(gaps), gaps)
    sums = _sums_of(builder, gaps, 8)
    return builder.zext(sums, ir.VectorType(I64, sums.type.count))


SPELT_OUT = {
    "llvm.x86.avx512.vpdpbusd.256": _vpdpbusd,
    "llvm.x86.avx512.vpdpbusd.512": _vpdpbusd,
    "llvm.x86.avx512.pmaddubs.w.512": _pmaddubsw,
    "llvm.x86.avx512.pmaddw.d.512": _pmaddwd,
    "llvm.x86.avx512.psad.bw.512": _psadbw,
}


def pretend_to_be(processor):
    """Call this before any kernel's module is imported."""
    os.environ["TONARI_VECTOR_UNIT"], has_vnni = PROCESSORS[processor]
    os.environ["NUMBA_CACHE_DIR"] = str(Path(__file__).with_name("__pycache__") / processor)
    from tonari._numba import host, llvm

    host.HAS_X86_BYTES, host.HAS_VNNI, call = True, has_vnni, llvm.call

    def call_or_spell_out(builder, name, result, *args):
        if name in SPELT_OUT:
            return SPELT_OUT[name](builder, *args)
        return call(builder, name, result, *args)

    llvm.call = call_or_spell_out
