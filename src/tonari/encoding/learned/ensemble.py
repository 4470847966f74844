"""Joins several networks into one, whose squared distances are the mean of theirs."""

from collections.abc import Sequence

import numpy as np
import scipy.linalg

from tonari._utils.arrays import Table
from tonari.encoding.learned.network import Layers

MAX_WIDTH = 64  # unless one network alone is wider
LOST_VARIANCE = 1e-3


def joined(networks: Sequence[Layers], sample: Table) -> Layers:
    """Lay the spaces side by side, and keep the principal axes of the `sample` of inputs.

    Networks largely agree, so few axes hold nearly all of the distances, and searches stay fast.
    """
    count = sample.shape[1]
    linear, first = (
        np.hstack([np.pad(each, ((0, count - len(each)), (0, 0))) for each in matrices])
        for matrices in ([net.linear for net in networks], [net.first for net in networks])
    )
    bias = np.concatenate([net.bias for net in networks])
    second = scipy.linalg.block_diag(*(net.second for net in networks))
    mapped = Layers(linear, first, bias, second).apply(sample).astype(np.float64)
    mapped -= mapped.mean(axis=0)
    variances, axes = np.linalg.eigh(mapped.T @ mapped)
    needed = int((np.cumsum(variances) > LOST_VARIANCE * variances.sum()).sum())
    width = np.clip(needed, 1, max(MAX_WIDTH, networks[0].linear.shape[1]))
    axes = (axes[:, ::-1][:, :width] / np.sqrt(len(networks))).astype(np.float32)
    return Layers(linear @ axes, first, bias, second @ axes)
