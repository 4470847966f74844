"""The GPU itself: whether there is one, its memory, and copies to and from it."""

import contextlib
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse
import torch
import triton

from tonari._utils.arrays import Array, Table
from tonari._utils.tensors import Tensor, is_tensor, type_name
from tonari.search.cuda.tensors import STORED_TYPES

Card: TypeAlias = Any  # a torch.device

OLDEST_CAPABILITY = (8, 0)
# What the card is taken to have under TRITON_INTERPRET=1, where the host stands in for it.
INTERPRETED_BYTES = 1 << 31
INTERPRETED_SHARED_BYTES = 227 << 10
INTERPRETED_BATCH = 1024


def check_present() -> None:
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
    if (capability := torch.cuda.get_device_capability()) < OLDEST_CAPABILITY:
        raise ValueError(
            f"device='cuda' needs a GPU of compute capability {OLDEST_CAPABILITY} or later, and "
            f"{torch.cuda.get_device_name()} has {capability}. Use a newer one, or device='cpu'."
        )


def card_for(rows: Table) -> Card:
    """The GPU that holds the rows already, or else PyTorch's current one."""
    if is_tensor(rows):
        return rows.device
    if triton.knobs.runtime.interpret:
        return torch.device("cpu")
    return torch.device("cuda", torch.cuda.current_device())


def selected(card: Card) -> Any:
    """A context in which kernels launch on this card."""
    return torch.cuda.device(card) if card.type == "cuda" else contextlib.nullcontext()


def wait_for(card: Card) -> None:
    """Finish what is queued, so that its results can be read from any other stream."""
    if card.type == "cuda":
        torch.cuda.current_stream(card).synchronize()


def free_bytes(card: Card) -> int:
    if card.type != "cuda":
        return INTERPRETED_BYTES
    cached = torch.cuda.memory_reserved(card) - torch.cuda.memory_allocated(card)
    return int(torch.cuda.mem_get_info(card)[0] + cached)


def shared_bytes(card: Card) -> int:
    """The most shared memory that one program may have."""
    if card.type != "cuda":
        return INTERPRETED_SHARED_BYTES
    return int(torch.cuda.get_device_properties(card).shared_memory_per_block_optin)


def batch(card: Card, items: int) -> int:
    """Independent items for one program. The interpreter takes as long for few as for many."""
    return items if card.type == "cuda" else INTERPRETED_BATCH


def stored_type(table: Table) -> Any:
    return getattr(torch, STORED_TYPES.get(type_name(table), "float64"))


def upload(table: Table, card: Card) -> Tensor:
    """C-ordered and in its stored type. This may share memory with `table`."""
    dtype = stored_type(table)
    if scipy.sparse.issparse(table):
        table = table.toarray()
    if not is_tensor(table):
        host_type = str(dtype).removeprefix("torch.")
        table = torch.from_numpy(np.require(table, host_type, ["C", "A", "W", "E"]))
    return table.to(card, dtype).contiguous()


def download(*tensors: Tensor) -> list[Array]:
    """Through page-locked memory, which the card fills several times faster."""
    copies = [tensor.to("cpu", non_blocking=True) for tensor in tensors]
    wait_for(tensors[0].device)
    return [copy.numpy() for copy in copies]
