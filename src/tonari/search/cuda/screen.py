"""Screens all pairs by a float16 product, and keeps only the best score of each group of rows."""

from typing import NamedTuple

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

from tonari._utils.torch_input import Tensor
from tonari.search.cuda import device
from tonari.search.cuda.jit import kernel

ROW_MULTIPLE = 256  # of every tile's rows
GROUP_SIZES = (128, 16, 2)
# With this many groups for each neighbor, the k-th best group is about the 1.06 k-th best row.
AMPLE_GROUPS = 8
MIN_MERGED_GROUPS = 128
MAX_HELD_COLUMNS = 128


class Tile(NamedTuple):
    """The shape of one program's work, and its launch options."""

    queries: int
    rows: int
    step: int  # columns
    sweep: int  # tiles of queries that one program takes past its rows
    warps: int
    stages: int


@kernel("count")
def _best_scores(
    queries: tl.tensor_descriptor,
    rows: tl.tensor_descriptor,
    biases: tl.tensor,
    best: tl.tensor,
    count: tl.tensor,
    width: tl.tensor,
    GROUP: tl.constexpr,
    QUERIES: tl.constexpr,
    ROWS: tl.constexpr,
    STEP: tl.constexpr,
    SWEEP: tl.constexpr,
    HOLDS_ROWS: tl.constexpr,
) -> None:
    # Programs that run together share rows, so each row leaves the device's memory once.
    sweeps = tl.cdiv(count, SWEEP * QUERIES)
    first_row = tl.program_id(0) // sweeps * ROWS
    start = tl.program_id(0) % sweeps * SWEEP * QUERIES
    stop = tl.minimum(start + SWEEP * QUERIES, count)
    bias = tl.load(biases + first_row + tl.arange(0, ROWS))
    groups = first_row // GROUP + tl.arange(0, ROWS // GROUP)
    if HOLDS_ROWS:
        held = rows.load([first_row, 0])

    for first_query in tl.range(start, stop, QUERIES, flatten=not HOLDS_ROWS):
        if HOLDS_ROWS:
            products = tl.dot(queries.load([first_query, 0]), held.T)
        else:
            products = tl.zeros((QUERIES, ROWS), tl.float32)
            for at in range(0, width, STEP):
                some_rows = rows.load([first_row, at])
                products = tl.dot(queries.load([first_query, at]), some_rows.T, products)
        scores = tl.reshape(products + bias[None, :], (QUERIES, ROWS // GROUP, GROUP))
        numbers = first_query + tl.arange(0, QUERIES)[:, None]
        tl.store(best + groups[None, :] * count + numbers, tl.max(scores, 2), numbers < count)


def tile_for(width: int, shared_bytes: int) -> Tile:
    """Choose the tile for this many padded columns, and this much shared memory."""
    if width <= MAX_HELD_COLUMNS:
        return Tile(queries=64, rows=128, step=width, sweep=32, warps=4, stages=3)
    if shared_bytes >= 200 << 10:
        return Tile(queries=128, rows=256, step=64, sweep=8, warps=8, stages=3)
    return Tile(queries=128, rows=128, step=64, sweep=8, warps=4, stages=2)


def group_size(rows: int, k: int) -> int:
    """The largest group size that leaves enough groups to bound the k-th score closely."""
    return next((size for size in GROUP_SIZES if rows >= 2 * k * size), GROUP_SIZES[-1])


def best_scores(queries: Tensor, rows: Tensor, biases: Tensor, group: int) -> Tensor:
    """Each query's best score in each group of `group` adjacent rows.

    The result is (groups, queries) float32, and must have fewer than 2³¹ values.
    """
    count, width = queries.shape
    tile = tile_for(width, device.shared_bytes(rows.device))
    best = rows.new_empty((len(rows) // group, count), dtype=torch.float32)
    _best_scores[(len(rows) // tile.rows * triton.cdiv(count, tile.sweep * tile.queries),)](
        TensorDescriptor.from_tensor(queries, [tile.queries, tile.step]),
        TensorDescriptor.from_tensor(rows, [tile.rows, tile.step]),
        biases,
        best,
        count,
        width,
        GROUP=group,
        QUERIES=tile.queries,
        ROWS=tile.rows,
        STEP=tile.step,
        SWEEP=tile.sweep,
        HOLDS_ROWS=tile.step == width,
        num_warps=tile.warps,
        num_stages=tile.stages,
    )
    return best


def kth_score(best: Tensor, k: int) -> Tensor:
    """For each query, a score that k different rows reach, or else minus infinity."""
    groups, count = best.shape
    if groups < k:
        return best.new_full((count,), -torch.inf)
    # Selection is slow beside a maximum, so groups beyond what is ample are merged first.
    merged = max(1, groups // max(AMPLE_GROUPS * k, MIN_MERGED_GROUPS))
    best = best[: groups - groups % merged].view(merged, -1, count).amax(dim=0)
    return best.T.contiguous().topk(k, sorted=False).values.amin(dim=1)
