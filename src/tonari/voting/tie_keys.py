"""Tie keys: random numbers that depend only on a seed and on a query's values."""

import numpy as np
import scipy

from tonari._utils.arrays import Array, Table, issparse
from tonari._utils.torch_input import on_host
from tonari._utils.workers import PIECE_VALUES, spans
from tonari.voting.kernels import TIE_KEY_RANGE


def _scrambled(bits: Array) -> Array:
    """A one-to-one mixing of 64 bits, with SplitMix64's constants."""
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
    return np.asarray(bits ^ (bits >> 31))


def _digests(rows: Table, *, by_column: bool) -> Array:
    """Hash each row. Zeros add nothing, so sparse and dense rows agree; so do all dtypes."""
    entries = scipy.sparse.csr_array(rows if issparse(rows) else rows.astype(float))
    values = np.where(np.isnan(entries.data), np.nan, entries.data)  # NaN has many bit patterns
    bits = values.view(np.uint64)
    if by_column:
        bits = bits ^ _scrambled(entries.indices.astype(np.uint64) + 1)
    sums = np.zeros(len(values) + 1, np.uint64)
    np.cumsum(_scrambled(bits) * (values != 0), out=sums[1:])
    return np.asarray(np.diff(sums[entries.indptr]))


def draw_tie_keys(queries: Table, seed: int, *, is_precomputed: bool) -> Array:
    """Draw one int64 from 1 to TIE_KEY_RANGE - 1 for each query.

    The columns of precomputed distances are training rows, which shift when one is left out, so
    their positions are ignored.
    """
    count, columns = queries.shape
    width = queries.nnz // max(count, 1) if issparse(queries) else columns
    digests = np.empty(count, np.uint64)
    for span in spans(count, 1 + PIECE_VALUES // (1 + width)):
        digests[span] = _digests(on_host(queries[span]), by_column=not is_precomputed)
    salt = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    return (_scrambled(digests + salt) % (TIE_KEY_RANGE - 1)).astype(np.int64) + 1
