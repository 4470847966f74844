"""PyTorch tensors as input. Whoever passes one has imported PyTorch, so nothing here needs to."""

import sys
from typing import Any, TypeAlias

from tonari.search import checks
from tonari.search.checks import Table
from tonari.search.metrics import Metric
from tonari.search.workers import Workers

Tensor: TypeAlias = Any

# The type that holds each of these exactly; long integers round as they do on the CPU.
STORED_TYPES = {
    **dict.fromkeys(("bool", "uint8"), "uint8"),
    **dict.fromkeys(("int8", "int16", "uint16", "float16", "bfloat16", "float32"), "float32"),
    **dict.fromkeys(("int32", "uint32", "int64", "uint64", "float64"), "float64"),
}


def is_tensor(data: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(data, torch.Tensor)


def type_name(table: Table) -> str:
    return str(table.dtype).removeprefix("torch.") if is_tensor(table) else str(table.dtype.name)


def on_host(data: Any) -> Any:
    """A tensor as a NumPy array, and anything else as it is."""
    if not is_tensor(data):
        return data
    if data.layout != sys.modules["torch"].strided:
        raise ValueError(
            f"A tensor has layout {data.layout}; pass its .to_dense(), or a SciPy sparse matrix."
        )
    host = data.detach().cpu()
    numpy_lacks_type = type_name(host).startswith(("bfloat", "float8"))
    return (host.float() if numpy_lacks_type else host).numpy(force=True)


def _can_stay(data: Tensor) -> bool:
    torch, triton = sys.modules["torch"], sys.modules.get("triton")
    is_interpreted = triton is not None and triton.knobs.runtime.interpret
    return bool(
        (data.is_cuda or is_interpreted)
        and data.layout == torch.strided
        and type_name(data) in STORED_TYPES
        and data.ndim == 2
        and 0 < min(data.shape) <= max(data.shape) <= checks.MOST_ROWS
    )


def as_table(data: Any, name: str, device: str) -> Table:
    """Like `checks.as_table`, but a well-formed tensor stays on the GPU that will search it."""
    if device == "cuda" and is_tensor(data) and _can_stay(data):
        return data.detach()
    return checks.as_table(on_host(data), name)


def _is_surely_fine(table: Tensor, metric: Metric) -> bool:
    if not table.is_floating_point():
        return True
    lowest, highest = table.amin(dim=1).double(), table.amax(dim=1).double()
    peaks = highest.maximum(-lowest)
    is_large_enough = (peaks == 0) | (peaks >= metric.smallest_row)
    return bool(((peaks <= metric.largest_value) & is_large_enough).all())


def checked(table: Table, name: str, metric: Metric, workers: Workers) -> Table:
    """Like `checks.checked_queries`, which gets to word any refusal of a tensor too."""
    if not is_tensor(table):
        return checks.checked_queries(table, name, metric, workers)
    if not _is_surely_fine(table, metric):
        checks.checked_queries(on_host(table), name, metric, workers)
    return table
