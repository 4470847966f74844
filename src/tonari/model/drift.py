"""Says when a batch of rows is unlike those that a model was trained on, and in which columns.

There are two signs. Many rows lie farther from their neighbors than held-out rows did. Or many of a
column's values lie outside the training range, which a learned distance would hide, since it takes
them as the nearest end. A batch from one corner of the training rows shows neither.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array, sample_of
from tonari._utils.notices import Notice, joined, quoted
from tonari._utils.number_text import amount, percent
from tonari.encoding.schema import DATE, Values
from tonari.model.contents import Contents

FAR_SHARE = 0.05  # of held-out rows lay beyond the distance that the model keeps
TAIL = 0.005  # of a column's training values count as outside, at each end
MIN_ROWS, MAX_ROWS, MAX_TRAINING_ROWS = 20, 2000, 5000
MAX_COLUMNS = 1000
EXCESS, ERRORS = 0.2, 4  # a share is too high by this much, and by this many standard errors
MIN_SHIFT, MAX_NAMED = 0.35, 8
MIN_IMPORTANCE = 0.005  # a column with less of a learned distance cannot spoil an answer


class Drift(NamedTuple):
    """The fields are the keys of `drift` in `--json`."""

    rows: int
    far: float | None  # the share of them that lie beyond the held-out distance
    columns: list[str]
    evidence: list[str]  # for each column

    def notice(self) -> Notice:
        text = "Drift: these rows are unlike the training rows, so the held-out score may not hold."
        if self.far is not None and self.far > FAR_SHARE + EXCESS:
            text += f" {percent(self.far, 0)} lie farther from their neighbours than"
            text += f" {percent(1 - FAR_SHARE, 0)} of held-out rows did."
        if self.columns:
            shown = (f"{quoted(c)} ({e})" for c, e in zip(self.columns, self.evidence, strict=True))
            text += f" Check the units and the meaning of {joined(shown, MAX_NAMED)}."
        return Notice("drift", text)


def _is_excess(found: Any, usual: Any, rows: Any, usual_rows: int) -> Any:
    usual = np.maximum(usual, 1 / usual_rows)
    errors = np.sqrt(usual * (1 - usual) * (1 / np.maximum(rows, 1) + 1 / usual_rows))
    return (found > usual + np.maximum(EXCESS, ERRORS * errors)) & (rows >= MIN_ROWS)


def _largest_gap(one: Array, other: Array) -> float:
    """Kolmogorov and Smirnov's statistic, of two rising arrays."""
    both = np.append(one, other)
    first, second = (each.searchsorted(both, "right") / len(each) for each in (one, other))
    return float(np.abs(first - second).max())


