"""Which rows are totals or subtotals, judged by their arithmetic and never by their name.

A row may be a sum by chance, so sums count only together: as a chain that divides a table into
groups, or as one total of most of it. A total also lacks the categories of ordinary rows.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array
from tonari.data.inference.sums import MAX_GAP, MIN_BITS, SURE_BITS, Sum, Sums, steps_of

MAX_COLUMNS = 12  # of numbers, and of others, that are looked at
MAX_LEVELS = 4
MAX_DEAD_ENDS = 10
MAX_SKIPPED_ROWS = 100
MAX_ROWS_BELOW = 2000  # of a table in which totals are also sought above their rows
ODD_BITS, ORDINARY_BITS = 5, -5
MAX_DOUBT_BITS = 2  # by which one sum may fall short of what chance gives
RARE_SHARE = 0.2


class _Chain(NamedTuple):
    """Sums of consecutive groups, as a linked list from the last."""

    last: Sum | None = None
    earlier: "_Chain | None" = None
    bits: float = 0

    def sums(self) -> list[Sum]:
        found, chain = [], self
        while chain.last and chain.earlier:
            found.append(chain.last)
            chain = chain.earlier
        return found[::-1]


def _best_chain(sums: Sums, count: int, first_starts: int) -> _Chain:
    """Follow sums from the top, and turn back from any that leads nowhere and may be chance."""

    def following(chain: _Chain) -> Iterator[Sum]:
        starts = range(chain.last.row + 1, chain.last.row + 2 + MAX_GAP) if chain.last else None
        doubtful = []  # tried last, since a row within a group may be a sum by chance
        for start in starts or range(first_starts):
            for each in sums.starting_at(start):
                if each.bits >= SURE_BITS or (starts and not each.bits):
                    yield each
                else:
                    doubtful.append(each)
        yield from doubtful
        if starts and chain is best and chain.bits >= SURE_BITS:  # a subtotal may be out of date
            for start in range(starts.stop, min(starts.stop + MAX_SKIPPED_ROWS, count)):
                yield from (each for each in sums.starting_at(start) if each.bits >= SURE_BITS)

    best, dead_ends = _Chain(), 0
    stack = [(best, following(best))]
    while stack and dead_ends <= MAX_DEAD_ENDS:
        chain, options = stack[-1]
        if found := next(options, None):
            # Every row of the group had its chance to be a sum, but only one row is the last.
            chances = 1 if found.row == count - 1 else 2 + found.row - found.start
            bits = found.bits - math.log2(chances) + (found.row == count - 1)
            if not found.bits and chain.bits >= SURE_BITS:
                bits = MIN_BITS  # where groups have totals, so has a group of one row
            longer = _Chain(found, chain, chain.bits + bits)
            if bits > -MAX_DOUBT_BITS and longer.bits > -SURE_BITS:
                if longer.bits > best.bits:
                    best, dead_ends = longer, 0 if longer.bits >= SURE_BITS else dead_ends
                stack.append((longer, following(longer)))
                continue
        elif chain.last and chain.last.row == count - 1 and best is chain:
            break
        else:
            stack.pop()
        dead_ends += 1
    return best


def _oddness(columns: Sequence[Array], rows: Array) -> Array:
    """Bits for each of these rows: gained by a blank or a word that others lack, or else lost."""
    is_odd, has_categories = np.zeros(len(rows), bool), False
    for cells in (cells for cells in columns if len(cells) > len(rows)):
        is_missing = pd.isna(cells)
        if np.delete(is_missing, rows).mean() < RARE_SHARE:
            is_odd |= is_missing[rows]
        if cells.dtype == object:
            indices, values = pd.factorize(cells, use_na_sentinel=False)
            counts = np.bincount(np.delete(indices, rows), minlength=len(values))
            if np.count_nonzero(counts == 1) < RARE_SHARE * counts.sum():
                is_odd, has_categories = is_odd | (counts[indices[rows]] == 0), True
    return np.where(is_odd, ODD_BITS, ORDINARY_BITS * has_categories)


def _size_bits(values: Sequence[Array], row: int, grouped: int) -> float:
    """Bits for a row that is the largest in most columns, and more the further it stands out."""
    sizes = (np.abs(np.nan_to_num(column)) for column in values)
    ratios = np.sort(np.nan_to_num([each[row] / np.delete(each, row).max() for each in sizes]))
    ratio = min(ratios[len(ratios) // 2], grouped)
    return math.log2(grouped * ratio) if ratio > 1 else 0


def _one_level(
    values: Sequence[Array], sizes: Array, steps: tuple[Array, Array], columns: Sequence[Array]
) -> Array:
    """The totals of the smallest groups. Rows that were carried over are not in `columns`."""
    count = len(values[0])
    carried = count - len(columns[0])
    chain = _best_chain(Sums(values, sizes, steps), count, max(1, carried))
    found = [each for each in chain.sums() if each.row >= carried]
    rows = np.array([each.row for each in found], np.intp)
    if not found:
        return rows
    oddness, grouped = _oddness(columns, rows - carried), sizes[found[0].start : rows[-1]].sum()
    is_odd, is_most = (oddness > 0).all(), 2 * grouped >= sizes.sum()
    is_chain = carried > 1 or sum(each.bits > 0 for each in found) > 2
    is_structure = is_odd or is_chain or (is_most and grouped > 2)
    bits = chain.bits + oddness.sum() + _size_bits(values, rows[-1], grouped)
    if not is_structure or bits < SURE_BITS:
        return rows[:0]
    # Where totals look unlike other rows, one that does not must be beyond doubt by itself.
    is_sure = np.array([each.bits >= SURE_BITS for each in found])
    return rows[(oddness > 0) | is_sure] if np.median(oddness) > 0 else rows


def _some(keys: list[int]) -> list[int]:
    """At most MAX_COLUMNS, spread evenly, and with the last."""
    places = np.linspace(len(keys) - 1, 0, min(len(keys), MAX_COLUMNS)).round()
    return [keys[at] for at in places.astype(int)]


class Totals:
    """Finds the totals in a table's batches, which must come in order."""

    def __init__(self) -> None:
        self._summed: list[int] = []  # the indices of the columns
        self._steps: tuple[Array, Array]  # as the first batch shows them
        # Earlier batches, as two rows: the sums of their closed groups, and of the open one.
        self._sums: Array | None = None
        self._sizes = np.zeros(2, np.int64)

    def _levels(self, values: Sequence[Array], columns: Sequence[Array]) -> Array:
        """Find subtotals, and then the totals of what is left, and so on."""
        count = len(values[0])
        rows, sizes = np.arange(count), np.ones(count, np.int64)
        is_total, carried = np.zeros(count, bool), np.flatnonzero(self._sizes)
        if self._sums is not None:
            values = list(map(np.append, self._sums[:, carried], values))
            sizes = np.append(self._sizes[carried], sizes)
        for _ in range(MAX_LEVELS):
            found = _one_level(values, sizes, self._steps, columns)
            if not len(found):
                break
            own = found - len(carried)
            is_total[rows[own]] = True
            values, sizes = [np.delete(each, found) for each in values], np.delete(sizes, found)
            rows, columns = np.delete(rows, own), [np.delete(cells, own) for cells in columns]
        return is_total

    def _carry(self, values: Array, is_total: Array) -> None:
        if self._sums is None:
            self._sums = np.zeros((len(values), 2))
        end = int(np.flatnonzero(is_total).max(initial=-1)) + 1
        if end:
            closed = values[:, :end][:, ~is_total[:end]]
            self._sums[:, 0] += self._sums[:, 1] + np.nansum(closed, axis=1)
            self._sums[:, 1], self._sizes[:] = 0, (self._sizes.sum() + closed.shape[1], 0)
        self._sums[:, 1] += np.nansum(values[:, end:], axis=1)
        self._sizes[1] += values.shape[1] - end

    def among(self, columns: Mapping[int, Array], *, is_last: bool) -> Array:
        """Whether each row of a batch is a total, given all its columns by their indices."""
        numeric = {at: cells for at, cells in columns.items() if cells.dtype == np.float64}
        count = len(next(iter(columns.values())))
        self._summed = self._summed or _some(list(numeric))
        if not self._summed:
            return np.zeros(count, bool)
        values = [numeric[at] if at in numeric else np.full(count, np.nan) for at in self._summed]
        others = _some([at for at in columns if at not in numeric])
        shown = [*values, *(columns[at] for at in others)]
        with np.errstate(all="ignore"):  # sums of huge numbers overflow, and then match nothing
            if self._sums is None:
                self._steps = steps_of(values)
            is_total = self._levels(values, shown)
            is_whole = is_last and self._sums is None
            if is_whole and not is_total.any() and len(is_total) <= MAX_ROWS_BELOW:
                upturned = [cells[::-1] for cells in shown]
                return self._levels(upturned[: len(values)], upturned)[::-1]
            if not is_last:
                self._carry(np.array(values), is_total)
        return is_total
