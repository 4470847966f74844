"""Searches only the rows that a mask allows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tonari._utils import checks
from tonari._utils.arrays import Array, Table
from tonari._utils.recent import Recent, Value
from tonari._utils.torch_input import on_host
from tonari.search import spliced
from tonari.search.engine import SearchResult
from tonari.search.searcher import Searcher, without_own_row

KEPT_COPIES = 2  # of the rows, in all the filters that are kept
MAX_KEPT_FILTERS = 128  # for each such copy


def checked_mask(where: Any, rows: int) -> Array:
    """Refuse anything but a truth value for each row. Row numbers would be misread as such."""
    mask = np.asarray(on_host(where))
    if mask.dtype != bool or mask.shape != (rows,):
        raise ValueError(
            f"where holds {mask.dtype} in shape {mask.shape}; give True or False for each of the "
            f"{rows:,} rows."
        )
    return mask


class Filter:
    """Some of a searcher's rows, which keep their numbers. It takes a mask that allows any."""

    def __init__(self, searcher: Searcher, mask: Array) -> None:
        self.allowed, self._whole = np.flatnonzero(mask), searcher
        if searcher.metric.is_precomputed:
            self.searcher = searcher.over(searcher.rows[self.allowed][:, self.allowed])
        else:
            self.searcher = spliced.without_rows(searcher, np.flatnonzero(~mask))

    def nearest(self, queries: Table | None, k: int, eps: float) -> SearchResult:
        """As `Searcher.nearest`. None asks for every row, allowed or not."""
        table = self._whole.stored if queries is None else queries
        if self._whole.metric.is_precomputed:
            table = table[:, self.allowed]
        found = self.searcher.nearest(table, k + (queries is None), eps)
        found = found._replace(indices=self.allowed[found.indices])
        return without_own_row(found, np.arange(table.shape[0])) if queries is None else found


def recent_filters(rows: int, allowed_by: Callable[[Value], int]) -> Recent[Value]:
    """A cache for the filters of so many rows. Each may hold a copy of those that it allows."""
    return Recent(KEPT_COPIES * rows, lambda each: max(allowed_by(each), rows / MAX_KEPT_FILTERS))


def check_enough(mask: Array, k: Any, *, leaves_one_out: bool) -> None:
    """Refuse a k that the allowed rows cannot fill."""
    count = int(np.count_nonzero(mask))
    if checks.check_count("k", k) > count - leaves_one_out:
        own = ", and no row is its own neighbor" * leaves_one_out
        raise ValueError(
            f"k is {k}, but where allows only {count:,} of the {len(mask):,} rows{own}. "
            "Use a smaller k, or allow more rows."
        )
