"""PyTorch tensors as input. Whoever passes one has imported PyTorch, so nothing here needs to."""

import sys
from typing import Any, TypeAlias

from tonari._utils.arrays import Table

Tensor: TypeAlias = Any


def is_tensor(data: Any) -> bool:
    """Whether `data` is a PyTorch tensor."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(data, torch.Tensor)


def type_name(table: Table) -> str:
    """The name of an array's or a tensor's dtype, such as "float32"."""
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
