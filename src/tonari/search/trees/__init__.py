"""Kernels that build and walk the trees of `algorithms.kd_tree` and `algorithms.ball_tree`."""
