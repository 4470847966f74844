"""Searches rows that have been added to, removed or filtered, with the indexes that exist.

Each piece is searched by itself, and their lists are merged. A piece that skips rows is asked for
a few more neighbors, until that has wasted as much as an index of the other rows would cost.
"""

import functools
import math

import numpy as np

from tonari._utils import progress
from tonari._utils.arrays import Array, Table
from tonari._utils.spliced_rows import Piece, Spliced
from tonari._utils.workers import spans
from tonari.search.engine import MAX_BLOCK_NEIGHBORS, Consumer, SearchResult
from tonari.search.searcher import Searcher

MAX_WASTED_QUERIES = 256  # a screen takes about as long to build
SPARE_NEIGHBORS = 8
DEEPER = 4
MAX_MERGED_NEIGHBORS = 8 * MAX_BLOCK_NEIGHBORS


def _nearest_in(
    piece: Piece[Searcher], queries: Table, k: int, eps: float, tried: int = 0
) -> SearchResult:
    """The k nearest rows that the piece has left. The nearest `tried` of all held too few."""
    count, skipped, source = queries.shape[0], len(piece.skipped), piece.source
    piece.wasted += count * (1 if tried else 2 * skipped / len(source))
    if piece.is_compact or piece.wasted > MAX_WASTED_QUERIES:
        return piece.compact().nearest(queries, k, eps)
    likely = (k + math.sqrt(k)) * len(source) / len(piece) + SPARE_NEIGHBORS
    depth = min(max(int(likely), DEEPER * tried), k + skipped)
    found = source.nearest(queries, depth, eps)
    positions = piece.positions_of(found.indices)
    kept = np.argsort(positions < 0, axis=1, kind="stable")[:, :k]
    distances, indices = (np.take_along_axis(a, kept, 1) for a in (found.distances, positions))
    if len(short := np.flatnonzero(indices[:, -1] < 0)):
        distances[short], indices[short], _ = _nearest_in(piece, queries[short], k, eps, depth)
    return SearchResult(distances, indices, found.work)


class SplicedSearcher(Searcher):
    """Finds what a new searcher of the same rows would. Only `stored` copies them all."""

    def __init__(self, spliced: Spliced[Searcher]) -> None:
        self.spliced, first = spliced, spliced.pieces[0].source
        self._set_up(first.options, first.metric, (len(spliced), first.shape[1]), first.n_jobs)

    @functools.cached_property
    def stored(self) -> Table:
        return self.spliced.whole.stored

    @property
    def algorithm(self) -> str:
        """That of the largest piece."""
        return self.spliced.pieces[0].source.algorithm

    def _search(self, queries: Table, k: int, eps: float, consume: Consumer) -> None:
        pieces, starts = self.spliced.pieces, self.spliced.starts
        advance = progress.reporter(queries.shape[0])
        for span in spans(queries.shape[0], max(1, MAX_MERGED_NEIGHBORS // k)):
            with progress.unwatched():
                found = [_nearest_in(p, queries[span], min(k, len(p)), eps) for p in pieces]
            distances = np.hstack([each.distances for each in found])
            indices = np.hstack([f.indices + at for f, at in zip(found, starts, strict=False)])
            if len(found) > 1:  # earlier pieces hold lower rows, so a stable sort orders ties
                order = np.argsort(distances, axis=1, kind="stable")[:, :k]
                distances, indices = (np.take_along_axis(a, order, 1) for a in (distances, indices))
            work = np.sum([each.work for each in found], axis=0)
            consume(np.arange(span.start, span.stop), SearchResult(distances, indices, work))
            advance(len(indices))


def _pieces_of(searcher: Searcher) -> Spliced[Searcher]:
    return searcher.spliced if isinstance(searcher, SplicedSearcher) else Spliced.of(searcher)


def _searcher_of(spliced: Spliced[Searcher]) -> Searcher:
    is_whole = len(spliced.pieces) == 1 and spliced.pieces[0].is_compact
    return spliced.whole if is_whole else SplicedSearcher(spliced)


def with_rows(searcher: Searcher, X: Table) -> Searcher:
    """A searcher of these rows too, numbered after its own. It checks and copies them."""
    if getattr(X, "shape", None) == (0, searcher.shape[1]):
        return searcher
    spliced = _pieces_of(searcher)
    return _searcher_of(spliced.followed_by(spliced.pieces[0].source.over_more(X)))


def without_rows(searcher: Searcher, rows: Array) -> Searcher:
    """A searcher of all but these distinct, rising rows, which numbers the rest anew."""
    return _searcher_of(_pieces_of(searcher).without(rows))
