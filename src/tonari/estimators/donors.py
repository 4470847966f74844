"""Finds the donors of each missing value: the nearest training rows that have its column."""

from collections.abc import Callable, Iterator

import numpy as np

from tonari._utils.arrays import Array
from tonari.search.engine import SearchResult
from tonari.search.neighborhoods import Neighborhoods
from tonari.search.searcher import Searcher


def _first_donors(found: SearchResult, is_donor: Array, k: int) -> Neighborhoods:
    is_kept = is_donor & (is_donor.cumsum(axis=1) <= k)
    starts = np.append(0, is_kept.sum(axis=1).cumsum())
    return Neighborhoods(starts, found.distances[is_kept], found.indices[is_kept])


def find_donors(
    search_among: Callable[[Array | None], Searcher],
    is_present: Array,
    queries: Array,
    is_wanted: Array,
    k: int,
) -> Iterator[tuple[int, Array, Neighborhoods]]:
    """Yield a column, some queries that want it, and their k donors, or as many as there are.

    One search of all rows serves every column. The few queries for which it holds too few donors
    are searched again, among the rows that have the column.

    Parameters
    ----------
    search_among : function from row numbers, or None for all, to a searcher over those rows
    is_present : bool array of shape (rows, columns)
    queries : array, as the searchers take it
    is_wanted : bool array of shape (queries, columns)
    """
    searcher, length = search_among(None), min(2 * k + 2, len(is_present))
    nearest = searcher.nearest(searcher.checked_queries(queries, "X"), length)
    for column in np.flatnonzero(is_wanted.any(axis=0)):
        asking = np.flatnonzero(is_wanted[:, column])
        distances, indices = nearest.distances[asking], nearest.indices[asking]
        is_donor = is_present[indices, column] & ~np.isnan(distances)
        # Undefined distances sort last, so after one there are no more donors.
        is_done = (is_donor.sum(axis=1) >= k) | np.isnan(distances[:, -1])
        is_done |= length == len(is_present)
        found = nearest._replace(distances=distances[is_done], indices=indices[is_done])
        yield int(column), asking[is_done], _first_donors(found, is_donor[is_done], k)
        if not is_done.all():
            rows = np.flatnonzero(is_present[:, column])
            found = search_among(rows).nearest(queries[asking[~is_done]], min(k, len(rows)))
            found = found._replace(indices=rows[found.indices])
            yield int(column), asking[~is_done], _first_donors(found, ~np.isnan(found.distances), k)
