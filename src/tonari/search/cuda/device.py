"""The GPU itself: whether there is one, its memory, and copies to and from it."""

import contextlib
from typing import Any, TypeAlias

import numpy as np
import torch
import triton

from tonari._utils.arrays import Array, Table, issparse
from tonari._utils.torch_input import Tensor, is_tensor, type_name
from tonari.search.cuda.tensors import STORED_TYPES

Device: TypeAlias = Any  # a torch.device

MIN_CAPABILITY = (8, 0)
# What the device is taken to have under TRITON_INTERPRET=1, where the host stands in for it.
INTERPRETED_BYTES = 1 << 31
INTERPRETED_SHARED_BYTES = 227 << 10
INTERPRETED_BATCH = 1024


def check_present() -> None:
    """Raise a ValueError that names the remedy, unless there is a GPU that can serve."""
    if triton.knobs.runtime.interpret:
        return
    if torch.version.cuda is None:
        raise ValueError(
            f"device='cuda' needs an NVIDIA GPU, and PyTorch {torch.__version__} was built "
            "without CUDA. Install a CUDA build of PyTorch, or use device='cpu'."
        )
    if not torch.cuda.is_available():
        raise ValueError(
            "device='cuda' needs an NVIDIA GPU, and PyTorch finds none. Check the driver with "
            "nvidia-smi, and CUDA_VISIBLE_DEVICES, or use device='cpu'."
        )
    if (capability := torch.cuda.get_device_capability()) < MIN_CAPABILITY:
        raise ValueError(
            f"device='cuda' needs a GPU of compute capability {MIN_CAPABILITY} or later, and "
            f"{torch.cuda.get_device_name()} has {capability}. Use a newer one, or device='cpu'."
        )


def device_for(rows: Table) -> Device:
    """The GPU that holds the rows already, or else PyTorch's current one."""
    if is_tensor(rows):
        return rows.device
    if triton.knobs.runtime.interpret:
        return torch.device("cpu")
    return torch.device("cuda", torch.cuda.current_device())


def selected(device: Device) -> Any:
    """A context in which kernels launch on this device."""
    return torch.cuda.device(device) if device.type == "cuda" else contextlib.nullcontext()


def wait_for(device: Device) -> None:
    """Finish what is queued, so that its results can be read from any other stream."""
    if device.type == "cuda":
        torch.cuda.current_stream(device).synchronize()


def free_bytes(device: Device) -> int:
    """The memory that is free, or that PyTorch holds unused."""
    if device.type != "cuda":
        return INTERPRETED_BYTES
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return int(torch.cuda.mem_get_info(device)[0] + cached)


def shared_bytes(device: Device) -> int:
    """The most shared memory that one program may have."""
    if device.type != "cuda":
        return INTERPRETED_SHARED_BYTES
    return int(torch.cuda.get_device_properties(device).shared_memory_per_block_optin)


def batch(device: Device, items: int) -> int:
    """How many items one program takes. The interpreter takes as long for few as for many."""
    return items if device.type == "cuda" else INTERPRETED_BATCH


def stored_type(table: Table) -> Any:
    """The PyTorch dtype in which the device holds this table."""
    return getattr(torch, STORED_TYPES.get(type_name(table), "float64"))


def upload(table: Table, device: Device) -> Tensor:
    """Move a table to the device, C-ordered and in its stored type. It may share memory."""
    dtype = stored_type(table)
    if issparse(table):
        table = table.toarray()
    if not is_tensor(table):
        host_type = str(dtype).removeprefix("torch.")
        table = torch.from_numpy(np.require(table, host_type, ["C", "A", "W", "E"]))
    return table.to(device, dtype).contiguous()


def download(*tensors: Tensor) -> list[Array]:
    """Copy tensors to the host through page-locked memory, which is several times faster."""
    on_host = [tensor.to("cpu", non_blocking=True) for tensor in tensors]
    wait_for(tensors[0].device)
    return [copy.numpy() for copy in on_host]
