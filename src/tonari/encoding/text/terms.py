"""The hashed terms of texts: words, pairs of words, and runs of characters within a word.

Model files hold these hashes, so they must never change. They are those of scikit-learn's
`HashingVectorizer`, whose import alone takes longer than a prediction.
"""

import array
import functools
import itertools
import unicodedata

import mmh3
import numpy as np
import scipy

from tonari._utils.arrays import Array, Table
from tonari.encoding.text.words import MAX_WORD_CHARACTERS, WORD, folded

HASHES = (1 << 30) - 1  # for words, and as many again for runs of characters
RUN_LENGTHS = 2, 3, 4
MAX_RUN_CHARACTERS = 1000  # runs are many, and a long text has words enough
MAX_REMEMBERED_WORDS = 1 << 16


def _with_accents(text: str) -> str:
    return unicodedata.normalize("NFKC", text[:MAX_WORD_CHARACTERS]).casefold()


def _hash(term: str) -> int:
    return abs(mmh3.hash(term)) % HASHES


def _run_hashes(word: str) -> "array.array[int]":
    padded = f" {word} "
    runs = (padded[at : at + size] for size in RUN_LENGTHS for at in range(len(padded) - size + 1))
    return array.array("i", [HASHES + _hash(run) for run in runs])


def term_counts(texts: Array, keeps_accents: bool = False) -> Table:
    """How often each text has each hash: CSR (texts, 2 × HASHES). A missing text has none."""
    fold = _with_accents if keeps_accents else folded
    run_hashes = functools.lru_cache(MAX_REMEMBERED_WORDS)(_run_hashes)
    hashes, starts = array.array("i"), [0]
    for text in texts:
        whole = (text or "").encode(errors="replace").decode()  # no half emoji
        words = WORD.findall(plain := fold(whole))
        hashes.extend(map(_hash, [*words, *map(" ".join, itertools.pairwise(words))]))
        start = plain if len(whole) <= MAX_RUN_CHARACTERS else fold(whole[:MAX_RUN_CHARACTERS])
        for word in start.split():
            hashes += run_hashes(word)
        starts.append(len(hashes))
    counts = scipy.sparse.csr_matrix(
        (np.ones(len(hashes)), np.array(hashes), starts), (len(texts), 2 * HASHES)
    )
    counts.sum_duplicates()
    return counts
