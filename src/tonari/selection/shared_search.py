"""Each split's neighbors, from one search where that pays.

A row's neighbours among a split's training rows are its neighbours among all rows, with the others
struck out: both are ordered by distance and then by row number. So one search, somewhat deeper than
k, serves every split. Rows whose list runs short are searched again, first deeper, and then in
the split's own index. Splits where most lists would run short use their own index from the start.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from tonari._numba.handover import Handover
from tonari._numba.jit import kernel
from tonari._utils.arrays import Array
from tonari.search.engine import SearchResult
from tonari.search.searcher import Searcher
from tonari.selection.splits import Split
from tonari.voting.neighbors import Neighbors, in_query_order
from tonari.voting.reference_set import ReferenceRows
from tonari.voting.rule import Rule

# Gets a split's number and the neighbors of some of its test rows, on any thread and in any order.
Consumer: TypeAlias = Callable[[int, Neighbors], None]
# By split number, the test rows that still need a list.
Waiting: TypeAlias = dict[int, Array]

SPARE_DEVIATIONS = 2.5  # about 1 list in 100 then runs short, if the split is random
DEEPER = 4
TRIAL_ROWS = 64
MIN_ROWS_TO_TRY = 16 * TRIAL_ROWS
MANY_SHORT = 0.15
# Rough costs, in units of one more neighbour in one list: of a query itself, and of indexing a row.
QUERY_COST, INDEX_COST = 32, 16

_HANDOVER = Handover()


@kernel
def _strike_out(
    distances: Array,
    indices: Array,
    places: Array,
    left_out: Array,
    repeats: Array,
    kept_distances: Array,
    kept_indices: Array,
    is_full: Array,
) -> None:
    """Copy the training rows of the lists at `places`. Only lists that fill up are kept."""
    done, k = 0, kept_indices.shape[1]
    for number in range(places.size):
        query, own = places[number], left_out[number]
        kept = at = 0
        while (kept < k) & (at < indices.shape[1]):
            row = indices[query, at]
            kept_distances[done, kept] = distances[query, at]
            kept_indices[done, kept] = row
            kept += (repeats[row] != 0) & (row != own)
            at += 1
        is_full[number] = kept == k
        done += kept == k


def _struck_out_in_numpy(
    distances: Array, indices: Array, places: Array, left_out: Array, repeats: Array, k: int
) -> tuple[Array, Array, Array]:
    """As `_strike_out`, for small work. Returns the places of the full lists, and those lists."""
    distances, indices = distances[places], indices[places]
    is_kept = (repeats[indices] != 0) & (indices != left_out[:, None])
    ranks = is_kept.cumsum(axis=1)
    is_full = ranks[:, -1] >= k
    is_kept &= (ranks <= k) & is_full[:, None]
    return places[is_full], distances[is_kept].reshape(-1, k), indices[is_kept].reshape(-1, k)


def _depth(split: Split, k: int) -> int:
    """How long a list must be to hold k training rows, nearly always."""
    rows = len(split.repeats)
    share = split.size / rows
    spare = SPARE_DEVIATIONS * math.sqrt(k * (1 - share))
    may_skip_own_row = split.largest_k < rows
    return min(rows, math.ceil((k + spare) / share) + may_skip_own_row)


class _Search:
    def __init__(self, reference: ReferenceRows, splits: Sequence[Split], k: int) -> None:
        self.reference, self.splits, self.k = reference, splits, k
        self.is_precomputed = reference.searcher.metric.is_precomputed

    def run(self, consume: Consumer) -> None:
        waiting = {number: split.test for number, split in enumerate(self.splits)}
        shared = {number: waiting[number] for number in self._worth_sharing()}
        if self._would_run_short(shared):
            shared = {n: test for n, test in shared.items() if self.splits[n].trains_on_all}
        if shared:
            short = self._from_all_rows(shared, self._depth_for(shared), consume)
            if 0 < _total(short) <= MANY_SHORT * _total(shared):
                depth = min(self.reference.size, DEEPER * self._depth_for(shared))
                short |= self._from_all_rows(short, depth, consume)
            waiting |= short
        repeats, searcher = None, self.reference.searcher
        for number, test in waiting.items():
            if len(test):
                split = self.splits[number]
                if split.repeats is not repeats:  # splits in a row may differ in test rows alone
                    repeats, searcher = split.repeats, self._own_index(split)
                self._from_own_index(searcher, number, test, consume)

    def _depth_for(self, waiting: Waiting) -> int:
        return max(_depth(self.splits[number], self.k) for number in waiting)

    def _can_share(self, split: Split) -> bool:
        if split.validation is not None or split.repeats.max() > 1 or not np.diff(split.test).all():
            return False
        # A sparse graph may store too few neighbours for a deeper search.
        return not self.is_precomputed or split.trains_on_all

    def _worth_sharing(self) -> list[int]:
        """The splits with most training rows, as many of them as makes the whole cheapest."""
        splits, rows = self.splits, self.reference.size
        able = [number for number, split in enumerate(splits) if self._can_share(split)]
        able.sort(key=lambda number: -splits[number].size)
        is_tested = np.zeros(rows, bool)
        spared, best_gain, best_count = 0.0, 0.0, 0
        for count, number in enumerate(able, 1):
            split = splits[number]
            is_tested[split.test] = True
            spared += len(split.test) * (self.k + QUERY_COST * split.size / rows)
            spared += INDEX_COST * split.size * (split.size < rows)
            gain = spared - np.count_nonzero(is_tested) * (_depth(split, self.k) + QUERY_COST)
            if gain > best_gain or split.size == rows:
                best_gain, best_count = gain, count
        return able[:best_count]

    def _would_run_short(self, shared: Waiting) -> bool:
        """Try a few rows: near rows may be held out together, as groups in space or time are."""
        partial = {n: test for n, test in shared.items() if not self.splits[n].trains_on_all}
        if _total(partial) < MIN_ROWS_TO_TRY:
            return False
        step = _total(partial) // TRIAL_ROWS
        tried = {number: test[number % step :: step] for number, test in partial.items()}
        if not _total(tried):
            return False
        short = self._from_all_rows(tried, self._depth_for(shared), lambda _split, _found: None)
        return _total(short) > MANY_SHORT * _total(tried)

    def _from_all_rows(self, waiting: Waiting, depth: int, consume: Consumer) -> Waiting:
        """One search for all `waiting` rows. Returns those whose lists ran short."""
        reference, searcher = self.reference, self.reference.searcher
        is_waiting = {number: _mask(reference.size, test) for number, test in waiting.items()}
        asked = np.flatnonzero(_mask(reference.size, np.concatenate(list(waiting.values()))))
        queries = searcher.rows if len(asked) == reference.size else searcher.rows[asked]
        tie_keys = self.reference.tie_keys(queries)

        def share_out(numbers: Array, found: SearchResult) -> None:
            rows = asked[numbers]
            for number, is_wanted in is_waiting.items():
                split, places = self.splits[number], np.flatnonzero(is_wanted[rows])
                places, distances, indices = self._among_training_rows(split, rows, found, places)
                if len(places):
                    is_wanted[rows[places]] = False
                    drawn = None if tie_keys is None else tie_keys[numbers[places]]
                    neighbors = Neighbors(
                        rows[places], distances, indices, split.leaves_one_out, drawn
                    )
                    consume(number, neighbors)

        searcher.each_block(queries, depth, reference.eps, share_out)
        return {number: np.flatnonzero(is_wanted) for number, is_wanted in is_waiting.items()}

    def _among_training_rows(
        self, split: Split, rows: Array, found: SearchResult, places: Array
    ) -> tuple[Array, Array, Array]:
        """Those `places` whose lists hold k training rows, and the lists of these."""
        shape = len(places), self.k
        distances, indices = np.empty(shape), np.empty(shape, np.int64)
        is_full = np.empty(len(places), bool)
        left_out = rows[places] if split.leaves_one_out else np.full(len(places), -1)
        lists, kept = (*found[:2], places, left_out, split.repeats), (distances, indices, is_full)
        if not _HANDOVER.ran(
            lambda: _strike_out(*lists, *kept), lambda: 1e-4 + 5e-8 * indices.size
        ):
            return _struck_out_in_numpy(*lists, self.k)
        places = places[is_full]
        return places, distances[: len(places)], indices[: len(places)]

    def _own_index(self, split: Split) -> Searcher:
        if split.trains_on_all:
            return self.reference.searcher
        train = split.training_rows()
        return self.reference.searcher.over(self.reference.seen_from(train, train))

    def _from_own_index(
        self, searcher: Searcher, number: int, test: Array, consume: Consumer
    ) -> None:
        reference, split = self.reference, self.splits[number]
        train = split.training_rows()
        table = (
            reference.seen_from(test, train) if split.validation is None else split.validation.table
        )
        queries = searcher.checked_queries(table, "X")
        tie_keys = self.reference.tie_keys(queries)

        def renumber(numbers: Array, found: SearchResult) -> None:
            drawn = None if tie_keys is None else tie_keys[numbers]
            neighbors = Neighbors(
                test[numbers], found.distances, train[found.indices], False, drawn
            )
            consume(number, neighbors)

        searcher.each_block(queries, self.k, reference.eps, renumber)


def _total(waiting: Waiting) -> int:
    return sum(map(len, waiting.values()))


def _mask(rows: int, chosen: Array) -> Array:
    mask = np.zeros(rows, bool)
    mask[chosen] = True
    return mask


def each_block(
    reference: ReferenceRows, splits: Sequence[Split], k: int, consume: Consumer, *rules: Rule
) -> None:
    """Hand `consume` the k nearest training rows of every test row, to vote on by `rules`."""
    if reference.can_stream(*rules):
        _Search(reference, splits, k).run(consume)
    else:
        for number, neighbors in enumerate(by_split(reference, splits, k)):
            consume(number, neighbors)


def by_split(reference: ReferenceRows, splits: Sequence[Split], k: int) -> Iterator[Neighbors]:
    """Yield, for each split in turn, the k nearest training rows of all its test rows in order."""
    tied_rows = reference.tied_rows
    looks_further = tied_rows is not None and all(k < split.largest_k for split in splits)
    blocks: list[list[Neighbors]] = [[] for _ in splits]
    search = _Search(reference, splits, k + looks_further)
    search.run(lambda number, neighbors: blocks[number].append(neighbors))
    for split, parts in zip(splits, blocks, strict=True):
        neighbors, searcher = in_query_order(parts), reference.searcher
        parts.clear()
        if tied_rows is not None:
            queries = split.validation and searcher.checked_queries(split.validation.table)
            queries = searcher.rows if queries is None else queries
            neighbors = tied_rows.add_to(neighbors, k, queries, split.repeats)
        yield neighbors
