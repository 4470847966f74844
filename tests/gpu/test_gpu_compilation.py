"""Compiles the kernels for real GPUs, which the interpreter cannot stand in for. Needs no GPU.

Run as a script, this prints each kernel's PTX and shared memory for one kind of GPU.
"""

import json
import os
import re
import subprocess
import sys
from types import SimpleNamespace

import pytest

pytest.importorskip("torch")
pytest.importorskip("triton")

# Compute capability, and the most shared memory for one program: A100, RTX 4090, H100.
DEVICES = {80: 163 << 10, 89: 99 << 10, 90: 227 << 10}
ROUNDED = {
    "_measure": {"add.rn.f64", "mul.rn.f64", "sqrt.rn.f64"},
    "_measure_product": {"add.rn.f64", "mul.rn.f64"},
}


def compiled_kernels(capability):
    import torch
    import triton
    from triton.backends.compiler import GPUTarget

    from tonari.search.cuda import device, engine, quantizer, revisit, screen, verify

    driver = SimpleNamespace(
        get_current_device=lambda: 0,
        get_current_stream=lambda _device: 0,
        get_current_target=lambda: GPUTarget("cuda", capability, 32),
    )
    triton.runtime.driver.set_active(driver)
    device.batch = lambda _device, items: items
    device.shared_bytes = lambda _device: DEVICES[capability]
    kernels, launch = [], triton.JITFunction.run

    def only_compile(function, *arguments, **options):
        kernel = launch(function, *arguments, **options | {"warmup": True})
        kernels.append((kernel.name, kernel.metadata.shared, kernel.asm["ptx"]))

    triton.JITFunction.run = only_compile
    rows, picks = torch.ones(256, 768), torch.zeros(256, 256, dtype=torch.int32)
    halves, numbers = rows.half(), torch.zeros(256)
    for width in (128, 768):
        some = halves[:, :width].contiguous()
        screen.best_scores(some, some, numbers, 128)
    revisit.survivors(halves, halves, numbers, numbers, picks[:2] == 0, 9)
    for is_cosine in (False, True):
        quantizer.Quantizer(rows, is_cosine=is_cosine).quantize(rows, picks[0])
    for metric in engine.METRICS:
        first = len(kernels)
        verify.distances_to(rows, rows, picks, picks[0], metric)
        if metric == "inner_product":  # the one metric that takes no root
            kernels[first:] = [(f"{name}_product", *rest) for name, *rest in kernels[first:]]
    verify.distances_to(rows.double(), rows, picks, picks[0], "euclidean")
    return kernels


@pytest.mark.parametrize("capability", DEVICES)
def test_kernels_fit_the_device_and_round_as_the_contract_says(capability):
    environment = {**os.environ, "TRITON_INTERPRET": "0"}
    command = [sys.executable, __file__, str(capability)]
    kernels = json.loads(subprocess.check_output(command, env=environment))
    assert {name for name, *_ in kernels} == {"_best_scores", "_collect", "_quantize", *ROUNDED}
    for name, shared, ptx in kernels:
        assert shared <= DEVICES[capability], name
        if name in ROUNDED:
            # The assembler may fuse a product and a sum unless they name their rounding.
            arithmetic = set(re.findall(r"\b(?:add|sub|mul|mad|fma|div|rcp|r?sqrt)\S*\.f64", ptx))
            assert arithmetic - {"sub.rn.f64", "div.rn.f64"} == ROUNDED[name]
        elif name != "_quantize":
            assert re.search(r"mma\S*\.f32\.f16\.f16", ptx), name


if __name__ == "__main__":
    print(json.dumps(compiled_kernels(int(sys.argv[1]))))
