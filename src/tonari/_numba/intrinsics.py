"""All of Tonari's LLVM code: a SIMD vector type for kernels, a few scalar operations, and the tile.

Vectors take + − * and comparisons, with a scalar or a vector on the right. No operation carries a
fast-math flag, so LLVM neither fuses nor reorders them. Positions are flat offsets into C-ordered
arrays, and are checked under NUMBA_BOUNDSCHECK=1.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from tonari._numba import host
from tonari._numba.internals import cgutils

Vector: TypeAlias = Any  # exists only inside kernels
Pointer: TypeAlias = Any

DISTANCE_LANES = 8  # fixed by the one-distance contract, whatever the host

_BIT, _I8, _I16, _I32, _I64 = (ir.IntType(width) for width in (1, 8, 16, 32, 64))


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(name=f"Vector({dtype}, {lanes})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.lanes))


def _intrinsic(typer: Callable[..., Any]) -> Callable[..., Any]:
    compiled: Callable[..., Any] = intrinsic(prefer_literal=True)(typer)
    return compiled


# Building blocks of IR


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _suffix(vector: Any) -> str:
    return f"v{vector.count}{vector.element.intrinsic_name}"


def _pick(builder: Any, vector: Any, lanes: Any) -> Any:
    lanes = list(lanes)
    return builder.shuffle_vector(vector, vector, ir.VectorType(_I32, len(lanes))(lanes))


def _splat(builder: Any, scalar: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.VectorType(scalar.type, lanes)(None), scalar, _I32(0))
    return _pick(builder, first, [0] * lanes)


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, like: _VectorType) -> Any:
    if isinstance(kind, _VectorType):
        return value
    return _splat(builder, context.cast(builder, value, kind, like.dtype), like.lanes)


def _address(context: Any, builder: Any, kind: Any, source: Any, at: Any, count: Any = 1) -> Any:
    """Where items `at` to `at + count` of an array or pointer lie."""
    if isinstance(kind, types.CPointer):
        return builder.gep(source, [at])
    if kind.layout != "C":
        raise TypeError(f"flat offsets need a C-ordered array, not {kind}")
    array = context.make_array(kind)(context, builder, source)
    if context.enable_boundscheck:
        last = builder.add(at, _I64(count - 1) if isinstance(count, int) else count)
        for position in (at, last):
            cgutils.do_boundscheck(context, builder, position, array.nitems)
    return builder.gep(array.data, [at])


def _load(builder: Any, address: Any, lanes: int) -> Any:
    vector = ir.VectorType(address.type.pointee, lanes)
    return builder.load(builder.bitcast(address, vector.as_pointer()), align=1)


def _store(builder: Any, address: Any, vector: Any) -> None:
    builder.store(vector, builder.bitcast(address, vector.type.as_pointer()), align=1)


def _compare(builder: Any, symbol: str, a: Any, b: Any) -> Any:
    if isinstance(a.type.element, ir.IntType):
        return builder.icmp_signed(symbol, a, b)
    return (builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered)(symbol, a, b)


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(_compare(builder, "<", a, b), a, b)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(_compare(builder, ">", a, b), a, b)


def _bits(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), _I64)


def _arithmetic(name: str) -> Callable[[Any, Any, Any], Any]:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        return getattr(builder, name if isinstance(a.type.element, ir.IntType) else f"f{name}")(
            a, b
        )

    return emit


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


def _define_binary(function: Any, emit: Callable[..., Any], *, is_test: bool = False) -> None:
    def result_type(a: Any, b: Any) -> Any:
        if isinstance(a, _VectorType) and (a == b or isinstance(b, types.Number)):
            return _VectorType(types.boolean, a.lanes) if is_test else a
        return None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = signature.args
        return emit(builder, args[0], _as_vector(context, builder, args[1], right, left))

    type_callable(function)(lambda _context: result_type)
    lower_builtin(function, _VectorType, _VectorType)(lower)
    lower_builtin(function, _VectorType, types.Number)(lower)


def minimum(a: Vector, b: Vector) -> Vector:
    """The smaller value in each lane."""


def maximum(a: Vector, b: Vector) -> Vector:
    """The larger value in each lane."""


_define_binary(minimum, _smaller)
_define_binary(maximum, _larger)
_define_binary(operator.and_, lambda builder, a, b: builder.and_(a, b))
_define_binary(operator.or_, lambda builder, a, b: builder.or_(a, b))
for _name in ("add", "sub", "mul"):
    _define_binary(getattr(operator, _name), _arithmetic(_name))
    _define_binary(getattr(operator, f"i{_name}"), _arithmetic(_name))
for _name, _symbol in {"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "gt": ">"}.items():
    _define_binary(
        getattr(operator, _name),
        lambda builder, a, b, symbol=_symbol: _compare(builder, symbol, a, b),
        is_test=True,
    )


@_intrinsic
def absolute(_typing: Any, vector: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return _call(builder, f"llvm.fabs.{_suffix(args[0].type)}", args[0].type, args[0])

    return vector(vector), emit


@_intrinsic
def power(_typing: Any, vector: Any, exponent: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        exponents = _as_vector(context, builder, args[1], exponent, vector)
        return _call(builder, f"llvm.pow.{_suffix(args[0].type)}", args[0].type, args[0], exponents)

    return vector(vector, exponent), emit


@_intrinsic
def where(_typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` in the lanes of `mask`, and `otherwise` (a vector or scalar) in the rest."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        rest = _as_vector(context, builder, args[2], otherwise, chosen)
        return builder.select(args[0], args[1], rest)

    return chosen(mask, chosen, otherwise), emit


# Making and storing vectors


@_intrinsic
def splat(_typing: Any, scalar: Any, lanes: Any) -> Any:
    """`scalar` in each of a constant number of lanes."""
    kind = _VectorType(types.unliteral(scalar), lanes.literal_value)

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return _splat(builder, args[0], kind.lanes)

    return kind(kind.dtype, lanes), emit


@_intrinsic
def lane_numbers(_typing: Any, lanes: Any) -> Any:
    """0, 1, 2, … as int32."""
    count = lanes.literal_value

    def emit(*_: Any) -> Any:
        return ir.VectorType(_I32, count)(list(range(count)))

    return _VectorType(types.int32, count)(lanes), emit


@_intrinsic
def load(_typing: Any, array: Any, at: Any, lanes: Any) -> Any:
    count = lanes.literal_value

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return _load(builder, _address(context, builder, array, args[0], args[1], count), count)

    return _VectorType(array.dtype, count)(array, types.int64, lanes), emit


@_intrinsic
def store(_typing: Any, array: Any, at: Any, vector: Any) -> Any:
    if array.dtype != vector.dtype:
        return None

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        _store(builder, _address(context, builder, array, args[0], args[1], vector.lanes), args[2])

    return types.void(array, types.int64, vector), emit


@_intrinsic
def load_lanes(_typing: Any, pointer: Any, at: Any, stop: Any) -> Any:
    """Eight values as float64. Lanes from `stop` on hold zero, and their memory is not read."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        address, left = builder.gep(args[0], [args[1]]), builder.sub(args[2], args[1])
        kind = ir.VectorType(address.type.pointee, DISTANCE_LANES)
        loaded = cgutils.alloca_once(builder, kind)
        is_full = builder.icmp_signed(">=", left, _I64(DISTANCE_LANES))
        with builder.if_else(is_full) as (full, partial):
            with full:
                builder.store(_load(builder, address, DISTANCE_LANES), loaded)
            with partial:
                numbers = ir.VectorType(_I32, DISTANCE_LANES)(list(range(DISTANCE_LANES)))
                count = _splat(builder, builder.trunc(left, _I32), DISTANCE_LANES)
                arguments = address, _I32(1), builder.icmp_signed("<", numbers, count), kind(None)
                name = f"llvm.masked.load.{_suffix(kind)}.p0"
                builder.store(_call(builder, name, kind, *arguments), loaded)
        return _convert(builder, builder.load(loaded), pointer.dtype, types.float64)

    return _VectorType(types.float64, DISTANCE_LANES)(pointer, types.int64, types.int64), emit


