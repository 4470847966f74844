"""Compiling kernels, caching them on disk, and the intrinsics that they call."""
