"""Screening on quantized rows: low-precision integers that SIMD instructions compare quickly."""