# Across lanes


def _reduction(combine: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    """Combine the upper half of the lanes with the lower half, until one lane is left."""

    def reduce(_typing: Any, vector: Any) -> Any:
        def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
            lanes = args[0]
            while (half := lanes.type.count // 2) >= 1:
                lower, upper = (_pick(builder, lanes, range(at, at + half)) for at in (0, half))
                lanes = combine(builder, lower, upper)
            return builder.extract_element(lanes, _I32(0))

        return vector.dtype(vector), emit

    return _intrinsic(reduce)


lane_sum = _reduction(_arithmetic("add"))
lane_min = _reduction(_smaller)
lane_max = _reduction(_larger)


@_intrinsic
def bits(_typing: Any, mask: Any) -> Any:
    """A comparison's result as an integer, with lane i in bit i."""
    return types.int64(mask), lambda _context, builder, _signature, args: _bits(builder, args[0])


@_intrinsic
def mask_from(_typing: Any, _bits: Any, lanes: Any) -> Any:
    """The reverse of `bits`."""
    count = lanes.literal_value

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.bitcast(
            builder.trunc(args[0], ir.IntType(count)), ir.VectorType(_BIT, count)
        )

    return _VectorType(types.boolean, count)(types.int64, lanes), emit


# Scalars


@_intrinsic
def lowest_bit(_typing: Any, _value: Any) -> Any:
    """The position of the lowest set bit."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], _BIT(0))

    return types.int64(types.int64), emit


def _reinterpretation(source: Any, target: Any) -> Callable[..., Any]:
    def reinterpret(_typing: Any, _value: Any) -> Any:
        def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
            return builder.bitcast(args[0], context.get_value_type(target))

        return target(source), emit

    return _intrinsic(reinterpret)


float_to_bits = _reinterpretation(types.float32, types.int32)
bits_to_float = _reinterpretation(types.int32, types.float32)


@_intrinsic
def pointer_to(_typing: Any, array: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return _address(context, builder, array, args[0], args[1])

    return types.CPointer(array.dtype)(array, types.int64), emit


@_intrinsic
def prefetch(_typing: Any, array: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, *args), _I8.as_pointer())
        for_reading, into_all_caches, as_data = _I32(0), _I32(3), _I32(1)
        options = for_reading, into_all_caches, as_data
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *options)

    return types.void(array, types.int64), emit


@_intrinsic
def is_set(_typing: Any, flag: Any) -> Any:
    """Whether another thread has set the uint8 `flag[0]`. The read is never hoisted from a loop."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        address = _address(context, builder, flag, args[0], _I64(0))
        return builder.icmp_unsigned("!=", builder.load_atomic(address, "monotonic", 1), _I8(0))

    return types.boolean(flag), emit


@_intrinsic
def call_distance(_typing: Any, _at: Any, query: Any, row: Any, _columns: Any, extra: Any) -> Any:
    """Call the compiled distance function at an address."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [arg.type for arg in args[1:]])
        return builder.call(builder.inttoptr(args[0], kind.as_pointer()), args[1:])

    return types.float64(types.int64, query, row, types.int64, extra), emit


# The tile


def _add_pair_products(builder: Any, total: Any, query: Any, rows: Any) -> Any:
    """Each 32-bit word holds two int16. LLVM makes this pmaddwd, or vpdpwssd with VNNI."""
    count = 2 * total.type.count
    a, b = (
        builder.sext(builder.bitcast(words, ir.VectorType(_I16, count)), ir.VectorType(_I32, count))
        for words in (query, rows)
    )
    products = builder.mul(a, b)
    even, odd = (_pick(builder, products, range(first, count, 2)) for first in (0, 1))
    return builder.add(builder.add(even, odd), total)


def _add_byte_products(builder: Any, total: Any, query: Any, rows: Any) -> Any:
    """Each 32-bit word holds four uint8 of the query, or four int8 of a row."""
    lanes = total.type.count
    if host.HAS_BYTE_PRODUCTS:
        name = f"llvm.x86.avx512.vpdpbusd.{32 * lanes}"
        return _call(builder, name, total.type, total, query, rows)
    narrow, wide = (ir.VectorType(element, 4 * lanes) for element in (_I8, _I32))
    a, b = (builder.bitcast(words, narrow) for words in (query, rows))
    products = builder.mul(builder.zext(a, wide), builder.sext(b, wide))
    for first in range(4):
        total = builder.add(total, _pick(builder, products, range(first, 4 * lanes, 4)))
    return total


# LLVM does not find psadbw in generic code, so x86 names it: (CPU feature, intrinsic) by width.
_PSADBW = {
    128: ("sse2", "llvm.x86.sse2.psad.bw"),
    256: ("avx2", "llvm.x86.avx2.psad.bw"),
    512: ("avx512bw", "llvm.x86.avx512.psad.bw.512"),
}


def _add_byte_gaps(builder: Any, total: Any, query: Any, rows: Any) -> Any:
    """Each 64-bit word holds eight uint8, whose absolute differences are summed."""
    lanes = total.type.count
    a, b = (builder.bitcast(words, ir.VectorType(_I8, 8 * lanes)) for words in (query, rows))
    feature, name = _PSADBW[64 * lanes]
    if feature in host.FEATURES:
        return builder.add(total, _call(builder, name, total.type, a, b))
    gaps = builder.select(builder.icmp_unsigned(">", a, b), builder.sub(a, b), builder.sub(b, a))
    for wider in (_I16, _I32, _I64):
        count = gaps.type.count
        halves = (_pick(builder, gaps, range(first, count, 2)) for first in (0, 1))
        gaps = builder.add(*(builder.zext(h, ir.VectorType(wider, count // 2)) for h in halves))
    return builder.add(total, gaps)


_ACCUMULATE = {
    types.int32: _add_pair_products,
    types.uint32: _add_byte_products,
    types.int64: _add_byte_gaps,
}


@_intrinsic
def tile(
    _typing: Any,
    queries: Any,
    members: Any,
    panel: Any,
    biases: Any,
    limits: Any,
    keys: Any,
    masks: Any,
) -> Any:
    """Compare a few queries with one panel of rows, in registers.

    queries: (any, depth) words.  members: which `host.UNIT.queries` of them to take.
    panel: (depth, height) words, one row down each column.  biases: (height,).
    A pair's key is its row's bias plus the sum over words, whose type in `queries` says of what.
    Bit i of the result says that some key of member i is at most `limits[members[i]]`. Only if a
    bit is set does it write the `keys` (members, height), and in `masks` (members,) a bit for each
    row that passed.
    """
    unit, width = host.UNIT, panel.dtype.bitwidth
    lanes = unit.bits // width
    height = lanes * unit.vectors
    accumulate = _ACCUMULATE[queries.dtype]

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def address(argument: int, at: Any, count: int = 1) -> Any:
            at = _I64(at) if isinstance(at, int) else at
            return _address(context, builder, signature.args[argument], args[argument], at, count)

        depth = builder.extract_value(context.make_array(panel)(context, builder, args[2]).shape, 0)
        chosen = [builder.load(address(1, q)) for q in range(unit.queries)]
        starts = [builder.mul(member, depth) for member in chosen]
        first = [_load(builder, address(3, v * lanes, lanes), lanes) for v in range(unit.vectors)]
        totals = [[cgutils.alloca_once_value(builder, bias) for bias in first] for _ in chosen]

        with cgutils.for_range(builder, depth) as word:
            line = address(2, builder.mul(word.index, _I64(height)), height)
            places = (builder.gep(line, [_I64(v * lanes)]) for v in range(unit.vectors))
            rows = [_load(builder, place, lanes) for place in places]
            for start, running in zip(starts, totals, strict=True):
                value = builder.load(address(0, builder.add(start, word.index)))
                query = _splat(builder, value, lanes)
                for total, row in zip(running, rows, strict=True):
                    builder.store(accumulate(builder, builder.load(total), query, row), total)

        passing = _I64(0)
        for q, (member, running) in enumerate(zip(chosen, totals, strict=True)):
            least = builder.load(running[0])
            for total in running[1:]:
                least = _smaller(builder, least, builder.load(total))
            limit = _splat(builder, builder.load(address(4, member)), lanes)
            within = _bits(builder, _compare(builder, "<=", least, limit))
            any_within = builder.zext(builder.icmp_unsigned("!=", within, _I64(0)), _I64)
            passing = builder.or_(passing, builder.shl(any_within, _I64(q)))

        with builder.if_then(builder.icmp_unsigned("!=", passing, _I64(0))):
            for q, (member, running) in enumerate(zip(chosen, totals, strict=True)):
                limit, mask = _splat(builder, builder.load(address(4, member)), lanes), _I64(0)
                for v, total in enumerate(map(builder.load, running)):
                    _store(builder, address(5, q * height + v * lanes, lanes), total)
                    within = _bits(builder, _compare(builder, "<=", total, limit))
                    mask = builder.or_(mask, builder.shl(within, _I64(v * lanes)))
                builder.store(mask, address(6, q))
        return passing

    return types.int64(queries, members, panel, biases, limits, keys, masks), emit