class UsualRows:
    """What a model's training rows are like. It takes a sample of them when it is first asked."""

    def __init__(self, contents: Contents) -> None:
        self._contents, self._schema = contents, (schema := contents.encoder.schema)
        self.has_columns = schema.has_readable_columns and schema.number_count <= MAX_COLUMNS

    @functools.cached_property
    def _sample(self) -> Values:
        rows = self._contents.rows
        return rows.take(np.arange(len(rows))[sample_of(len(rows), MAX_TRAINING_ROWS)]).values

    @functools.cached_property
    def _numbers(self) -> list[Array]:
        """Each column's values, rising."""
        return [np.sort(column[~np.isnan(column)]) for column in self._sample.numbers.T]

    @functools.cached_property
    def _ends(self) -> Array:
        tails = TAIL, 1 - TAIL
        ends = (np.quantile(each, tails) if len(each) else [np.nan] * 2 for each in self._numbers)
        return np.reshape(list(ends), (-1, 2)).T

    @functools.cached_property
    def _levels(self) -> list[Any]:
        return [pd.Series(column).value_counts() for column in self._sample.categories.T]

    @functools.cached_property
    def _matters(self) -> Array:
        """For each column. New rows are bound to have new dates, so those are no sign."""
        schema, parts = self._schema, self._contents.encoder.importance
        matters = np.ones(schema.documents_start, bool)
        for at, column in enumerate(schema.numeric):
            matters[at] = column.kind != DATE and column.name != self._contents.options.time
        return matters if parts is None else matters & (parts[: len(matters)] >= MIN_IMPORTANCE)

    def _outside(self, values: Values) -> Array:
        """For each column, the share of cells outside the training values, or 0 if it is usual."""
        (low, high), count = self._ends, self._sample.size
        rows = (~np.isnan(values.numbers)).sum(axis=0)
        shares = ((values.numbers < low) | (values.numbers > high)).sum(axis=0) / rows.clip(min=1)
        found = list(shares * _is_excess(shares, 2 * TAIL, rows, count))
        for cells, levels in zip(values.categories.T, self._levels, strict=True):
            cells = cells[~pd.isna(cells)]
            share = np.mean(levels.index.get_indexer(cells) < 0) if len(cells) else 0.0
            usual = (levels == 1).sum() / max(1, levels.sum())  # Good and Turing's estimate
            found.append(share * _is_excess(share, usual, len(cells), count))
        return np.asarray(found * self._matters)

    def _shifts(self, values: Values) -> Array:
        """For each column, the share of cells that would have to change to match training."""
        gaps, usual = (
            each.are_missing()[:, : len(self._matters)].mean(axis=0)
            for each in (values, self._sample)
        )
        found = np.abs(gaps - usual)
        for at, (cells, own) in enumerate(zip(values.numbers.T, self._numbers, strict=True)):
            if len(own) and len(cells := np.sort(cells[~np.isnan(cells)])) >= MIN_ROWS:
                found[at] = max(found[at], _largest_gap(cells, own))
        pairs = zip(values.categories.T, self._levels, strict=True)
        for at, (cells, own) in enumerate(pairs, len(self._numbers)):
            shares = pd.Series(cells).value_counts(normalize=True)
            gaps = shares.sub(own / own.sum(), fill_value=0).abs()
            found[at] = np.max([found[at], *gaps])
        return np.asarray(found * self._matters)

    def _in_words(self, values: Values, at: int, outside: float) -> str:
        if at >= len(self._numbers):
            return f"{percent(outside, 0)} are new values" if outside else "another mix of values"
        cells, own = values.numbers[:, at], self._numbers[at]
        if (is_missing := np.isnan(cells)).mean() > 0.5 or not len(own):
            return f"{percent(is_missing.mean(), 0)} are missing"
        return (
            f"its median is {amount(np.median(cells[~is_missing]))}, not {amount(np.median(own))}"
        )

    def drift(self, values: Values, nearest: Array | None) -> Drift | None:
        """Judge a batch by a sample of its `values`, and by its distances to the nearest row."""
        history, far, is_far = self._contents.history, None, False
        if nearest is not None and history.held_out_distance is not None:
            nearest = nearest[~np.isnan(nearest)]
            far = float(np.mean(nearest > history.held_out_distance)) if len(nearest) else 0.0
            is_far = _is_excess(far, FAR_SHARE, len(nearest), len(self._contents.rows))
        if not self.has_columns or values.size < MIN_ROWS:
            return Drift(values.size, far, [], []) if is_far else None
        size, values = values.size, values.take(sample_of(values.size, MAX_ROWS))
        if not ((outside := self._outside(values)).any() or is_far):
            return None
        shifts = self._shifts(values)
        signs = np.maximum(outside, shifts * (shifts > MIN_SHIFT))
        named = np.argsort(-signs, kind="stable")[: np.count_nonzero(signs)].tolist()
        evidence = [self._in_words(values, at, outside[at]) for at in named]
        return Drift(size, far, list(map(self._schema.name_of, named)), evidence)


class DriftWatch:
    """Follows the batches of one table, and keeps an even sample of bounded size."""

    def __init__(self, usual: UsualRows) -> None:
        self._usual, self._step, self._seen = usual, 1, 0
        self._values: Values | None = None
        self._nearest = np.empty(0)

    def add(self, values: Values, nearest: Array) -> None:
        taken = np.arange(-self._seen % self._step, values.size, self._step)
        self._seen += values.size
        cells = Values(values.numbers, values.categories)
        cells = (cells if self._usual.has_columns else _without_cells(values)).take(taken)
        self._values = self._values.followed_by(cells) if self._values else cells
        self._nearest = np.append(self._nearest, nearest[taken])
        while len(self._nearest) > 2 * MAX_ROWS:
            self._values, self._nearest = self._values.take(np.s_[::2]), self._nearest[::2]
            self._step *= 2

    def notices(self) -> list[Notice]:
        found = self._values and self._usual.drift(self._values, self._nearest)
        return [found.notice()] if found else []


def _without_cells(values: Values) -> Values:
    return Values.of_numbers(np.empty((values.size, 0)))
