"""The tile: the inner loop that compares a few quantized queries with a panel of rows."""

from typing import Any

from llvmlite import ir
from numba import types

from tonari._numba import host, llvm
from tonari._numba.internals import cgutils
from tonari._numba.llvm import I8, I16, I32, I64, intrinsic


def _add_pair_products(builder: Any, total: Any, query: Any, rows: Any) -> Any:
    """Each 32-bit word holds two int16. LLVM makes this pmaddwd, or vpdpwssd with VNNI."""
    count = 2 * total.type.count
    a, b = (
        builder.sext(builder.bitcast(words, ir.VectorType(I16, count)), ir.VectorType(I32, count))
        for words in (query, rows)
    )
    products = builder.mul(a, b)
    even, odd = (llvm.pick(builder, products, range(first, count, 2)) for first in (0, 1))
    return builder.add(builder.add(even, odd), total)


def _add_byte_products(builder: Any, total: Any, query: Any, rows: Any) -> Any:
    """Each 32-bit word holds four uint8 of the query, or four int8 of a row."""
    lanes = total.type.count
    if host.HAS_BYTE_PRODUCTS:
        name = f"llvm.x86.avx512.vpdpbusd.{32 * lanes}"
        return llvm.call(builder, name, total.type, total, query, rows)
    halves = ir.VectorType(I16, 2 * lanes)
    a, b = (builder.bitcast(words, halves) for words in (query, rows))
    byte, low_byte = (halves([value] * halves.count) for value in (8, 0xFF))
    even = builder.and_(a, low_byte), builder.ashr(builder.shl(b, byte), byte)
    odd = builder.lshr(a, byte), builder.ashr(b, byte)
    return _add_pair_products(builder, _add_pair_products(builder, total, *even), *odd)


# LLVM does not find psadbw in generic code, so x86 names it: (CPU feature, intrinsic) by width.
_PSADBW = {
    128: ("sse2", "llvm.x86.sse2.psad.bw"),
    256: ("avx2", "llvm.x86.avx2.psad.bw"),
    512: ("avx512bw", "llvm.x86.avx512.psad.bw.512"),
}


def _add_byte_gaps(builder: Any, total: Any, query: Any, rows: Any) -> Any:
    """Each 64-bit word holds eight uint8, whose absolute differences are summed."""
    lanes = total.type.count
    a, b = (builder.bitcast(words, ir.VectorType(I8, 8 * lanes)) for words in (query, rows))
    feature, name = _PSADBW[64 * lanes]
    if feature in host.FEATURES:
        return builder.add(total, llvm.call(builder, name, total.type, a, b))
    gaps = builder.select(builder.icmp_unsigned(">", a, b), builder.sub(a, b), builder.sub(b, a))
    for wider in (I16, I32, I64):
        count = gaps.type.count
        halves = (llvm.pick(builder, gaps, range(first, count, 2)) for first in (0, 1))
        gaps = builder.add(*(builder.zext(h, ir.VectorType(wider, count // 2)) for h in halves))
    return builder.add(total, gaps)


_ACCUMULATE = {
    types.int32: _add_pair_products,
    types.uint32: _add_byte_products,
    types.int64: _add_byte_gaps,
}


def _tile(count: int, *arguments: Any) -> Any:
    """Type and emit a tile of `count` queries."""
    queries, _, panel = arguments[:3]
    unit, width = host.UNIT, panel.dtype.bitwidth
    lanes = unit.bits // width
    height = lanes * unit.vectors
    accumulate = _ACCUMULATE[queries.dtype]

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def address(argument: int, at: Any, size: int = 1) -> Any:
            at = I64(at) if isinstance(at, int) else at
            return llvm.address(
                context, builder, signature.args[argument], args[argument], at, size
            )

        depth = builder.extract_value(context.make_array(panel)(context, builder, args[2]).shape, 0)
        chosen = [builder.load(address(1, q)) for q in range(count)]
        starts = [builder.mul(member, depth) for member in chosen]
        first = [
            llvm.load(builder, address(3, v * lanes, lanes), lanes) for v in range(unit.vectors)
        ]
        totals = [[cgutils.alloca_once_value(builder, bias) for bias in first] for _ in chosen]

        with cgutils.for_range(builder, depth) as word:
            line = address(2, builder.mul(word.index, I64(height)), height)
            places = (builder.gep(line, [I64(v * lanes)]) for v in range(unit.vectors))
            rows = [llvm.load(builder, place, lanes) for place in places]
            for start, running in zip(starts, totals, strict=True):
                value = builder.load(address(0, builder.add(start, word.index)))
                query = llvm.splat(builder, value, lanes)
                for total, row in zip(running, rows, strict=True):
                    builder.store(accumulate(builder, builder.load(total), query, row), total)

        passing = I64(0)
        for q, (member, running) in enumerate(zip(chosen, totals, strict=True)):
            least = builder.load(running[0])
            for total in running[1:]:
                least = llvm.smaller(builder, least, builder.load(total))
            limit = llvm.splat(builder, builder.load(address(4, member)), lanes)
            within = llvm.bits(builder, llvm.compare(builder, "<=", least, limit))
            any_within = builder.zext(builder.icmp_unsigned("!=", within, I64(0)), I64)
            passing = builder.or_(passing, builder.shl(any_within, I64(q)))

        with builder.if_then(builder.icmp_unsigned("!=", passing, I64(0))):
            for q, (member, running) in enumerate(zip(chosen, totals, strict=True)):
                limit, mask = llvm.splat(builder, builder.load(address(4, member)), lanes), I64(0)
                for v, total in enumerate(map(builder.load, running)):
                    llvm.store(builder, address(5, q * height + v * lanes, lanes), total)
                    within = llvm.bits(builder, llvm.compare(builder, "<=", total, limit))
                    mask = builder.or_(mask, builder.shl(within, I64(v * lanes)))
                builder.store(mask, address(6, q))
        return passing

    return types.int64(*arguments), emit


@intrinsic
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
    return _tile(host.UNIT.queries, queries, members, panel, biases, limits, keys, masks)


@intrinsic
def tile_of_one(
    _typing: Any,
    queries: Any,
    members: Any,
    panel: Any,
    biases: Any,
    limits: Any,
    keys: Any,
    masks: Any,
) -> Any:
    """As `tile`, for the first member alone."""
    return _tile(1, queries, members, panel, biases, limits, keys, masks)
