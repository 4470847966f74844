"""Operations on single values and pointers that Numba does not offer to kernels."""

from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir

from tonari._numba import llvm
from tonari._numba.deferred import types
from tonari._numba.llvm import BIT, I8, I32, I64, intrinsic

Pointer: TypeAlias = Any  # exists only inside kernels


@intrinsic
def lowest_bit(_typing: Any, _value: Any) -> Any:
    """The position of the lowest set bit."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], BIT(0))

    return types.int64(types.int64), emit


def _reinterpretation(*names: str) -> Callable[..., Any]:
    def reinterpret(_typing: Any, _value: Any) -> Any:
        source, target = (getattr(types, name) for name in names)

        def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
            return builder.bitcast(args[0], context.get_value_type(target))

        return target(source), emit

    return intrinsic(reinterpret)


float_to_bits = _reinterpretation("float32", "int32")
bits_to_float = _reinterpretation("int32", "float32")


@intrinsic
def pointer_to(_typing: Any, array: Any, at: Any) -> Any:
    """A pointer to flat position `at`."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return llvm.address(context, builder, array, args[0], args[1])

    return types.CPointer(array.dtype)(array, types.int64), emit


@intrinsic
def prefetch(_typing: Any, array: Any, at: Any) -> Any:
    """Ask the processor to bring flat position `at` into its caches."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        address = builder.bitcast(llvm.address(context, builder, array, *args), I8.as_pointer())
        for_reading, into_all_caches, as_data = I32(0), I32(3), I32(1)
        options = for_reading, into_all_caches, as_data
        llvm.call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *options)

    return types.void(array, types.int64), emit


@intrinsic
def is_set(_typing: Any, flag: Any) -> Any:
    """Whether another thread has set the uint8 `flag[0]`. The read is never hoisted from a loop."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        address = llvm.address(context, builder, flag, args[0], I64(0))
        return builder.icmp_unsigned("!=", builder.load_atomic(address, "monotonic", 1), I8(0))

    return types.boolean(flag), emit


@intrinsic
def call_distance(_typing: Any, _at: Any, query: Any, row: Any, _columns: Any, extra: Any) -> Any:
    """Call the compiled distance function at an address."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [arg.type for arg in args[1:]])
        return builder.call(builder.inttoptr(args[0], kind.as_pointer()), args[1:])

    return types.float64(types.int64, query, row, types.int64, extra), emit
