"""The features of the processor that Numba compiles for, found without importing Numba."""

import os
from pathlib import Path

from llvmlite import binding

from tonari._numba.deferred import internals

_OVERRIDES = ("NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES", "NUMBA_ENABLE_AVX")
# Numba turns AVX off for these names. Virtual machines give the last to processors with AVX2.
DISTRUSTED = {"corei7-avx", "core-avx-i", "sandybridge", "ivybridge", "nocona"}
_DOT_PRODUCT = """
declare i32 @llvm.vector.reduce.add.v16i32(<16 x i32>)
define i32 @dot(<16 x i8> %a, <16 x i8> %b) {
  %wide_a = sext <16 x i8> %a to <16 x i32>
  %wide_b = sext <16 x i8> %b to <16 x i32>
  %products = mul <16 x i32> %wide_a, %wide_b
  %sum = call i32 @llvm.vector.reduce.add.v16i32(<16 x i32> %products)
  ret i32 %sum
}
"""


def _processor() -> tuple[str, str]:
    """Its name and its listed features, as LLVM takes them."""
    is_set = any(name in os.environ for name in _OVERRIDES) or Path(".numba_config.yaml").exists()
    if is_set or binding.get_host_cpu_name() in DISTRUSTED:
        return internals.cpu_name(), internals.cpu_features()
    try:
        return binding.get_host_cpu_name(), str(binding.get_host_cpu_features().flatten())
    except RuntimeError:  # LLVM cannot tell on some systems, and Numba then uses none
        return binding.get_host_cpu_name(), ""


def cpu_features() -> frozenset[str]:
    """Their names in LLVM, such as "avx2"."""
    return frozenset(name[1:] for name in _processor()[1].split(",") if name.startswith("+"))


def has_arm_dot_products() -> bool:
    """Whether LLVM may use sdot and udot.

    It infers that from the processor's name, and lists no such feature. Asking for one that it may
    not use ends the process, so this looks at what it makes of a plain dot product.
    """
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    name, features = _processor()
    machine = binding.Target.from_default_triple().create_target_machine(name, features)
    return "sdot" in machine.emit_assembly(binding.parse_assembly(_DOT_PRODUCT))
