"""Triton's decorator, with a type."""

from collections.abc import Callable
from typing import Any

import triton


def kernel(*varying: str) -> Callable[[Callable[..., Any]], Any]:
    """Triton compiles afresh for arguments that are 1 or divisible by 16, unless named here."""
    decorate: Callable[[Callable[..., Any]], Any] = triton.jit(do_not_specialize=varying)
    return decorate
