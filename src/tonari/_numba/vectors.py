"""A SIMD vector type for kernels.

Vectors take + − * and comparisons, with a scalar or a vector on the right.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir

from tonari._numba import llvm
from tonari._numba.deferred import cgutils, types, vector_type
from tonari._numba.llvm import BIT, I8, I32, I64, intrinsic

Vector: TypeAlias = Any  # exists only inside kernels

DISTANCE_LANES = 8  # fixed by the one-distance contract, whatever the host


def _convert(builder: Any, vector: Any, source: Any, target: Any) -> Any:
    if source == target:
        return vector
    element = {types.float32: ir.FloatType(), types.float64: ir.DoubleType()}[target]
    if isinstance(source, types.Integer):
        conversion = builder.sitofp if source.signed else builder.uitofp
    else:
        conversion = builder.fpext if source.bitwidth < target.bitwidth else builder.fptrunc
    return conversion(vector, ir.VectorType(element, vector.type.count))


# Lane by lane


def _binary(combine: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    """Combine a vector with another, or with a scalar."""

    def binary(_typing: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
            return combine(builder, args[0], vector_type.as_vector(context, builder, args[1], b, a))

        return (a(a, b), emit) if a == b or isinstance(b, types.Number) else None

    return intrinsic(binary)


minimum, maximum = _binary(llvm.smaller), _binary(llvm.larger)


@intrinsic
def absolute(_typing: Any, vector: Any) -> Any:
    """The absolute value of each lane."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return llvm.call(builder, f"llvm.fabs.{llvm.suffix(args[0].type)}", args[0].type, args[0])

    return vector(vector), emit


@intrinsic
def power(_typing: Any, vector: Any, exponent: Any) -> Any:
    """Each lane raised to `exponent`."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        exponents = vector_type.as_vector(context, builder, args[1], exponent, vector)
        return llvm.call(
            builder, f"llvm.pow.{llvm.suffix(args[0].type)}", args[0].type, args[0], exponents
        )

    return vector(vector, exponent), emit


@intrinsic
def where(_typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` in the lanes of `mask`, and `otherwise` (a vector or scalar) in the rest."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        rest = vector_type.as_vector(context, builder, args[2], otherwise, chosen)
        return builder.select(args[0], args[1], rest)

    return chosen(mask, chosen, otherwise), emit


# Making and storing vectors


@intrinsic
def splat(_typing: Any, scalar: Any, lanes: Any) -> Any:
    """`scalar` in each of a constant number of lanes."""
    kind = vector_type.VectorType(types.unliteral(scalar), lanes.literal_value)

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return llvm.splat(builder, args[0], kind.lanes)

    return kind(kind.dtype, lanes), emit


@intrinsic
def lane_numbers(_typing: Any, lanes: Any) -> Any:
    """0, 1, 2, … as int32."""
    count = lanes.literal_value

    def emit(*_: Any) -> Any:
        return ir.VectorType(I32, count)(list(range(count)))

    return vector_type.VectorType(types.int32, count)(lanes), emit


@intrinsic
def load(_typing: Any, array: Any, at: Any, lanes: Any) -> Any:
    """A vector of `lanes` values from flat position `at`."""
    count = lanes.literal_value

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return llvm.load(
            builder, llvm.address(context, builder, array, args[0], args[1], count), count
        )

    return vector_type.VectorType(array.dtype, count)(array, types.int64, lanes), emit


@intrinsic
def load_bytes(_typing: Any, pointer: Any, _at: Any, lanes: Any) -> Any:
    """A vector of uint8, from `at` bytes past a pointer of any type."""
    count = lanes.literal_value

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        start = builder.bitcast(args[0], I8.as_pointer())
        return llvm.load(builder, builder.gep(start, [args[1]]), count)

    return vector_type.VectorType(types.uint8, count)(pointer, types.int64, lanes), emit


@intrinsic
def store(_typing: Any, array: Any, at: Any, vector: Any) -> Any:
    """Write a vector's lanes from flat position `at` on."""
    if array.dtype != vector.dtype:
        return None

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        llvm.store(
            builder, llvm.address(context, builder, array, args[0], args[1], vector.lanes), args[2]
        )

    return types.void(array, types.int64, vector), emit


@intrinsic
def load_lanes(_typing: Any, pointer: Any, at: Any, stop: Any) -> Any:
    """Eight values as float64. Lanes from `stop` on hold zero, and their memory is not read."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        address, left = builder.gep(args[0], [args[1]]), builder.sub(args[2], args[1])
        kind = ir.VectorType(address.type.pointee, DISTANCE_LANES)
        loaded = cgutils.alloca_once(builder, kind)
        is_full = builder.icmp_signed(">=", left, I64(DISTANCE_LANES))
        with builder.if_else(is_full) as (full, partial):
            with full:
                builder.store(llvm.load(builder, address, DISTANCE_LANES), loaded)
            with partial:
                numbers = ir.VectorType(I32, DISTANCE_LANES)(list(range(DISTANCE_LANES)))
                count = llvm.splat(builder, builder.trunc(left, I32), DISTANCE_LANES)
                start = builder.bitcast(address, kind.as_pointer())  # LLVM 15's pointers are typed
                arguments = start, I32(1), builder.icmp_signed("<", numbers, count), kind(None)
                name = f"llvm.masked.load.{llvm.suffix(kind)}.p0"
                builder.store(llvm.call(builder, name, kind, *arguments), loaded)
        return _convert(builder, builder.load(loaded), pointer.dtype, types.float64)

    return vector_type.VectorType(types.float64, DISTANCE_LANES)(
        pointer, types.int64, types.int64
    ), emit


# Across lanes


def _reduction(combine: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    """Combine the upper half of the lanes with the lower half, until one lane is left."""

    def reduce(_typing: Any, vector: Any) -> Any:
        def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
            lanes = args[0]
            while (half := lanes.type.count // 2) >= 1:
                lower, upper = (llvm.pick(builder, lanes, range(at, at + half)) for at in (0, half))
                lanes = combine(builder, lower, upper)
            return builder.extract_element(lanes, I32(0))

        return vector.dtype(vector), emit

    return intrinsic(reduce)


lane_sum = _reduction(llvm.arithmetic("add"))
lane_min = _reduction(llvm.smaller)
lane_max = _reduction(llvm.larger)


@intrinsic
def bits(_typing: Any, mask: Any) -> Any:
    """A comparison's result as an integer, with lane i in bit i."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return llvm.bits(builder, args[0])

    return types.int64(mask), emit


@intrinsic
def mask_from(_typing: Any, _value: Any, lanes: Any) -> Any:
    """An integer as a vector of booleans: the reverse of `bits`."""
    count = lanes.literal_value

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.bitcast(builder.trunc(args[0], ir.IntType(count)), ir.VectorType(BIT, count))

    return vector_type.VectorType(types.boolean, count)(types.int64, lanes), emit
