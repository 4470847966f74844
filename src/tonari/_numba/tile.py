"""The tile: the inner loop that compares a few quantized queries with a panel of rows."""

import functools
from collections.abc import Callable
from typing import Any

from llvmlite import ir

from tonari._numba import host, llvm
from tonari._numba.deferred import cgutils, types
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
    "int32": _add_pair_products,
    "uint32": _add_byte_products,
    "int64": _add_byte_gaps,
}
_ARGUMENTS = ("queries", "members", "panel", "biases", "keys", "limits", "masks")


class _Tile:
    """Emits the instructions of a tile of `count` queries, whose totals stay in registers."""

    def __init__(self, count: int, context: Any, builder: Any, signature: Any, args: Any) -> None:
        self._context, self._builder = context, builder
        self._arrays = dict(zip(_ARGUMENTS, zip(signature.args, args, strict=True), strict=False))
        self._lanes = host.UNIT.bits // self._arrays["panel"][0].dtype.bitwidth
        self._height = self._lanes * host.UNIT.vectors
        self._offsets = range(0, self._height, self._lanes)
        self._members = [builder.load(self._address("members", q)) for q in range(count)]
        self._totals = self._sum_words()

    def _address(self, name: str, at: Any, size: int = 1) -> Any:
        at = I64(at) if isinstance(at, int) else at
        return llvm.address(self._context, self._builder, *self._arrays[name], at, size)

    def _sum_words(self) -> list[list[Any]]:
        builder, lanes, (kind, panel) = self._builder, self._lanes, self._arrays["panel"]
        accumulate = _ACCUMULATE[self._arrays["queries"][0].dtype.name]
        shape = self._context.make_array(kind)(self._context, builder, panel).shape
        depth = builder.extract_value(shape, 0)
        starts = [builder.mul(member, depth) for member in self._members]
        biases = [
            llvm.load(builder, self._address("biases", at, lanes), lanes) for at in self._offsets
        ]
        totals = [[cgutils.alloca_once_value(builder, bias) for bias in biases] for _ in starts]
        with cgutils.for_range(builder, depth) as word:
            line = self._address("panel", builder.mul(word.index, I64(self._height)), self._height)
            rows = [llvm.load(builder, builder.gep(line, [I64(at)]), lanes) for at in self._offsets]
            for start, running in zip(starts, totals, strict=True):
                value = builder.load(self._address("queries", builder.add(start, word.index)))
                query = llvm.splat(builder, value, lanes)
                for total, row in zip(running, rows, strict=True):
                    builder.store(accumulate(builder, builder.load(total), query, row), total)
        return [[builder.load(total) for total in running] for running in totals]

    def _within_limit(self, member: Any, keys: Any) -> Any:
        builder = self._builder
        limit = llvm.splat(builder, builder.load(self._address("limits", member)), self._lanes)
        return llvm.bits(builder, llvm.compare(builder, "<=", keys, limit))

    def write_keys(self) -> None:
        for q, totals in enumerate(self._totals):
            for at, total in zip(self._offsets, totals, strict=True):
                target = self._address("keys", q * self._height + at, self._lanes)
                llvm.store(self._builder, target, total)

    def write_passing(self) -> Any:
        builder, passing = self._builder, I64(0)
        for q, (member, totals) in enumerate(zip(self._members, self._totals, strict=True)):
            least = functools.reduce(functools.partial(llvm.smaller, builder), totals)
            has_some = builder.icmp_unsigned("!=", self._within_limit(member, least), I64(0))
            passing = builder.or_(passing, builder.shl(builder.zext(has_some, I64), I64(q)))
        with builder.if_then(builder.icmp_unsigned("!=", passing, I64(0))):
            self.write_keys()
            for q, (member, totals) in enumerate(zip(self._members, self._totals, strict=True)):
                parts = (
                    builder.shl(self._within_limit(member, total), I64(at))
                    for at, total in zip(self._offsets, totals, strict=True)
                )
                builder.store(functools.reduce(builder.or_, parts), self._address("masks", q))
        return passing


@intrinsic
def tile_keys(_typing: Any, queries: Any, members: Any, panel: Any, biases: Any, keys: Any) -> Any:
    """Compare a few queries with one panel of rows, and write each pair's key.

    queries: (any, depth) words.  members: which `host.UNIT.queries` of them to take.
    panel: (depth, height) words, one row down each column.  biases: (height,).
    keys: (members, height). A pair's key is its row's bias plus the sum over words, whose type in
    `queries` says of what.
    """

    def emit(*state: Any) -> None:
        _Tile(host.UNIT.queries, *state).write_keys()

    return types.void(queries, members, panel, biases, keys), emit


def _screening_tile(count: int) -> Callable[..., Any]:
    """As `tile_keys`, for `count` members, but it writes only if some pair passes.

    Bit i of the result says that a key of member i is at most `limits[members[i]]`. `masks`
    (members,) then gets a bit for each row that passed.
    """

    def screen(
        _typing: Any,
        queries: Any,
        members: Any,
        panel: Any,
        biases: Any,
        keys: Any,
        limits: Any,
        masks: Any,
    ) -> Any:
        signature = types.int64(queries, members, panel, biases, keys, limits, masks)
        return signature, lambda *state: _Tile(count, *state).write_passing()

    return intrinsic(screen)


tile, tile_of_one = _screening_tile(host.UNIT.queries), _screening_tile(1)
