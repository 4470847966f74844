"""Rows that grow and shrink at a cost in proportion to the change. No version is ever altered.

They are a few pieces, each far smaller than the one before. New rows join the last piece, and a
piece is merged into the one before it once it has grown. So each row is copied a few times in all.
"""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Generic, Protocol, Self, TypeVar

import numpy as np

from tonari._utils.arrays import Array

MIN_PIECE_ROWS = 256  # copying fewer costs less than visiting one more piece
SIZE_RATIO = 8  # the least, of a piece to the next
MAX_SKIPPED = 1 / 2  # of a piece's rows; past this, the rest are copied


class Source(Protocol):
    """Rows that never change."""

    def __len__(self) -> int: ...

    def take(self, rows: Array) -> Self: ...

    def followed_by(self, *others: Self) -> Self: ...


Rows = TypeVar("Rows", bound=Source)


class Piece(Generic[Rows]):
    """A source, less some of its rows. A row's position counts only the rows that are left."""

    def __init__(self, source: Rows, skipped: Array | None = None, wasted: float = 0) -> None:
        self.source, self.skipped = source, np.empty(0, np.int64) if skipped is None else skipped
        self.wasted = wasted  # a reader's own tally of what skipping has cost it
        self._compact = None if len(self.skipped) else source

    def __len__(self) -> int:
        return len(self.source) - len(self.skipped)

    @property
    def is_compact(self) -> bool:
        return self._compact is not None

    def compact(self) -> Rows:
        """The rows that are left, which the first call copies."""
        if self._compact is None:
            self._compact = self.source.take(np.delete(np.arange(len(self.source)), self.skipped))
        return self._compact

    def rows_at(self, positions: Array) -> Array:
        """The source's row numbers of these positions."""
        left_before = self.skipped - np.arange(len(self.skipped))
        return np.asarray(positions + left_before.searchsorted(positions, side="right"))

    def positions_of(self, rows: Array) -> Array:
        """The positions of these rows of the source, and -1 for those that are skipped."""
        before, through = (self.skipped.searchsorted(rows, side) for side in ("left", "right"))
        return np.where(before == through, rows - before, -1)

    def without(self, positions: Array) -> "Piece[Rows]":
        if not len(positions):
            return self
        if self._compact is not None:
            return Piece(self._compact, positions)
        skipped = np.sort(np.append(self.skipped, self.rows_at(positions)))
        return Piece(self.source, skipped, self.wasted)


class Spliced(Generic[Rows]):
    """The rows of some pieces, numbered one after another."""

    def __init__(self, pieces: Iterable[Piece[Rows]]) -> None:
        self.pieces: Sequence[Piece[Rows]] = [piece for piece in pieces if len(piece)]
        self.starts = np.cumsum([0, *map(len, self.pieces)])

    @classmethod
    def of(cls, source: Rows) -> "Spliced[Rows]":
        return cls([Piece(source)])

    def __len__(self) -> int:
        return int(self.starts[-1])

    @functools.cached_property
    def whole(self) -> Rows:
        """All the rows in one source."""
        first, *others = (piece.compact() for piece in self.pieces)
        return first.followed_by(*others) if others else first

    def column(self, of: Callable[[Rows], Array]) -> Array:
        """One array that each source has, for all the rows. Nothing else is copied."""
        return np.concatenate([np.delete(of(piece.source), piece.skipped) for piece in self.pieces])

    def _split(self, rising: Array) -> Iterable[tuple[Piece[Rows], Array]]:
        """Each piece, with the positions in it of those of the row numbers that it holds."""
        parts = np.split(rising, rising.searchsorted(self.starts[1:-1]))
        return zip(self.pieces, map(np.subtract, parts, self.starts), strict=True)

    def take(self, rows: Array) -> Rows:
        """A source of these rows, in their order."""
        order = rows.argsort()
        first, *others = (p.source.take(p.rows_at(own)) for p, own in self._split(rows[order]))
        return first.followed_by(*others).take(order.argsort())

    def followed_by(self, source: Rows) -> "Spliced[Rows]":
        pieces, merged = list(self.pieces), [source]
        while pieces and len(pieces[-1]) < max(MIN_PIECE_ROWS, SIZE_RATIO * sum(map(len, merged))):
            merged.insert(0, pieces.pop().compact())
        first, *others = merged
        return Spliced([*pieces, Piece(first.followed_by(*others) if others else first)])

    def without(self, rows: Array) -> "Spliced[Rows]":
        """Leave out these distinct, rising row numbers."""
        pieces = [piece.without(own) for piece, own in self._split(rows)]
        return Spliced(
            Piece(p.compact()) if len(p.skipped) > MAX_SKIPPED * len(p.source) else p
            for p in pieces
            if len(p)
        )
