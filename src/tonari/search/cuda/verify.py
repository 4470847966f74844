"""Computes exact distances on a GPU, as `search.metrics` does, operation for operation."""

import torch
import triton
import triton.language as tl

from tonari._utils.torch_input import Tensor
from tonari.search.cuda import device
from tonari.search.cuda.jit import kernel
from tonari.search.metrics.lanes import UPSCALE
from tonari.search.metrics.metric import MIN_NORMAL

PAIRS_PER_PROGRAM = 16
LOADS_IN_FLIGHT = 8


@kernel()
def _lane_sum(lanes: tl.tensor) -> tl.tensor:
    """((0 + 4) + (2 + 6)) + ((1 + 5) + (3 + 7)). A sum of two has only one order."""
    halves = tl.reshape(lanes, (lanes.shape[0], 2, 2, 2))
    return tl.sum(tl.sum(tl.sum(halves, 1), 1), 1)


@kernel("count", "room")
def _measure(
    queries: tl.tensor,
    rows: tl.tensor,
    picks: tl.tensor,
    counts: tl.tensor,
    distances: tl.tensor,
    count: tl.tensor,
    room: tl.tensor,
    columns: tl.tensor,
    IS_COSINE: tl.constexpr,
    IS_PRODUCT: tl.constexpr,
    MAY_UNDERFLOW: tl.constexpr,
    PAIRS: tl.constexpr,
    LOADS: tl.constexpr,
    MIN_SUM: tl.constexpr,
    SCALE: tl.constexpr,
) -> None:
    pairs = tl.program_id(0) * PAIRS + tl.arange(0, PAIRS)
    query = pairs // room
    is_real = pairs % room < tl.load(counts + query, query < count, 0)
    if tl.max(is_real.to(tl.int32)) == 0:
        return
    query_starts = queries + tl.where(is_real, query, 0).to(tl.int64)[:, None] * columns
    row_starts = rows + tl.load(picks + pairs, is_real, 0).to(tl.int64)[:, None] * columns

    total = tl.zeros((PAIRS, 8), tl.float64)
    aa = tl.zeros((PAIRS, 8), tl.float64)
    bb = tl.zeros((PAIRS, 8), tl.float64)
    differs = tl.zeros((PAIRS, 8), tl.int32)
    for first in range(0, columns, 8 * LOADS):
        for load in tl.static_range(LOADS):
            at = first + 8 * load + tl.arange(0, 8)[None, :]
            a = tl.load(query_starts + at, at < columns, 0).to(tl.float64)
            b = tl.load(row_starts + at, at < columns, 0).to(tl.float64)
            if IS_COSINE:
                total, aa, bb = total + a * b, aa + a * a, bb + b * b
            elif IS_PRODUCT:
                total += a * b
            else:
                total += (a - b) * (a - b)
                if MAY_UNDERFLOW:
                    differs |= (a != b).to(tl.int32)

    if IS_COSINE:
        aa_sum, bb_sum = _lane_sum(aa), _lane_sum(bb)
        has_zero = (aa_sum == 0) | (bb_sum == 0)
        cosine = _lane_sum(total) / tl.sqrt(tl.where(has_zero, 1.0, aa_sum * bb_sum))
        distance = tl.where(has_zero, 1.0, tl.minimum(tl.maximum(1.0 - cosine, 0.0), 2.0))
    elif IS_PRODUCT:
        distance = 0.0 - _lane_sum(total)
    else:
        squared = _lane_sum(total)
        distance = tl.sqrt(squared)
    if MAY_UNDERFLOW:
        # Equal rows are common, and are at 0 with no second pass.
        underflows = (squared < tl.full((PAIRS,), MIN_SUM, tl.float64)) & (tl.max(differs, 1) > 0)
        if tl.max(underflows.to(tl.int32)) > 0:
            scale = tl.full((PAIRS,), SCALE, tl.float64)
            scaled = tl.zeros((PAIRS, 8), tl.float64)
            for start in range(0, columns, 8):
                column = start + tl.arange(0, 8)[None, :]
                is_read = (column < columns) & underflows[:, None]
                gaps = tl.load(query_starts + column, is_read, 0).to(tl.float64)
                gaps -= tl.load(row_starts + column, is_read, 0).to(tl.float64)
                gaps *= scale[:, None]
                scaled += gaps * gaps
            distance = tl.where(underflows, tl.sqrt(_lane_sum(scaled)) / scale, distance)
    tl.store(distances + pairs, distance, is_real)


def distances_to(
    queries: Tensor, rows: Tensor, picks: Tensor, counts: Tensor, metric: str
) -> Tensor:
    """From query i to `rows[picks[i, :counts[i]]]`; infinity fills the rest of `picks`' shape."""
    count, room = picks.shape
    distances = torch.full_like(picks, torch.inf, dtype=torch.float64)
    batch = device.batch(rows.device, PAIRS_PER_PROGRAM)
    _measure[(triton.cdiv(count * room, batch),)](
        queries,
        rows,
        picks,
        counts,
        distances,
        count,
        room,
        rows.shape[1],
        IS_COSINE=metric == "cosine",
        IS_PRODUCT=metric == "inner_product",
        # The square of a gap between values of any narrower type is a normal float64.
        MAY_UNDERFLOW=metric == "euclidean" and torch.float64 in (queries.dtype, rows.dtype),
        PAIRS=batch,
        LOADS=LOADS_IN_FLIGHT,
        MIN_SUM=MIN_NORMAL,
        SCALE=UPSCALE,
        num_warps=1,
        enable_fp_fusion=False,  # an FMA rounds once where the contract rounds twice
    )
    return distances
