"""A float32 matrix product that adds its terms in order, compiled by LLVM with no help from Numba.

That takes a few hundredths of a second, so it needs no cache, and a prediction needs no Numba.
"""

import contextlib
import ctypes
import functools
import threading
from collections.abc import Iterator
from typing import Any

from llvmlite import binding, ir

from tonari._numba import host, llvm
from tonari._numba.deferred import cgutils, types
from tonari._numba.llvm import I64, intrinsic

LANES = 16  # the width of `right` and of `sums` must be a multiple of this
# By a vector's bits: a tile's rows, and its widths. Its running sums must fit in registers.
TILES = {512: (8, (32, 16)), 256: (4, (16,)), 128: (4, (8,))}
_FLOATS = ir.FloatType().as_pointer()
# left, right, sums; the rows, depth and width; and left's steps, in items, to a next row and column
_SIGNATURE = ir.FunctionType(ir.VoidType(), [_FLOATS] * 3 + [I64] * 5)
_C_SIGNATURE = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3, *[ctypes.c_int64] * 5)
_LOCK = threading.Lock()


@contextlib.contextmanager
def _loop(builder: Any, stop: Any, step: int, *starts: Any) -> Iterator[tuple[list[Any], Any]]:
    """Count from `starts[0]` while a whole step fits, and carry the other values along.

    Yields the values, which also hold after the loop, and a list to extend with their next ones.
    """
    before = builder.block
    head, body, end = (builder.append_basic_block() for _ in range(3))
    builder.branch(head)
    builder.position_at_end(head)
    values = [builder.phi(start.type) for start in starts]
    following = [builder.add(values[0], I64(step))]
    builder.cbranch(builder.icmp_signed("<=", following[0], stop), body, end)
    builder.position_at_end(body)
    yield values, following
    for value, start, later in zip(values, starts, following, strict=True):
        value.add_incoming(start, before)
        value.add_incoming(later, builder.block)
    builder.branch(head)
    builder.position_at_end(end)


def _add_term(builder: Any, a: Any, b: Any, total: Any, is_fused: bool) -> Any:
    if is_fused:
        name = f"llvm.fmuladd.{llvm.suffix(a.type)}"
        kind = ir.FunctionType(a.type, [a.type] * 3)
        return builder.call(builder.module.declare_intrinsic(name, fnty=kind), [a, b, total])
    return builder.fadd(builder.fmul(a, b), total)


def _tile(builder: Any, row: Any, height: int, column: Any, lanes: int, is_fused: bool) -> None:
    left, right, sums, _, depth, width, row_step, column_step = builder.function.args

    def item(matrix: Any, line: Any, step: Any, offset: Any) -> Any:
        return builder.gep(matrix, [builder.add(builder.mul(line, step), offset)])

    rows = [builder.add(row, I64(offset)) for offset in range(height)]
    zero = ir.VectorType(ir.FloatType(), lanes)(None)
    with _loop(builder, depth, 1, I64(0), *[zero] * height) as ((at, *totals), following):
        terms = llvm.load(builder, item(right, at, width, column), lanes)
        for own, total in zip(rows, totals, strict=True):
            factor = builder.load(item(left, own, row_step, builder.mul(at, column_step)))
            factors = llvm.splat(builder, factor, lanes)
            following.append(_add_term(builder, terms, factors, total, is_fused))
    for own, total in zip(rows, totals, strict=True):
        llvm.store(builder, item(sums, own, width, column), total)


def _module(tile_rows: int, tile_widths: tuple[int, ...], is_fused: bool) -> Any:
    function = ir.Function(module := ir.Module(), _SIGNATURE, "product")
    builder, column = ir.IRBuilder(function.append_basic_block()), I64(0)
    count, width = function.args[3], function.args[5]
    for lanes in tile_widths:
        with _loop(builder, width, lanes, column) as ((column,), _):
            row = I64(0)
            for height in (tile_rows, 1):
                with _loop(builder, count, height, row) as ((row,), _):
                    _tile(builder, row, height, column, lanes, is_fused)
    builder.ret_void()
    return module


@functools.cache
def _compiled(bits: int, is_fused: bool) -> tuple[int, Any]:
    """The function's address, and the engine that owns its machine code."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    target = binding.Target.from_triple(binding.get_process_triple())
    features = ",".join(f"+{name}" for name in sorted(host.FEATURES))
    machine = target.create_target_machine(features=features, jit=True)
    module = binding.parse_assembly(str(_module(*TILES[bits], is_fused)), binding.create_context())
    engine = binding.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return engine.get_function_address("product"), engine


def product_address(*, is_fused: bool) -> int:
    """Where the product is. Unless it `is_fused`, it gives the same bits on every host."""
    with _LOCK:  # the engine of a second compilation would be freed while its code runs
        return _compiled(host.UNIT.bits, is_fused)[0]


@functools.cache
def product_function(*, is_fused: bool) -> Any:
    """The product for Python to call, with the arguments of `_SIGNATURE`. It releases the GIL."""
    return _C_SIGNATURE(product_address(is_fused=is_fused))


@intrinsic
def multiply(_typing: Any, _address: Any, left: Any, right: Any, sums: Any) -> Any:
    """`sums = left @ right` in a kernel, by a `product_address`. Only `left` may be transposed."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kinds = signature.args[1:]
        arrays = [context.make_array(kinds[at])(context, builder, args[1 + at]) for at in range(3)]
        (depth, _), (count, width) = (cgutils.unpack_tuple(builder, a.shape) for a in arrays[1:])
        strides = cgutils.unpack_tuple(builder, arrays[0].strides)
        steps = [builder.sdiv(stride, arrays[0].itemsize) for stride in strides]
        function = builder.inttoptr(args[0], _SIGNATURE.as_pointer())
        builder.call(function, [*(each.data for each in arrays), count, depth, width, *steps])

    is_served = right == sums == left.copy(layout="C") and sums.dtype == types.float32
    return (types.void(types.int64, left, right, sums), emit) if is_served else None
