"""Checks of PyTorch tensors that stay on the GPU. None of them needs to import PyTorch."""

import sys

from tonari._utils.torch_input import Tensor, type_name
from tonari.search import validation
from tonari.search.metrics.metric import Metric

# The type that holds each of these exactly; long integers round as they do on the CPU.
STORED_TYPES = {
    **dict.fromkeys(("bool", "uint8"), "uint8"),
    **dict.fromkeys(("int8", "int16", "uint16", "float16", "bfloat16", "float32"), "float32"),
    **dict.fromkeys(("int32", "uint32", "int64", "uint64", "float64"), "float64"),
}


def can_stay(data: Tensor) -> bool:
    """Whether a tensor is on a GPU, in a shape and type that can be searched there."""
    torch, triton = sys.modules["torch"], sys.modules.get("triton")
    is_interpreted = triton is not None and triton.knobs.runtime.interpret
    return bool(
        (data.is_cuda or is_interpreted)
        and data.layout == torch.strided
        and type_name(data) in STORED_TYPES
        and data.ndim == 2
        and 0 < min(data.shape) <= max(data.shape) <= validation.MAX_ROWS
    )


def is_surely_valid(table: Tensor, metric: Metric) -> bool:
    """Whether the checks in `validation` are sure to pass, judged without leaving the GPU."""
    if not table.is_floating_point():
        return True
    lowest, highest = table.amin(dim=1).double(), table.amax(dim=1).double()
    peaks = highest.maximum(-lowest)
    is_large_enough = (peaks == 0) | (peaks >= metric.min_row_peak)
    return bool(((peaks <= metric.max_value) & is_large_enough).all())
