"""A model in which each query hears only the training rows that share its own tags."""

import copy
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy

from tonari._utils.arrays import Array, Table, issparse, sample_of
from tonari._utils.notices import listed
from tonari.encoding.schema import Values
from tonari.model import tags
from tonari.model.filtered_predictor import FilteredPredictor, RestrictedPredictor, among, cache_key
from tonari.model.predictor import Predictor
from tonari.targets.target import Coverage
from tonari.voting.neighbors import Neighbors

CALIBRATING_GROUPS = 200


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
    if issparse(parts[0]):
        width = next((part for part in parts if part.nnz), parts[-1]).shape[1]
        # A table with no ties may have another width.
        parts = [p if p.nnz else scipy.sparse.csr_array((p.shape[0], width)) for p in parts]
        return scipy.sparse.vstack(parts, format="csr")[order]
    return np.concatenate(parts)[order] if isinstance(parts[0], np.ndarray) else parts[0]


class MatchingPredictor(RestrictedPredictor):
    """Answers the one batch of queries that it is `asked`. A query with no match is rejected."""

    _asked: Mapping[str, Array]

    def __init__(self, whole: Predictor, where: Any, names: list[str]) -> None:
        calibrator = whole.contents.calibrator.replaced(calibration=None)
        super().__init__(
            whole.contents.changed(calibrator=calibrator), f"on the same {listed(names)}"
        )
        self._whole, self._template, allowed = whole, self, among(whole, where).allowed
        rows = np.arange(whole.size) if allowed is None else allowed
        groups = tags.groups_of(whole.contents.tag(name)[rows] for name in names)
        self._members = {key: rows[own] for key, own in groups.items()}

    def asked(self, tags: Mapping[str, Array]) -> "MatchingPredictor":
        """A copy for the queries that have these tags."""
        own = copy.copy(self)
        own._asked = tags  # noqa: SLF001
        return own

    def coverage(self, rate: float) -> Coverage:
        return super().coverage(rate) if self is self._template else self._template.coverage(rate)

    def _voter_sets(self) -> list[Array]:
        """Whole groups, drawn at random, hold rows as they come: more from the larger."""
        sets = [rows for rows in self._members.values() if len(rows) > 1]
        return [sets[at] for at in np.arange(len(sets))[sample_of(len(sets), CALIBRATING_GROUPS)]]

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
        places, found, is_unmatched = [], [], np.ones(values.size, bool)
        for key, queries in tags.groups_of(self._asked.values()).items():
            if (rows := self._members.get(key)) is not None:
                make = functools.partial(self._matching, rows)
                matching = self._whole.filters.get((self._template, key), make)
                near = matching.neighbors(values.take(queries), features[queries])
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
    if not asked:
        return among(whole, where)
    key = cache_key((where, list(asked)))
    matcher: MatchingPredictor = whole.matchers.get(
        key, lambda: MatchingPredictor(whole, where, list(asked))
    )
    return matcher.asked(asked)
