"""Quick vector arithmetic for screens and training, whose last bits may differ between hosts.

No distance that a search returns may use it.
"""

from typing import Any

from llvmlite import ir

from tonari._numba import llvm
from tonari._numba.deferred import types
from tonari._numba.llvm import I32, intrinsic


def _fused(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return llvm.call(builder, f"llvm.fmuladd.{llvm.suffix(a.type)}", a.type, a, b, c)


@intrinsic
def multiply_add(_typing: Any, vector: Any, factor: Any, total: Any) -> Any:
    """`vector * factor + total`, in one rounding where the host can. `factor` may be a scalar."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        factors = args[1] if factor == vector else llvm.splat(builder, args[1], vector.lanes)
        return _fused(builder, args[0], factors, args[2])

    return (vector(vector, factor, vector), emit) if factor in (vector, vector.dtype) else None


@intrinsic
def inverse_sqrt(_typing: Any, vector: Any) -> Any:
    """1 / sqrt of positive values, within 0.2%: a guess from the exponent, and a Newton step."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        floats, words, lanes = args[0].type, ir.VectorType(I32, vector.lanes), vector.lanes
        halved = builder.lshr(builder.bitcast(args[0], words), words([1] * lanes))
        guess = builder.bitcast(builder.sub(words([0x5F3759DF] * lanes), halved), floats)
        product = builder.fmul(builder.fmul(args[0], floats([-0.5] * lanes)), guess)
        return builder.fmul(guess, _fused(builder, product, guess, floats([1.5] * lanes)))

    return (vector(vector), emit) if vector.dtype == types.float32 else None
