"""A model in which each query hears only the training rows that share its own tags."""

import functools
import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse

from tonari._utils.arrays import Array, Table
from tonari._utils.notices import listed
from tonari.encoding.schema import Values
from tonari.model import tags
from tonari.model.filtered_predictor import FilteredPredictor, among
from tonari.model.predictor import Predictor
from tonari.targets.target import Coverage
from tonari.voting.neighbors import Neighbors


def _padded(found: Neighbors, k: int) -> Neighbors:
    """With k places each. An empty place has distance NaN, and so no vote."""
    count, more = len(found.indices), ((0, 0), (0, k - found.indices.shape[1]))
    is_corrected = np.zeros(count, bool) if found.is_corrected is None else found.is_corrected
    return found._replace(
        distances=np.pad(found.distances, more, constant_values=np.nan),
        indices=np.pad(found.indices, more, constant_values=-1),
        is_blank=np.zeros(count, bool) if found.is_blank is None else found.is_blank,
        is_corrected=is_corrected,
    )


def _joined(parts: list[Any], order: Array) -> Any:
    """One field of several `Neighbors`."""
    if scipy.sparse.issparse(parts[0]):
        width = next((part for part in parts if part.nnz), parts[-1]).shape[1]
        # A table with no ties may have another width.
        parts = [p if p.nnz else scipy.sparse.csr_array((p.shape[0], width)) for p in parts]
        return scipy.sparse.vstack(parts, format="csr")[order]
    return np.concatenate(parts)[order] if isinstance(parts[0], np.ndarray) else parts[0]


class MatchingPredictor(Predictor):
    """Answers the one batch of queries whose tags these are. A query with no match is rejected."""

    def __init__(self, whole: Predictor, where: Any, asked: Mapping[str, Array]) -> None:
        options = whole.contents.options.changed(coverage=None)
        super().__init__(whole.contents.changed(options=options))
        self._whole, self._asked, self._scope = whole, asked, among(whole, where)
        self._where = hashlib.sha256(repr(where).encode()).digest()

    def coverage(self, rate: float) -> Coverage:
        raise ValueError(
            "A coverage cannot be promised under --same, since it was measured with every row "
            "voting. Ask for only one of them, or use --where for one value at a time."
        )

    def why_unanswered(self, values: Values) -> tuple[Array, Array]:
        reasons, texts = super().why_unanswered(values)
        text = f"Rejected: no training row has the same {listed(list(self._asked))}."
        is_blank = values.are_blank()
        return np.where(is_blank, reasons, "no match"), np.where(is_blank, texts, text)

    def _matching(self, rows: Array) -> Predictor:
        mask = np.zeros(self._whole.size, bool)
        mask[rows] = True
        return FilteredPredictor(self._whole, mask)

    def neighbors(self, values: Values, features: Table | None = None) -> Neighbors:
        features = self.encode(values) if features is None else features
        members, places, found = self._whole.tag_groups(tuple(self._asked)), [], []
        is_unmatched, allowed = np.ones(values.size, bool), self._scope.allowed
        for key, queries in tags.groups_of(self._asked.values()).items():
            rows = members.get(key, queries[:0])
            if len(rows := rows if allowed is None else rows[np.isin(rows, allowed)]):
                name, make = (
                    (self._where, *self._asked, key),
                    functools.partial(self._matching, rows),
                )
                near = self._whole.filters.get(name, make).neighbors(
                    values.take(queries), features[queries]
                )
                found.append(_padded(near, self.k))
                places.append(queries)
                is_unmatched[queries] = False
        places.append(unmatched := np.flatnonzero(is_unmatched))
        found.append(self._nobody(len(unmatched)))
        order = np.argsort(np.concatenate(places))
        fields = (_joined(list(parts), order) for parts in zip(*found, strict=True))
        return Neighbors(*fields)._replace(queries=np.arange(values.size))

    def _nobody(self, count: int) -> Neighbors:
        options, none = self.contents.options, np.empty((count, 0), np.int64)
        is_shared = options.tied_neighbors == "share"
        empty = Neighbors(
            np.arange(count),
            none.astype(float),
            none,
            tie_keys=np.zeros(count, np.int64) if options.ties == "random" else None,
            tied=scipy.sparse.csr_array((count, self.size)) if is_shared else None,
            is_blank=np.ones(count, bool),
        )
        return _padded(empty, self.k)


def restricted(whole: Predictor, where: Any, asked: Mapping[str, Array]) -> Predictor:
    """The predictor under `where`, for queries with the `asked` values of the tags of `same`."""
    return MatchingPredictor(whole, where, asked) if asked else among(whole, where)
