"""Finds the survivors: scores each panel of rows again, for the queries that it may serve."""

from typing import NamedTuple

import torch
import triton
import triton.language as tl

from tonari._utils.torch_input import Tensor
from tonari.search.cuda.jit import kernel
from tonari.search.cuda.quantizer import WIDTH_MULTIPLE

PANEL_ROWS = 128
VISITS_PER_TILE = 64


class Survivors(NamedTuple):
    """The rows that passed the screen, for each query."""

    slots: Tensor  # (queries, room) int32: their positions among the quantized rows, in no order
    counts: Tensor  # int32. Where it exceeds the room, that query's slots are incomplete.


@kernel("count", "room")
def _collect(
    queries: tl.tensor,
    rows: tl.tensor,
    biases: tl.tensor,
    thresholds: tl.tensor,
    visits: tl.tensor,
    visit_starts: tl.tensor,
    slots: tl.tensor,
    counts: tl.tensor,
    count: tl.tensor,
    room: tl.tensor,
    width: tl.tensor,
    VISITS: tl.constexpr,
    ROWS: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    panel = tl.program_id(1)
    in_panel = tl.arange(0, ROWS)
    row_starts = rows + (panel * ROWS + in_panel).to(tl.int64)[:, None] * width
    start = tl.load(visit_starts + panel) + tl.program_id(0) * VISITS
    stop = tl.load(visit_starts + panel + 1)

    for first in range(start, stop, tl.num_programs(0) * VISITS):
        is_real = first + tl.arange(0, VISITS) < stop
        visit = tl.load(visits + first + tl.arange(0, VISITS), is_real, 0)
        query = tl.where(is_real, visit - panel * count, 0)
        products = tl.zeros((VISITS, ROWS), tl.float32)
        for first_column in range(0, width, STEP):
            at = first_column + tl.arange(0, STEP)[None, :]
            some_queries = tl.load(queries + query[:, None] * width + at)
            products = tl.dot(some_queries, tl.load(row_starts + at).T, products)
        scores = products + tl.load(biases + panel * ROWS + in_panel)[None, :]
        threshold = tl.load(thresholds + query, is_real, float("inf"))
        passing = tl.where(scores >= threshold[:, None], in_panel[None, :], ROWS)

        found = tl.sum((passing < ROWS).to(tl.int32), 1)
        offset = tl.atomic_add(counts + query, found, found > 0, sem="relaxed")
        found = tl.where(offset + found <= room, found, 0)
        # Most visits find one row, so taking them in turn beats a prefix sum over the tile.
        for turn in range(tl.max(found)):
            row = tl.min(passing, 1)
            tl.store(slots + query * room + offset + turn, panel * ROWS + row, turn < found)
            passing = tl.where(passing == row[:, None], ROWS, passing)


def survivors(
    queries: Tensor, rows: Tensor, biases: Tensor, thresholds: Tensor, wanted: Tensor, room: int
) -> Survivors:
    """The rows that reach each query's threshold. `wanted` is (panels, queries) bool."""
    panels, count = wanted.shape
    visits = wanted.reshape(-1).nonzero().view(-1)
    visit_starts = torch.searchsorted(visits, torch.arange(panels + 1, device=rows.device) * count)
    found = Survivors(
        rows.new_empty((count, room), dtype=torch.int32), rows.new_zeros(count, dtype=torch.int32)
    )
    _collect[(max(1, triton.cdiv(len(visits), panels * VISITS_PER_TILE)), panels)](
        queries,
        rows,
        biases,
        thresholds,
        visits,
        visit_starts.int(),
        *found,
        count,
        room,
        queries.shape[1],
        VISITS=VISITS_PER_TILE,
        ROWS=PANEL_ROWS,
        STEP=WIDTH_MULTIPLE,
    )
    return found
