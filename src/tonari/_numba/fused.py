"""Fused arithmetic on vectors. Its rounding varies by processor, so only screens may use it."""

from typing import Any

from tonari._numba import llvm
from tonari._numba.llvm import intrinsic


@intrinsic
def multiply_add(_typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a × b + c in each lane, in one instruction where the processor has it."""
    if not a == b == c:
        return None

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return llvm.call(builder, f"llvm.fmuladd.{llvm.suffix(args[0].type)}", args[0].type, *args)

    return a(a, b, c), emit
