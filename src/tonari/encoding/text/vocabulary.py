"""TF-IDF of a column of text.

A term is known by its hash, so a stored vocabulary spells no word. Each term of training has a
feature of its own. Later ones share some spare features, so added rows can bring new words.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy

from tonari._utils.arrays import Array, Table
from tonari.encoding.text.terms import HASHES

SPARE_FEATURES = 1 << 16
# With no known word, a text must have this much of its weight in known runs of characters.
MIN_KNOWN_SPELLING = 0.3


def _idf(having: Any, texts: int) -> Any:
    return 1 + np.log((1 + texts) / (1 + having))


class Vocabulary(NamedTuple):
    """The terms that a model's rows have, with an entry each. The fields' names are stored."""

    hashes: Array  # int32, rising
    features: Array  # int32
    idf: Array  # as in training
    rows: Array  # int32: how many have it now
    trained_terms: int
    trained_texts: int
    keeps_accents: bool = False  # as those of format 2 did

    @classmethod
    def of(cls, counts: Table) -> "Vocabulary":
        """The vocabulary of some `term_counts`."""
        hashes, rows = (a.astype(np.int32) for a in np.unique(counts.indices, return_counts=True))
        features, texts = np.arange(len(hashes), dtype=np.int32), counts.shape[0]
        return cls(hashes, features, _idf(rows, texts), rows, len(hashes), texts)

    @property
    def width(self) -> int:
        return self.trained_terms + SPARE_FEATURES

    def take(self, terms: Array) -> "Vocabulary":
        return self._replace(**{name: getattr(self, name)[terms] for name in self._fields[:4]})

    def commonest(self, most: int) -> "Vocabulary":
        """A vocabulary of up to so many of the terms, each of which several texts have."""
        ranked = np.argsort(-self.rows, kind="stable")[: min(most, np.sum(self.rows > 1))]
        features = np.arange(len(ranked), dtype=np.int32)
        return self.take(np.sort(ranked))._replace(features=features, trained_terms=len(ranked))

    def _look_up(self, hashes: Array) -> tuple[Array, Array, Array]:
        """For each hash: whether it is known, its feature, and its IDF."""
        places = self.hashes.searchsorted(hashes)
        is_known = places < len(self.hashes)
        is_known[is_known] = self.hashes[places[is_known]] == hashes[is_known]
        features = (self.trained_terms + hashes % SPARE_FEATURES).astype(np.int32)
        idf, known = np.full(len(hashes), _idf(1, self.trained_texts)), places[is_known]
        features[is_known], idf[is_known] = self.features[known], self.idf[known]
        return is_known, features, idf

    def vectors(
        self, counts: Table, least_known: float = MIN_KNOWN_SPELLING
    ) -> tuple[Table, Array]:
        """Unit vectors of some `term_counts`, and whether each text has a known word.

        Words and runs weigh half each. Unknown terms count too, so a strange text lies far from
        every row. One with nothing to go by is all zero.
        """
        is_known, features, idf = self._look_up(counts.indices)
        weights, size = (1 + np.log(counts.data)) * idf, counts.shape[0]
        texts = np.repeat(np.arange(size), np.diff(counts.indptr))
        halves = 2 * texts + (counts.indices >= HASHES)
        squares, known = (
            np.bincount(halves, np.square(weights) * counted, 2 * size) for counted in (1, is_known)
        )
        has_word = known[::2] > 0
        is_familiar = has_word | (known[1::2] > least_known * squares[1::2])
        filled_halves = 1 + (squares[::2] > 0)
        weights *= is_familiar[texts] / np.sqrt(squares[halves] * filled_halves[texts])
        vectors = scipy.sparse.csr_matrix(
            (weights, features, counts.indptr.copy()), (size, self.width)
        )
        vectors.sum_duplicates()
        vectors.eliminate_zeros()
        return vectors, has_word

    def recounted(self, counts: Table, sign: int) -> "Vocabulary":
        """With the texts of these `term_counts` added (1) or removed (-1). No IDF changes."""
        hashes, changes = np.unique(counts.indices, return_counts=True)
        is_known, features, idf = self._look_up(hashes)
        places = self.hashes.searchsorted(hashes[~is_known])
        added = hashes, features, idf, np.zeros(len(hashes))
        old: Any = self[:4]
        arrays = [np.insert(a, places, b[~is_known]) for a, b in zip(old, added, strict=True)]
        arrays[-1][arrays[0].searchsorted(hashes)] += sign * changes
        kept: Any = (array[arrays[-1] > 0] for array in arrays)
        return Vocabulary(*kept, *self[4:])  # type: ignore[call-arg]

    def is_sound(self) -> bool:
        """Whether arrays from a file fit each other."""
        return bool(
            {array.shape for array in self[:4]} == {(len(self.hashes),)}
            and self.features.dtype.kind == self.hashes.dtype.kind == "i"
            and 0 <= self.trained_terms <= HASHES
            and self.trained_texts > 0
            and ((self.features >= 0) & (self.features < self.width)).all()
            and (np.diff(self.hashes) > 0).all()
            and (np.isfinite(self.idf) & (self.idf > 0)).all()
        )
