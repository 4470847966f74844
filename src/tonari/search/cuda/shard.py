"""Searches one shard: the training rows that are on the device together."""

from collections.abc import Iterator
from typing import NamedTuple

import torch

from tonari._utils.torch_input import Tensor
from tonari._utils.workers import spans
from tonari.search.cuda import revisit, screen, verify
from tonari.search.cuda.budget import Budget
from tonari.search.cuda.margin import Margin, ProductMargin
from tonari.search.cuda.quantizer import Quantized, Quantizer
from tonari.search.cuda.revisit import PANEL_ROWS, Survivors
from tonari.search.metrics.metric import Metric

SPARE_ROOM = 1024


class Queries(NamedTuple):
    """A block of queries on the device, as given and quantized."""

    values: Tensor
    quantized: Quantized

    def part(self, which: slice | Tensor) -> "Queries":
        return Queries(self.values[which], Quantized(*(field[which] for field in self.quantized)))


class Found(NamedTuple):
    """Some queries' survivors, by distance and then by row, padded with infinite distances."""

    queries: Tensor  # their positions in the block
    distances: Tensor
    rows: Tensor  # int32, counted from the shard's first
    verified: int


class Shard:
    """Some training rows on the device, as given and quantized."""

    def __init__(
        self, values: Tensor, quantizer: Quantizer, metric: Metric, budget: Budget
    ) -> None:
        self._values, self._metric, self._budget = values, metric, budget
        self.count = len(values)
        # Shuffled, since neighbors that share a group count as one towards the k-th score.
        generator = torch.Generator(values.device).manual_seed(0)
        self._row_at = torch.randperm(
            self.count, generator=generator, device=values.device, dtype=torch.int32
        )
        quantized = quantizer.quantize(values, self._row_at, screen.ROW_MULTIPLE)
        self._quantized = quantized.values
        self._biases = values.new_full((len(self._quantized),), -torch.inf, dtype=torch.float32)
        self._margin: Margin | ProductMargin
        if metric.is_inner_product:
            self._biases[: self.count], self._margin = 0, ProductMargin(quantizer, quantized)
        else:
            self._biases[: self.count] = quantized.squares / -2
            self._margin = Margin(quantizer, metric, quantized)

    def candidates(self, queries: Queries, k: int, radius: float | None) -> Iterator[Found]:
        """Yield rows that include each query's k nearest or, given a radius, all within it."""
        group, room = screen.group_size(self.count, k), min(2 * k + SPARE_ROOM, self.count)
        count = len(queries.values)
        passes = -(-count // self._budget.pass_queries(len(self._quantized) // group, room))
        for span in spans(count, -(-count // passes)):
            some = queries.part(span)
            thresholds, wanted = self._screen(some.quantized, group, k, radius)
            positions = torch.arange(span.start, span.stop, device=thresholds.device)
            yield from self._sift(some, positions, thresholds, wanted, room)

    def _screen(
        self, queries: Quantized, group: int, k: int, radius: float | None
    ) -> tuple[Tensor, Tensor]:
        """The score that a row needs for each query, and which panels have one that reaches it."""
        best = screen.best_scores(queries.values, self._quantized, self._biases, group)
        if radius is None:
            scores = screen.kth_score(best[: -(-self.count // group)], k)
            thresholds = self._margin.threshold(queries, scores)
        else:
            assert isinstance(self._margin, Margin)
            thresholds = self._margin.lowest_score(queries, self._margin.length_of(radius))
        if group < PANEL_ROWS:
            best = best.view(-1, PANEL_ROWS // group, len(thresholds)).amax(dim=1)
        return thresholds, best >= thresholds

    def _sift(
        self, queries: Queries, positions: Tensor, thresholds: Tensor, wanted: Tensor, room: int
    ) -> Iterator[Found]:
        """Rank the survivors. Queries that overflow the room go round again, with more."""
        survivors = revisit.survivors(
            queries.quantized.values, self._quantized, self._biases, thresholds, wanted, room
        )
        counts = survivors.counts.cpu().numpy()
        fits = counts <= room
        if fits.all():
            yield self._ranked(queries.values, positions, survivors, counts.max(), counts.sum())
            return
        by_need = counts.argsort()
        order, needs = torch.from_numpy(by_need).to(positions.device), counts[by_need]
        stop, fitting = len(needs), int(fits.sum())
        if fitting:
            some, sizes = order[:fitting], needs[:fitting]
            kept = Survivors(survivors.slots[some], survivors.counts[some])
            yield self._ranked(queries.values[some], positions[some], kept, sizes[-1], sizes.sum())
        del survivors
        while stop > fitting:
            room = int(needs[stop - 1])
            alike = int(needs.searchsorted(room // 2))  # so that at most half the room is wasted
            start = max(fitting, alike, stop - self._budget.verified_queries(room))
            some, stop = order[start:stop], start
            yield from self._sift(
                queries.part(some), positions[some], thresholds[some], wanted[:, some], room
            )

    def _ranked(
        self, queries: Tensor, positions: Tensor, survivors: Survivors, longest: int, total: int
    ) -> Found:
        ranks = torch.arange(max(1, int(longest)), device=positions.device)
        is_filled = ranks < survivors.counts[:, None]
        slots = survivors.slots[:, : len(ranks)].where(is_filled, 0)
        # Rows in order first, so that the stable sort by distance breaks ties by row.
        rows = self._row_at[slots].where(is_filled, self.count).sort(dim=1).values
        distances, order = verify.distances_to(
            queries, self._values, rows, survivors.counts, self._metric.name
        ).sort(dim=1, stable=True)
        return Found(positions, distances, rows.gather(1, order), int(total))
