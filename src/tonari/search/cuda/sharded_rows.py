"""Searches rows that need not all fit on the device, one shard after another."""

import threading
from collections.abc import Iterator

import numpy as np
import torch

from tonari._utils.arrays import Array, Table, sample_of
from tonari._utils.torch_input import Tensor, is_tensor, on_host
from tonari._utils.workers import spans
from tonari.search.cuda import budget, device
from tonari.search.cuda.quantizer import Quantizer
from tonari.search.cuda.shard import Queries, Shard
from tonari.search.engine import Ranges, SearchResult
from tonari.search.metrics.metric import Metric

SAMPLE_ROWS = 256


def owned_copy(rows: Tensor) -> Table:
    """Copy rows on their own device if there is room to search them there, or else to the host."""
    dtype = device.stored_type(rows)
    room = budget.plan(len(rows), rows.shape[1], dtype.itemsize, device.free_bytes(rows.device))
    is_kept = room.resident_rows == len(rows)
    place = rows.device if is_kept else "cpu"
    copy = rows.to(place, dtype, copy=True, memory_format=torch.contiguous_format)
    device.wait_for(rows.device)
    return copy if is_kept else on_host(copy)


class ShardedRows:
    """The training rows in shards. Those that do not fit are sent again for each block."""

    def __init__(self, rows: Table, metric: Metric) -> None:
        self._rows, self._metric, self._device = rows, metric, device.device_for(rows)
        count, columns = rows.shape
        value_bytes = 0 if is_tensor(rows) else device.stored_type(rows).itemsize
        self._budget = budget.plan(count, columns, value_bytes, device.free_bytes(self._device))
        self.block_queries = self._budget.block_queries
        self._lock = threading.Lock()  # the budget is for one search at a time
        self._spans = spans(count, self._budget.shard_rows)
        with device.selected(self._device):
            picks = sample_of(count, min(SAMPLE_ROWS, self.block_queries(1)))
            sample = device.upload(rows[picks], self._device)
            self._quantizer = Quantizer(sample, is_cosine=metric.name == "cosine")
            self._query_quantizer = self._quantizer
            if metric.is_inner_product:  # only a query's direction matters
                axis = torch.ones_like(sample[:1])
                self._query_quantizer = Quantizer(axis, is_cosine=True, is_centred=False)
            self._resident = [
                self._load(span) for span in self._spans if span.stop <= self._budget.resident_rows
            ]
        device.wait_for(self._device)

    def _load(self, span: slice) -> Shard:
        values = device.upload(self._rows[span], self._device)
        return Shard(values, self._quantizer, self._metric, self._budget)

    def _search(
        self, block: Table, k: int, radius: float | None = None
    ) -> Iterator[tuple[Tensor, Tensor, Tensor, int]]:
        """Yield query positions, distances, rows and the number verified, shard after shard."""
        values = device.upload(block, self._device)
        picks = torch.arange(len(values), device=self._device, dtype=torch.int32)
        queries = Queries(values, self._query_quantizer.quantize(values, picks))
        for at, span in enumerate(self._spans):
            shard = self._resident[at] if at < len(self._resident) else self._load(span)
            for found in shard.candidates(queries, k, radius):
                kept = slice(k if radius is None else None)
                rows = found.rows[:, kept].long() + span.start
                yield found.queries, found.distances[:, kept], rows, found.verified
            del shard  # before the next one is loaded

    def nearest(self, block: Table, k: int) -> SearchResult:
        """Find each query's k nearest rows, by merging those of every shard."""
        shape, work = (block.shape[0], k), 0
        with self._lock, device.selected(self._device):
            distances = torch.full(shape, torch.inf, dtype=torch.float64, device=self._device)
            indices = torch.empty(shape, dtype=torch.int64, device=self._device)
            for positions, found, rows, verified in self._search(block, k):
                if len(self._spans) > 1:
                    # Earlier shards hold lower row numbers, so a stable sort keeps ties in order.
                    found, order = torch.cat([distances[positions], found], 1).sort(stable=True)
                    rows = torch.cat([indices[positions], rows], 1).gather(1, order[:, :k])
                distances[positions], indices[positions] = found[:, :k], rows
                work += verified
            distances, indices = device.download(distances, indices)
        return SearchResult(distances, indices, self._work(shape[0], work))

    def within(self, block: Table, radius: float) -> Ranges:
        """Every row within `radius` of each query, in no order."""
        parts = [(np.empty(0, np.int64), np.empty(0), np.empty(0, np.int64))]
        with self._lock, device.selected(self._device):
            for positions, distances, rows, _ in self._search(block, 1, radius):
                at = ((distances <= radius) & distances.isfinite()).nonzero(as_tuple=True)
                parts.append((on_host(positions[at[0]]), on_host(distances[at]), on_host(rows[at])))
        owners, all_distances, indices = map(np.concatenate, zip(*parts, strict=True))
        order, sizes = owners.argsort(), np.bincount(owners, minlength=block.shape[0])
        return Ranges(sizes.cumsum() - sizes, sizes.cumsum(), all_distances[order], indices[order])

    def _work(self, queries: int, verified: int) -> Array:
        return np.array([queries * len(self._rows), verified], np.int64)
