"""Benchmarks. Run each from the repository root, as `python -m benchmarks.NAME`."""

import os

# Time the kernels, as on any run but the first, and not the NumPy that small work starts with.
os.environ.setdefault("TONARI_COMPILE", "1")
