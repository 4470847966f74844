"""A few dense features of a text: the principal axes of its column's TF-IDF vectors."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tonari._utils.arrays import Array, sample_of
from tonari._utils.blas_threads import one_blas_thread
from tonari.encoding.text.terms import term_counts
from tonari.encoding.text.vocabulary import Vocabulary

MIN_AXES, MAX_AXES, TEXTS_PER_AXIS = 16, 96, 24
MIN_LENGTH = 0.1  # a shorter vector is mostly chance, and is not stretched to 1
MAX_TERMS = 8192
MAX_FITTED_TEXTS = 10_000


def _distinct(texts: Array) -> Array:
    return np.sort(pd.unique(texts[pd.notna(texts)]))


class Topics(NamedTuple):
    """Texts that share words or runs of characters get like features."""

    vocabulary: Vocabulary  # of the commonest terms alone
    axes: Array  # (terms, features) float32

    @classmethod
    def of(cls, texts: Array) -> "Topics | None":
        """Fit to some texts, unless no two of them share a term."""
        from sklearn.utils.extmath import randomized_svd

        distinct = _distinct(texts)
        counts = term_counts(distinct[np.sort(sample_of(len(distinct), MAX_FITTED_TEXTS))])
        vocabulary = Vocabulary.of(counts).commonest(MAX_TERMS)
        if not (terms := vocabulary.trained_terms):
            return None
        width = min(np.clip(len(distinct) // TEXTS_PER_AXIS, MIN_AXES, MAX_AXES), terms)
        vectors = vocabulary.vectors(counts, 0)[0][:, :terms].astype(np.float32)
        with one_blas_thread():
            axes = randomized_svd(vectors, int(width), n_iter=2, random_state=0)[2]
        return cls(vocabulary, np.ascontiguousarray(axes.T))

    def features(self, texts: Array) -> Array:
        """Unit vectors, or short ones for a text that is like none of training's."""
        vectors = self.vocabulary.vectors(term_counts(texts), 0)[0][:, : len(self.axes)]
        found = np.asarray(vectors.astype(np.float32) @ self.axes)  # SciPy goes row by row
        lengths = np.sqrt(np.square(found, dtype=np.float64).cumsum(axis=1)[:, -1:])
        return np.asarray(found / lengths.clip(min=MIN_LENGTH), np.float32)
