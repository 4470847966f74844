"""Rows whose numbers are the sums of a run of rows above them, and how unlikely that is by chance.

Evidence is in bits: a match that an ordinary cell would give once in 2^b times is worth b.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tonari._utils.arrays import Array

MAX_DECIMALS = 6
MAX_GAP = 2  # rows between a subtotal and the next group, such as a higher total
MIN_BITS, MAX_BITS = 1, 15  # of a row; of one column, since real numbers are less even than chance
SURE_BITS = 14  # chance gives so much in one table of 16,000
MAX_CANDIDATES = 10
MISMATCH_BITS = 3  # lost for each number that is neither the sum nor the mean of those above it
_SAMPLE_ROWS, _FIRST_WINDOW, _MAX_WINDOW = 200, 256, 1 << 12


class Sum(NamedTuple):
    """The row at `row` holds the sums of those from `start` on."""

    start: int
    row: int
    bits: float


def _window(values: Sequence[Array], span: slice) -> Array:
    return np.array([column[span] for column in values])


def _extremes(column: Array) -> tuple[float, float]:
    low, high = column.min(initial=0), column.max(initial=0)  # far quicker, where none is missing
    if np.isnan(low):
        return np.fmin.reduce(column, initial=0), np.fmax.reduce(column, initial=0)
    return low, high


def steps_of(values: Sequence[Array]) -> tuple[Array, Array]:
    """For each column: its last decimal place, and the step between its values, as 50 may be."""
    sample = np.nan_to_num(_window(values, slice(None, None, 1 + len(values[0]) // _SAMPLE_ROWS)))
    largest = np.abs(sample).max(axis=1)
    places = np.maximum(largest * 1e-7, 1e-300)  # a float32 holds no more
    steps, is_open = places.copy(), largest < 1e12
    for decimals in range(MAX_DECIMALS + 1):
        scaled = np.where(is_open[:, None], sample, 0) * 10.0**decimals
        whole = np.rint(scaled)
        fits = is_open & (np.abs(scaled - whole) < 1e-4).all(axis=1)
        places[fits] = 10.0**-decimals
        steps[fits] = np.gcd.reduce(whole[fits].astype(np.int64), axis=1).clip(1) * places[fits]
        if not (is_open := is_open & ~fits).any():
            break
    return places, steps


class Sums:
    """Searches some columns. A row may stand for several, as `sizes` counts."""

    def __init__(self, values: Sequence[Array], sizes: Array, steps: tuple[Array, Array]) -> None:
        self._values, self._above = values, np.append(0, sizes.cumsum())
        self._places, self._steps = steps
        self._lowest, self._highest = np.array(list(map(_extremes, values))).T
        self._typical = np.abs(np.nan_to_num(_window(values, slice(_SAMPLE_ROWS)))).mean(axis=1)

    def _slack(self, count: Array | int) -> Array:
        """How far the sum of so many rounded numbers can stray from their rounded sum."""
        return np.asarray(self._places[:, None] * np.minimum(np.sqrt(count + 1), (count + 1) / 2))

    def _judged(self, start: int, row: int) -> Sum | None:
        rows = _window(self._values, slice(max(start - 1, 0), row + 1))
        group, own = np.nan_to_num(rows[:, bool(start) : -1]), rows[:, -1]
        count, sums = int(self._above[row] - self._above[start]), group.sum(axis=1)
        slack, errors = self._slack(count)[:, 0], np.abs(own - sums)
        is_exact = errors <= self._places / 100 + 1e-12 * np.abs(sums)
        if count == 1:  # as likely a duplicate, so only the totals around it can speak for it
            return Sum(start, row, 0) if (is_exact | np.isnan(own)).all() else None
        is_sum, is_mean = errors <= slack, np.abs(own - sums / count) <= self._places
        is_other = ~(is_sum | is_mean | np.isnan(own))
        if count == row - start:
            # A lone number among zeros sums to itself, and so its duplicate proves nothing.
            is_sum &= (np.abs(group - sums[:, None]) > self._places[:, None]).all(axis=1)
            # In a series such as Fibonacci's, the row above is a sum too.
            above, rest = group[:, -1], sums - group[:, -1]
            if start:
                is_sum &= above != rest + rows[:, 0]
            if count > 3:
                is_sum &= np.abs(above - rest) > slack
        spans = np.maximum(np.abs(sums), self._typical)[is_sum]
        bits = np.log2(spans / np.where(is_exact, self._steps, 2 * slack + self._steps)[is_sum])
        found = float(bits.clip(0, MAX_BITS).sum()) - MISMATCH_BITS * int(is_other.sum())
        is_likely = found >= MIN_BITS and 3 * is_sum.sum() >= is_other.sum()
        return Sum(start, row, found) if is_likely else None

    def _hopeful(self, start: int, first: int, own: Array, sums: Array, columns: Array) -> Array:
        """Of the rows from `first` on, those in which enough columns come near their sums."""
        errors = np.abs(own - sums)
        counts = self._above[first : first + own.shape[1]] - self._above[start]
        rows = np.flatnonzero((errors <= self._slack(counts[-1:])[columns]).any(axis=0))
        if not len(rows):
            return rows
        own, errors, slacks = own[:, rows], errors[:, rows], self._slack(counts[rows])[columns]
        widths = np.where(errors < slacks / 1000, self._steps[columns, None], 2 * slacks)
        telling = ((errors <= slacks) & (np.abs(own) >= 2 * widths)).sum(axis=0)
        return np.asarray(first + rows[3 * telling >= np.maximum((errors > slacks).sum(axis=0), 1)])

    def _candidates(self, start: int) -> Iterator[Array]:
        """The rows that may be the sum of those from `start` on, sought in growing windows."""
        values, done, size = self._values, start, _FIRST_WINDOW
        last, running = len(values[0]) - 1, np.zeros(len(values))
        margins = self._highest + self._slack(int(self._above[-1]))[:, 0]
        while done < last:
            stop = min(done + size, last)
            # Most sums soon leave their column's range, and cannot fall back into it.
            if (running + (last - done) * self._lowest > margins).all():
                return
            columns = np.flatnonzero(running + (stop - done) * self._lowest <= margins)
            rows = _window(values, slice(done, stop + 1))
            window = rows[:, :-1]
            if np.isnan(total := window.sum(axis=1)).any():
                window = np.where(np.isnan(window), 0, window)
                total = window.sum(axis=1)
            if len(columns):
                sums = window[columns].cumsum(axis=1) + running[columns, None]
                own = rows[columns, 1:]
                yield self._hopeful(start, done + 1, own, sums, columns)
            running, done, size = running + total, stop, min(4 * size, _MAX_WINDOW)

    def starting_at(self, start: int) -> list[Sum]:
        """The first rows that could be the total of those from `start` on, the likeliest first."""
        found: list[Sum] = []
        for rows in self._candidates(start):
            found += filter(None, (self._judged(start, row) for row in rows.tolist()))
            if any(each.bits >= SURE_BITS for each in found):
                break
        return sorted(found, key=lambda each: -each.bits)[:MAX_CANDIDATES]
