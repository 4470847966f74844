"""Exact search on NVIDIA GPUs. docs/gpu.md explains the method and derives its margin.

Only this module and `tensors` can be imported without PyTorch and Triton.
"""

import importlib

from tonari.search.metrics import Metric

METRICS = ("euclidean", "cosine")
ALGORITHM = "brute"


def check_request(algorithm: str, metric: Metric, *, is_sparse: bool) -> None:
    """Refuse, with the remedy, whatever keeps this search from running on a GPU."""
    if metric.name not in METRICS:
        raise ValueError(
            f"device='cuda' cannot serve the metric {metric.name}, with these parameters; "
            f"use {' or '.join(METRICS)}, with no weights, or device='cpu'."
        )
    if algorithm not in ("auto", ALGORITHM):
        raise ValueError(
            f"device='cuda' cannot serve algorithm={algorithm!r}; "
            f"use auto or {ALGORITHM}, or device='cpu'."
        )
    if is_sparse:
        raise ValueError(
            "device='cuda' cannot serve sparse training rows; pass X.toarray(), or device='cpu'."
        )
    for package in ("torch", "triton"):
        try:
            importlib.import_module(package)
        except ImportError as error:
            raise ValueError(
                f"device='cuda' needs PyTorch and Triton ({error}). "
                "In a clone of Tonari, run: pip install '.[gpu]'. Or use device='cpu'."
            ) from None
    from tonari.search.cuda import card

    card.check_present()
