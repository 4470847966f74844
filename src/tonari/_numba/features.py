"""The features of the processor that Numba compiles for, found without importing Numba."""

import os
from pathlib import Path

from llvmlite import binding

from tonari._numba.deferred import internals

_OVERRIDES = ("NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES", "NUMBA_ENABLE_AVX")


def _listed() -> str:
    if any(name in os.environ for name in _OVERRIDES) or Path(".numba_config.yaml").exists():
        return internals.cpu_features()
    try:
        return str(binding.get_host_cpu_features().flatten())
    except RuntimeError:  # LLVM cannot tell on some systems, and Numba then uses none
        return ""


def cpu_features() -> frozenset[str]:
    """Their names in LLVM, such as "avx2"."""
    return frozenset(name[1:] for name in _listed().split(",") if name.startswith("+"))
