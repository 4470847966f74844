"""Builds the LLVM instructions that `vectors`, `scalars` and `tile` are made of.

No instruction carries a fast-math flag, so LLVM neither fuses nor reorders them. Positions are flat
offsets into C-ordered arrays, and are checked under NUMBA_BOUNDSCHECK=1.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir

from tonari._numba.deferred import Deferred, cgutils, internals, types

BIT, I8, I16, I32, I64 = (ir.IntType(width) for width in (1, 8, 16, 32, 64))


def intrinsic(typer: Callable[..., Any]) -> Callable[..., Any]:
    """Decorate a function that returns a signature and the code that emits its instructions."""
    return Deferred(typer, lambda function: internals.intrinsic(function))


def call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    """Call the LLVM intrinsic `name`."""
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def suffix(vector: Any) -> str:
    """The part of an LLVM intrinsic's name that stands for a vector type, such as v8f64."""
    return f"v{vector.count}{vector.element.intrinsic_name}"


def pick(builder: Any, vector: Any, lanes: Any) -> Any:
    """A vector of the given lanes of `vector`."""
    lanes = list(lanes)
    return builder.shuffle_vector(vector, vector, ir.VectorType(I32, len(lanes))(lanes))


def splat(builder: Any, scalar: Any, lanes: int) -> Any:
    """A vector with `scalar` in every lane."""
    first = builder.insert_element(ir.VectorType(scalar.type, lanes)(None), scalar, I32(0))
    return pick(builder, first, [0] * lanes)


def address(context: Any, builder: Any, kind: Any, source: Any, at: Any, count: Any = 1) -> Any:
    """The address of item `at` of an array or pointer, from which `count` items will be used."""
    if isinstance(kind, types.CPointer):
        return builder.gep(source, [at])
    if kind.layout != "C":
        raise TypeError(f"flat offsets need a C-ordered array, not {kind}")
    array = context.make_array(kind)(context, builder, source)
    if context.enable_boundscheck:
        last = builder.add(at, I64(count - 1) if isinstance(count, int) else count)
        for position in (at, last):
            cgutils.do_boundscheck(context, builder, position, array.nitems)
    return builder.gep(array.data, [at])


def load(builder: Any, address: Any, lanes: int) -> Any:
    """Read a vector from an address of any alignment."""
    vector = ir.VectorType(address.type.pointee, lanes)
    return builder.load(builder.bitcast(address, vector.as_pointer()), align=1)


def store(builder: Any, address: Any, vector: Any) -> None:
    """Write a vector to an address of any alignment."""
    builder.store(vector, builder.bitcast(address, vector.type.as_pointer()), align=1)


def arithmetic(name: str) -> Callable[[Any, Any, Any], Any]:
    """What emits "add", "sub" or "mul" for vectors of any type."""

    def emit(builder: Any, a: Any, b: Any) -> Any:
        instruction = name if isinstance(a.type.element, ir.IntType) else f"f{name}"
        return getattr(builder, instruction)(a, b)

    return emit


def loop(
    builder: Any,
    counts: tuple[Any, Any, int],
    values: Sequence[Any],
    body: Callable[[Any, Sequence[Any]], Sequence[Any]],
) -> list[Any]:
    """Emit `for at in range(*counts): values = body(at, values)`, for a range that is not empty.

    It is never unrolled: the tile's loops are short, and the code around a longer one costs more
    than it saves.
    """
    (start, stop, step), before = counts, builder.block
    top, after = (builder.append_basic_block(name) for name in ("loop", "loop.end"))
    builder.branch(top)
    builder.position_at_end(top)
    phis = [builder.phi(value.type) for value in (start, *values)]
    results = list(body(phis[0], phis[1:]))
    following = builder.add(phis[0], I64(step), flags=["nsw"])
    for phi, first, later in zip(phis, (start, *values), (following, *results), strict=True):
        phi.add_incoming(first, before)
        phi.add_incoming(later, builder.block)
    again = builder.cbranch(builder.icmp_signed("<", following, stop), top, after)
    # LLVM wants a loop's hints in a node whose first operand is the node itself.
    hint = builder.module.add_metadata(["llvm.loop.unroll.disable"])
    node = ir.MDValue(builder.module, [], name=str(len(builder.module.metadata)))
    node.operands = node, hint
    again.set_metadata("llvm.loop", node)
    builder.position_at_end(after)
    return results


def compare(builder: Any, symbol: str, a: Any, b: Any) -> Any:
    """Compare numbers, or vectors lane by lane. As in Python, NaN passes only "!="."""
    if isinstance(getattr(a.type, "element", a.type), ir.IntType):
        return builder.icmp_signed(symbol, a, b)
    return (builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered)(symbol, a, b)


def smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(compare(builder, "<", a, b), a, b)


def larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(compare(builder, ">", a, b), a, b)


def bits(builder: Any, mask: Any) -> Any:
    """A vector of booleans as an integer, with lane i in bit i."""
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), I64)
