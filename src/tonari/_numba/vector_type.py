"""The type of `vectors`, and its operators, as Numba must be told of them."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from tonari._numba import llvm


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(name=f"Vector({dtype}, {lanes})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: VectorType) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.lanes))


def as_vector(context: Any, builder: Any, value: Any, kind: Any, like: VectorType) -> Any:
    if isinstance(kind, VectorType):
        return value
    return llvm.splat(builder, context.cast(builder, value, kind, like.dtype), like.lanes)


def _define_binary(function: Any, emit: Callable[..., Any], *, is_test: bool = False) -> None:
    def result_type(a: Any, b: Any) -> Any:
        if isinstance(a, VectorType) and (a == b or isinstance(b, types.Number)):
            return VectorType(types.boolean, a.lanes) if is_test else a
        return None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = signature.args
        return emit(builder, args[0], as_vector(context, builder, args[1], right, left))

    type_callable(function)(lambda _context: result_type)
    lower_builtin(function, VectorType, VectorType)(lower)
    lower_builtin(function, VectorType, types.Number)(lower)


_define_binary(operator.and_, lambda builder, a, b: builder.and_(a, b))
_define_binary(operator.or_, lambda builder, a, b: builder.or_(a, b))
for _name in ("add", "sub", "mul"):
    _define_binary(getattr(operator, _name), llvm.arithmetic(_name))
    _define_binary(getattr(operator, f"i{_name}"), llvm.arithmetic(_name))
for _name, _symbol in {"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "gt": ">"}.items():
    _define_binary(
        getattr(operator, _name),
        lambda builder, a, b, symbol=_symbol: llvm.compare(builder, symbol, a, b),
        is_test=True,
    )
