"""What the tile adds up over a pair's words, in the instructions that each processor has for it.

Every method takes and returns LLVM values. `query` holds one word in every lane, and `rows` holds
the same word of one row in each.
"""

from typing import Any

from llvmlite import ir

from tonari._numba import host, llvm
from tonari._numba.deferred import types
from tonari._numba.llvm import I8, I16, I32, I64, intrinsic

RUN_WORDS = 16  # see `BytePairProducts`
# See `add_squared_gaps`. Even and odd bytes have their own totals, so that neither waits.
SQUARED_BYTES = host.UNIT.bits // 8
SQUARED_LANES = SQUARED_BYTES // (4 if host.HAS_DOT_PRODUCTS else 2)


def _viewed(builder: Any, vector: Any, element: Any) -> Any:
    count = vector.type.count * vector.type.element.width // element.width
    return builder.bitcast(vector, ir.VectorType(element, count))


def _evens_and_odds(builder: Any, vector: Any) -> list[Any]:
    return [llvm.pick(builder, vector, range(first, vector.type.count, 2)) for first in (0, 1)]


def _widened_pairs(builder: Any, vector: Any, wider: Any) -> Any:
    """The sum of each two unsigned lanes, in one of twice the width."""
    kind = ir.VectorType(wider, vector.type.count // 2)
    return builder.add(*(builder.zext(half, kind) for half in _evens_and_odds(builder, vector)))


def _unsigned_halves(builder: Any, vector: Any) -> tuple[Any, Any]:
    """The even bytes and the odd ones, each as int16."""
    pairs = _viewed(builder, vector, I16)
    byte, low_byte = (pairs.type([value] * pairs.type.count) for value in (8, 0xFF))
    return builder.and_(pairs, low_byte), builder.lshr(pairs, byte)


def _byte_gaps(builder: Any, query: Any, rows: Any) -> Any:
    a, b = (_viewed(builder, words, I8) for words in (query, rows))
    is_above = builder.icmp_unsigned(">", a, b)
    return builder.sub(builder.select(is_above, a, b), builder.select(is_above, b, a))


def _arm_dot(builder: Any, name: str, total: Any, a: Any, b: Any) -> Any:
    return llvm.call(builder, f"llvm.aarch64.neon.{name}.v4i32.v16i8", total.type, total, a, b)


class WordSum:
    """A pair's key is `finish` of a total that begins as `start`, and is added to for each word."""

    def start(self, builder: Any, biases: Any) -> Any:
        return biases

    def add(self, builder: Any, total: Any, query: Any, rows: Any) -> Any:
        raise NotImplementedError

    def finish(self, builder: Any, total: Any, biases: Any) -> Any:
        return total


# Words of two int16


class ShortProducts(WordSum):
    """On x86, LLVM makes this pmaddwd, or vpdpwssd with VNNI."""

    def add(self, builder: Any, total: Any, query: Any, rows: Any) -> Any:
        wide = ir.VectorType(I32, 2 * total.type.count)
        a, b = (builder.sext(_viewed(builder, words, I16), wide) for words in (query, rows))
        return builder.add(builder.add(*_evens_and_odds(builder, builder.mul(a, b))), total)


class ArmShortProducts(WordSum):
    """Two smlal. Each row's halves are taken apart once, for all the queries."""

    def add(self, builder: Any, total: Any, query: Any, rows: Any) -> Any:
        pair = _viewed(builder, query, I16)
        for half, values in enumerate(_evens_and_odds(builder, _viewed(builder, rows, I16))):
            operands = llvm.pick(builder, pair, [half] * total.type.count), values
            a, b = (builder.sext(operand, total.type) for operand in operands)
            total = builder.add(total, builder.mul(a, b))
        return total


# Words of four bytes: uint8 in the query, unless `is_query_signed`, and int8 in a row


class ByteProducts(WordSum):
    """For a processor that cannot multiply bytes."""

    is_query_signed = False

    def add(self, builder: Any, total: Any, query: Any, rows: Any) -> Any:
        pairs = _viewed(builder, rows, I16)
        byte = pairs.type([8] * pairs.type.count)
        halves = builder.ashr(builder.shl(pairs, byte), byte), builder.ashr(pairs, byte)
        for operands in zip(_unsigned_halves(builder, query), halves, strict=True):
            total = ShortProducts().add(builder, total, *operands)
        return total


class VnniByteProducts(ByteProducts):
    def add(self, builder: Any, total: Any, query: Any, rows: Any) -> Any:
        name = f"llvm.x86.avx512.vpdpbusd.{32 * total.type.count}"
        return llvm.call(builder, name, total.type, total, query, rows)


class ArmByteProducts(ByteProducts):
    is_query_signed = True

    def add(self, builder: Any, total: Any, query: Any, rows: Any) -> Any:
        return _arm_dot(builder, "sdot", total, *(_viewed(builder, w, I8) for w in (rows, query)))


class BytePairProducts(ByteProducts):
    """pmaddubsw, which sums each two products into an int16, saturating.

    Widening each of those would take a second multiplication, and leave no gain over int16 words.
    So they are summed in 16 bits, wrapping, through a run: one leading word, whose two int16 are
    added as they are, and up to RUN_WORDS more. A key is the sum of its runs' int16, or the row's
    bias if that is larger.
    """

    def start(self, builder: Any, biases: Any) -> Any:
        return biases.type(None)

    def start_run(self, builder: Any, query: Any, rows: Any) -> Any:
        return builder.add(*(_viewed(builder, words, I16) for words in (query, rows)))

    def add(self, builder: Any, total: Any, query: Any, rows: Any) -> Any:
        name = {16: "avx2.pmadd.ub.sw", 32: "avx512.pmaddubs.w.512"}[total.type.count]
        operands = (_viewed(builder, words, I8) for words in (query, rows))
        return builder.add(total, llvm.call(builder, f"llvm.x86.{name}", total.type, *operands))

    def add_run(self, builder: Any, total: Any, run: Any) -> Any:
        name = {16: "avx2.pmadd.wd", 32: "avx512.pmaddw.d.512"}[run.type.count]
        ones = run.type([1] * run.type.count)
        return builder.add(total, llvm.call(builder, f"llvm.x86.{name}", total.type, run, ones))

    def finish(self, builder: Any, total: Any, biases: Any) -> Any:
        return llvm.larger(builder, total, biases)


# Words of eight uint8, whose absolute differences are summed


class ByteGaps(WordSum):
    def add(self, builder: Any, total: Any, query: Any, rows: Any) -> Any:
        gaps = _byte_gaps(builder, query, rows)
        for wider in (I16, I32, I64):
            gaps = _widened_pairs(builder, gaps, wider)
        return builder.add(total, gaps)


class X86ByteGaps(WordSum):
    """psadbw, which LLVM does not find in generic code."""

    def add(self, builder: Any, total: Any, query: Any, rows: Any) -> Any:
        name = {2: "sse2.psad.bw", 4: "avx2.psad.bw", 8: "avx512.psad.bw.512"}[total.type.count]
        operands = (_viewed(builder, words, I8) for words in (query, rows))
        return builder.add(total, llvm.call(builder, f"llvm.x86.{name}", total.type, *operands))


class ArmByteGaps(WordSum):
    """uabd, and udot with ones. Each half of a word has a total of its own until the end."""

    def start(self, builder: Any, biases: Any) -> Any:
        return _viewed(builder, biases, I32).type(None)

    def add(self, builder: Any, total: Any, query: Any, rows: Any) -> Any:
        gaps = _byte_gaps(builder, query, rows)
        return _arm_dot(builder, "udot", total, gaps, gaps.type([1] * gaps.type.count))

    def finish(self, builder: Any, total: Any, biases: Any) -> Any:
        return builder.add(_widened_pairs(builder, total, I64), biases)


def _byte_products() -> ByteProducts:
    if host.HAS_VNNI:
        return VnniByteProducts()
    if host.HAS_DOT_PRODUCTS:
        return ArmByteProducts()
    return BytePairProducts() if host.HAS_X86_BYTES and host.UNIT.bits > 128 else ByteProducts()


def _sum_of_gaps() -> WordSum:
    if host.HAS_DOT_PRODUCTS:
        return ArmByteGaps()
    return X86ByteGaps() if host.HAS_X86_BYTES else ByteGaps()


BYTE_PRODUCTS = _byte_products()
IS_IN_RUNS = isinstance(BYTE_PRODUCTS, BytePairProducts)
# By the type of the queries' words.
WORD_SUMS = {
    "int32": ArmShortProducts() if host.UNITS["neon"] == host.UNIT else ShortProducts(),
    "uint32": BYTE_PRODUCTS,
    "int64": _sum_of_gaps(),
}


@intrinsic
def add_squared_gaps(_typing: Any, total: Any, a: Any, b: Any, _skipped: Any) -> Any:
    """Add to int32 lanes the squared gaps of two vectors of uint8, but for the first `skipped`."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        sums, gaps = args[0], _byte_gaps(builder, args[1], args[2])
        skipped = llvm.splat(builder, builder.trunc(args[3], I8), a.lanes)
        is_skipped = llvm.compare(builder, "<", gaps.type(list(range(a.lanes))), skipped)
        gaps = builder.select(is_skipped, gaps.type(None), gaps)
        if host.HAS_DOT_PRODUCTS:
            return _arm_dot(builder, "udot", sums, gaps, gaps)
        every_lane = ir.VectorType(I32, a.lanes)(list(range(a.lanes)))
        halves = builder.shuffle_vector(*_unsigned_halves(builder, gaps), every_lane)
        return ShortProducts().add(builder, sums, halves, halves)

    return total(total, a, b, types.int64), emit
