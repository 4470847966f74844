"""One column of records as unit vectors of terms, which a typo or another format changes little.

All columns share their terms of text, so a value in the wrong column still counts.
"""

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse

from tonari._utils.arrays import Array, Table, side_by_side
from tonari.encoding.text.terms import HASHES, MAX_RUN_CHARACTERS
from tonari.encoding.text.words import WORD, folded

RUN_LENGTH = 3
IDF_POWER = 1.5  # rare terms tell things apart, where common ones tell topics
LONE_TERM_WEIGHT = 0.5  # of a term that only one of two tables uses
STEPS = (4, 16, 64, 256)  # a range of numbers is cut into so many, for nearness at each scale
_WORD_OR_SPACE = re.compile(rf"[a-z0-9\s]+|{WORD.pattern}")
# What punctuation tells apart: 1.5 from 15, -5 from 5, and C++ from C.
_MARKED = re.compile(r"(?<![\d.])\d+\.\d+(?![.\d])|(?<!\S)-\d+|\w+[+#]+")


class Field(NamedTuple):
    """A column's values, in the rows of one table and then in those of any other."""

    names: tuple[str, ...]  # in each table
    texts: Array | None  # None for a missing value
    numbers: Array | None  # NaN for a missing value. A date or a code has texts too.

    @property
    def is_plain(self) -> bool:
        """Whether it holds quantities alone, and none is missing."""
        return self.texts is None and not np.isnan(np.asarray(self.numbers)).any()


def words_of(text: str) -> list[str]:
    """Folded words with no punctuation. With no letter, as in a phone number, the text is one."""
    words = "".join(_WORD_OR_SPACE.findall(text := folded(text))).split()
    return ([whole] if (whole := "".join(words)).isdigit() else words) + _MARKED.findall(text)


def _terms(text: str) -> list[str]:
    words = words_of(text.encode(errors="replace").decode())
    spaced = (f" {word} " for word in " ".join(words)[:MAX_RUN_CHARACTERS].split())
    runs = [word[at : at + RUN_LENGTH] for word in spaced for at in range(len(word) - 2)]
    return runs + [f"#{word}" for word in words]


def _unit(vectors: Table) -> Table:
    from sklearn.preprocessing import normalize

    return normalize(vectors, copy=False)


def _of_texts(columns: Sequence[Array], first_rows: int) -> list[Table]:
    from sklearn.feature_extraction.text import HashingVectorizer

    counter = HashingVectorizer(
        analyzer=_terms, n_features=HASHES, alternate_sign=False, norm=None, dtype=np.float32
    )
    by_column = [pd.factorize(texts) for texts in columns]
    counts = counter.transform([text for _, distinct in by_column for text in (*distinct, "")])
    places, hashes = pd.factorize(counts.indices, sort=True)
    shape = counts.shape[0], len(hashes) + 1
    terms = scipy.sparse.csr_matrix((np.ones(len(places)), places, counts.indptr), shape)
    starts = np.cumsum([0, *(len(distinct) + 1 for _, distinct in by_column)])
    cells = [
        start + codes % (len(distinct) + 1)
        for start, (codes, distinct) in zip(starts, by_column, strict=False)
    ]
    first, second = (
        np.bincount(np.concatenate([own[side] for own in cells]), minlength=shape[0]) @ terms
        for side in (slice(first_rows), slice(first_rows, None))
    )
    weights = np.log1p(len(cells[0]) / np.maximum(first + second, 1)) ** IDF_POWER
    if second.any():
        weights[(first == 0) | (second == 0)] *= LONE_TERM_WEIGHT
    terms.data = weights[terms.indices]
    terms = _unit(terms)
    return [terms[own] for own in cells]


def _of_numbers(numbers: Array) -> Table:
    """At each scale, a number lies between two steps, and has a part in both."""
    from scipy.stats import rankdata

    rows = np.flatnonzero(~np.isnan(numbers))
    known = numbers[rows] / 2  # so that the range cannot overflow
    # Ranks keep a far value from squeezing the rest together, and the range keeps gaps apart.
    places = rankdata(known) / (len(rows) + 1) / 2
    places += (known - known.min(initial=np.inf)) / (2 * np.ptp(known) or 1) if len(rows) else 0
    blocks = []
    for steps in STEPS:
        angles, lower = np.modf(places * steps)
        parts = np.append(np.cos(angles * np.pi / 2), np.sin(angles * np.pi / 2))
        at = np.tile(rows, 2), np.append(lower, lower + 1).astype(np.int32)
        blocks.append(scipy.sparse.csr_matrix((parts, at), (len(numbers), steps + 1)))
    return _unit(side_by_side(blocks))


def vectors_of(fields: Sequence[Field], first_rows: int) -> list[Table]:
    """Each field's vectors, all of one width. A missing value's is zero."""
    texts = [field.texts for field in fields if field.texts is not None]
    spelt = _of_texts(texts, first_rows) if texts else []
    near = [_of_numbers(field.numbers) for field in fields if field.numbers is not None]
    starts = list(itertools.accumulate(each.shape[1] for each in (*spelt[:1], *near)))
    starts, width = [0] * (not spelt) + starts, starts[-1]

    def placed(part: Table, start: int) -> Table:
        moved = part.data, part.indices + start, part.indptr
        return scipy.sparse.csr_matrix(moved, (part.shape[0], width))

    def vectors(field: Field) -> Table:
        parts = [placed(spelt.pop(0), 0)] if field.texts is not None else []
        parts += [placed(near.pop(0), starts.pop(0))] if field.numbers is not None else []
        return parts[0] if len(parts) == 1 else _unit(parts[0] + parts[1])

    return list(map(vectors, fields))
