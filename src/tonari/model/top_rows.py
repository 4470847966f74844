"""Keeps the highest-scoring queries of a table, and no more than those and one batch."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from tonari._utils.arrays import Array
from tonari.model.stored_rows import StoredRows


class Batch(NamedTuple):
    queries: StoredRows
    kept: dict[str, Array]  # columns to carry through

    def take(self, rows: Array) -> "Batch":
        return Batch(self.queries.take(rows), {name: c[rows] for name, c in self.kept.items()})

    def followed_by(self, other: "Batch") -> "Batch":
        kept = {name: _joined(cells, other.kept[name]) for name, cells in self.kept.items()}
        return Batch(self.queries.followed_by(other.queries), kept)


def _joined(first: Array, second: Array) -> Array:
    """A whole number stays one, even if a later batch has gaps and so another type."""
    return np.concatenate([first, second], dtype=None if first.dtype == second.dtype else object)


def top_rows(batches: Iterable[Batch], score: Callable[[StoredRows], Array], count: int) -> Batch:
    """The best first, and of equal ones the earliest. A score of NaN is never among them."""
    best, scores = None, np.empty(0)
    for batch in batches:
        best = batch if best is None else best.followed_by(batch)
        scores = np.append(scores, score(batch.queries))
        order = np.argsort(-scores, kind="stable")[: min(count, np.isfinite(scores).sum())]
        best, scores = best.take(order), scores[order]
    if best is None or not len(scores):
        raise ValueError("Every row was rejected, so --top has none to write.")
    return best
