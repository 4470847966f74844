"""Finished neighbour lists for blocks of queries, from rows that need not all fit on the card."""

import threading
from collections.abc import Iterator

import numpy as np
import torch

from tonari._utils.arrays import Array, Table, sample_of
from tonari._utils.tensors import Tensor, is_tensor, on_host
from tonari._utils.workers import spans
from tonari.search import cuda
from tonari.search.cuda import budget, card
from tonari.search.cuda.codes import Coder
from tonari.search.cuda.shard import Queries, Shard
from tonari.search.engine import Pairs, SearchResult, concatenated
from tonari.search.metrics import Metric

SAMPLE_ROWS = 256


def owned_copy(rows: Tensor) -> Table:
    """A copy on the same card if there is room to search it there, or else on the host."""
    dtype = card.stored_type(rows)
    room = budget.plan(len(rows), rows.shape[1], dtype.itemsize, card.free_bytes(rows.device))
    is_kept = room.resident_rows == len(rows)
    place = rows.device if is_kept else "cpu"
    copy = rows.to(place, dtype, copy=True, memory_format=torch.contiguous_format)
    card.wait_for(rows.device)
    return copy if is_kept else on_host(copy)


class CudaEngine:
    name = cuda.ALGORITHM

    def __init__(self, rows: Table, metric: Metric) -> None:
        self._rows, self._metric, self._card = rows, metric, card.card_for(rows)
        count, columns = rows.shape
        value_bytes = 0 if is_tensor(rows) else card.stored_type(rows).itemsize
        self._budget = budget.plan(count, columns, value_bytes, card.free_bytes(self._card))
        self.block_queries = self._budget.block_queries
        self._lock = threading.Lock()  # the budget is for one search at a time
        self._spans = spans(count, self._budget.shard_rows)
        with card.selected(self._card):
            picks = sample_of(count, min(SAMPLE_ROWS, self.block_queries(1)))
            sample = card.upload(rows[picks], self._card)
            self._coder = Coder(sample, is_cosine=metric.name == "cosine")
            self._resident = [
                self._load(span) for span in self._spans if span.stop <= self._budget.resident_rows
            ]
        card.wait_for(self._card)

    def _load(self, span: slice) -> Shard:
        values = card.upload(self._rows[span], self._card)
        return Shard(values, self._coder, self._metric, self._budget)

    def _search(
        self, block: Table, k: int, radius: float | None = None
    ) -> Iterator[tuple[Tensor, Tensor, Tensor, int]]:
        """Query numbers, their lists' distances and rows, and the work: shard after shard."""
        values = card.upload(block, self._card)
        picks = torch.arange(len(values), device=self._card, dtype=torch.int32)
        queries = Queries(values, self._coder.encode(values, picks))
        for number, span in enumerate(self._spans):
            shard = self._resident[number] if number < len(self._resident) else self._load(span)
            for found in shard.candidates(queries, k, radius):
                kept = slice(k if radius is None else None)
                rows = found.rows[:, kept].long() + span.start
                yield found.queries, found.distances[:, kept], rows, found.verified
            del shard  # before the next one is loaded

    def nearest(self, block: Table, k: int) -> SearchResult:
        shape, work = (block.shape[0], k), 0
        with self._lock, card.selected(self._card):
            distances = torch.full(shape, torch.inf, dtype=torch.float64, device=self._card)
            indices = torch.empty(shape, dtype=torch.int64, device=self._card)
            for numbers, found, rows, verified in self._search(block, k):
                if len(self._spans) > 1:
                    # Earlier shards hold lower row numbers, so a stable sort keeps ties in order.
                    found, order = torch.cat([distances[numbers], found], 1).sort(stable=True)
                    rows = torch.cat([indices[numbers], rows], 1).gather(1, order[:, :k])
                distances[numbers], indices[numbers] = found[:, :k], rows
                work += verified
            lists = card.download(distances, indices)
        return SearchResult(lists[0], lists[1], self._work(shape[0], work))

    def within(self, block: Table, radius: float) -> Pairs:
        """Every row within `radius` of each query, in no order."""
        parts = []
        with self._lock, card.selected(self._card):
            for numbers, distances, rows, _ in self._search(block, 1, radius):
                at = ((distances <= radius) & distances.isfinite()).nonzero(as_tuple=True)
                parts.append(Pairs(*map(on_host, (numbers[at[0]], distances[at], rows[at]))))
        return concatenated(parts)

    def _work(self, queries: int, verified: int) -> Array:
        return np.array([queries * len(self._rows), verified], np.int64)
