"""Exact search on NVIDIA GPUs. docs/gpu.md explains the method and derives its margin.

Only `engine` and `tensors` can be imported without PyTorch and Triton.
"""
