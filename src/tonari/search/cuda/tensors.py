"""PyTorch tensors as input. Whoever passes one has imported PyTorch, so nothing here needs to."""

import sys
from typing import Any

from tonari._utils.arrays import Table
from tonari._utils.tensors import Tensor, is_tensor, on_host, type_name
from tonari._utils.workers import Workers
from tonari.search import validation
from tonari.search.metrics import Metric

# The type that holds each of these exactly; long integers round as they do on the CPU.
STORED_TYPES = {
    **dict.fromkeys(("bool", "uint8"), "uint8"),
    **dict.fromkeys(("int8", "int16", "uint16", "float16", "bfloat16", "float32"), "float32"),
    **dict.fromkeys(("int32", "uint32", "int64", "uint64", "float64"), "float64"),
}


def _can_stay(data: Tensor) -> bool:
    torch, triton = sys.modules["torch"], sys.modules.get("triton")
    is_interpreted = triton is not None and triton.knobs.runtime.interpret
    return bool(
        (data.is_cuda or is_interpreted)
        and data.layout == torch.strided
        and type_name(data) in STORED_TYPES
        and data.ndim == 2
        and 0 < min(data.shape) <= max(data.shape) <= validation.MAX_ROWS
    )


def as_table(data: Any, name: str, device: str) -> Table:
    """Like `validation.as_table`, but a well-formed tensor stays on the GPU that will search it."""
    if device == "cuda" and is_tensor(data) and _can_stay(data):
        return data.detach()
    return validation.as_table(on_host(data), name)


def _is_surely_fine(table: Tensor, metric: Metric) -> bool:
    if not table.is_floating_point():
        return True
    lowest, highest = table.amin(dim=1).double(), table.amax(dim=1).double()
    peaks = highest.maximum(-lowest)
    is_large_enough = (peaks == 0) | (peaks >= metric.smallest_row)
    return bool(((peaks <= metric.largest_value) & is_large_enough).all())


def checked(table: Table, name: str, metric: Metric, workers: Workers) -> Table:
    """Like `validation.checked_queries`, which gets to word any refusal of a tensor too."""
    if not is_tensor(table):
        return validation.checked_queries(table, name, metric, workers)
    if not _is_surely_fine(table, metric):
        validation.checked_queries(on_host(table), name, metric, workers)
    return table
