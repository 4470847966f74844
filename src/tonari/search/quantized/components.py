"""Leading principal components of a sample, and how many of them a screen should use."""

import math
from typing import NamedTuple

import numpy as np

from tonari._numba.jit import int32, kernel
from tonari._numba.vectors import lane_sum, load, splat, where
from tonari._utils.arrays import Array, sample_of
from tonari._utils.blas_threads import one_blas_thread
from tonari._utils.workers import Workers, spans
from tonari.search import costs
from tonari.search.costs import TRIAL_QUERIES
from tonari.search.quantized.quantizers import Int16Quantizer

WIDTHS = (8, 16, 24, 32, 48, 64, 96, 128, 192)  # the components, and the rest's length
MIN_TRIAL_ROWS, MAX_TRIAL_ROWS = 1024, 8192  # many rows repay a trial that shows small clusters
MIN_STRENGTH = 1e-13  # of the strongest axis; less is lost in rounding
RIDGE = 1e-10  # of all their strength; far more than rounding can take from any direction
PRODUCT_ROWS = 96
MIN_SHARED_PRODUCTS = 1 << 24  # fewer take about as long as starting a thread


class Components(NamedTuple):
    """The axes to project on, and the estimated cost of a search with them."""

    axes: Array  # (components, columns) float64, close to orthonormal
    cost: costs.Cost
    is_rescreened: bool = False  # whether survivors get a second look, in 8 bits


def _product(a: Array, b: Array, workers: Workers) -> Array:
    """`a @ b`, in pieces that do not depend on the threads, so that the result does not."""
    result, pieces = np.empty((len(a), b.shape[1]), a.dtype), spans(len(a), PRODUCT_ROWS)
    sharing = workers if a.size * b.shape[1] >= MIN_SHARED_PRODUCTS else Workers(1)
    sharing.share(lambda span: np.matmul(a[span], b, out=result[span]), pieces)
    return result


def _whitening(gram: Array) -> Array:
    """Mixtures of some vectors that are about orthonormal, in no order."""
    ridge = RIDGE * max(gram.trace(), 1.0) * np.eye(len(gram))
    return np.linalg.inv(np.linalg.cholesky(gram + ridge)).T


def _by_strength(gram: Array) -> Array:
    """The mixtures that are singular vectors, strongest first, less any lost in rounding."""
    strengths, mixtures = np.linalg.eigh(gram)
    kept = np.flatnonzero(strengths > MIN_STRENGTH * strengths[-1])[::-1]
    return np.asarray(mixtures[:, kept] / np.sqrt(strengths[kept]))


def _principal_axes(sample: Array, count: int, workers: Workers) -> Array:
    """By two rounds of subspace iteration, which is rough, but a screen is valid on any axes."""
    if sample.shape[1] <= count + 1:
        return np.asarray(np.linalg.eigh((sample.T @ sample).astype(np.float64))[1].T[::-1][:count])
    axes = sample[:count].T
    for mixing in (_whitening, _by_strength):  # the first is three times as fast
        scores = _product(sample, axes.astype(np.float32), workers)
        vectors = _product(sample.T, scores, workers).astype(np.float64)
        axes = _product(vectors, mixing(_product(vectors.T, vectors, workers)), workers)
    return axes.T if axes.size else np.eye(1, sample.shape[1])


class _TrialQueries(NamedTuple):
    """Each has a lane, and so a column of these."""

    scores: Array  # (axes, TRIAL_QUERIES)
    rests: Array  # (counts of axes, TRIAL_QUERIES): the length that those axes leave
    limits: Array  # squared


@kernel
def _count_surviving(
    queries: _TrialQueries, scores: Array, sizes: Array, counts: Array, surviving: Array
) -> None:
    limits, ones = load(queries.limits, 0, TRIAL_QUERIES), splat(int32(1), TRIAL_QUERIES)
    for row in range(len(scores)):
        squares, squared_rest, axis = splat(np.float32(0), TRIAL_QUERIES), sizes[row], 0
        for at in range(len(counts)):
            while axis < counts[at]:
                score = scores[row, axis]
                gaps = load(queries.scores[axis], 0, TRIAL_QUERIES) - score
                squares, squared_rest = squares + gaps * gaps, squared_rest - score * score
                axis += 1
            gaps = load(queries.rests[at], 0, TRIAL_QUERIES) - math.sqrt(max(squared_rest, 0))
            surviving[at] += lane_sum(where(squares + gaps * gaps <= limits, ones, 0))


def _surviving_fractions(
    trial: Array, axes: Array, counts: Array, margin: float, workers: Workers
) -> Array:
    """For each count of axes, the fraction of `trial` that looks as near as a query's nearest."""
    first = min(TRIAL_QUERIES, len(trial) // 2)  # of the rows; those before it are the queries
    asking, sizes = np.arange(TRIAL_QUERIES) % first, np.einsum("ij,ij->i", trial, trial)
    targets = np.vstack([-2 * trial[asking], axes], dtype=np.float32).T
    products, scores = np.hsplit(_product(trial, targets, workers), [TRIAL_QUERIES])
    nearest = sizes[asking] + (sizes[first:, None] + products[first:]).min(axis=0)
    own = np.ascontiguousarray(scores[asking].T)
    rests = np.sqrt((sizes[asking] - (own**2).cumsum(axis=0)[counts - 1]).clip(min=0))
    queries = _TrialQueries(own, rests, (np.sqrt(nearest.clip(min=0)) + np.float32(margin)) ** 2)
    surviving = np.zeros(len(counts))
    _count_surviving(queries, scores[first:], sizes[first:], counts, surviving)
    return surviving / (TRIAL_QUERIES * (len(trial) - first))


def fit_components(
    quantizer: Int16Quantizer, rows: Array, crowd_in_bytes: float, workers: Workers
) -> Components:
    """Fit axes to a sample, and keep as many as give the lowest estimated cost.

    A second look would let `crowd_in_bytes` rows through for each neighbor.
    """
    count, columns = len(rows), quantizer.columns
    fitting_size = int(np.clip(count // 32, 256, 2048))
    trial_size = int(np.clip(count // 128, min(MIN_TRIAL_ROWS, fitting_size), MAX_TRIAL_ROWS))
    picks = sample_of(count, fitting_size + trial_size)
    sample = np.empty((len(picks), columns), np.float32)

    def quantize(span: slice) -> None:
        sample[span] = quantizer.quantize(rows, picks[span]).words.view(np.int16)[:, :columns]

    workers.each_piece(quantize, *sample.shape)
    # Few columns can all be kept, for the sake of the blocks alone.
    widest = WIDTHS[-1] if columns < WIDTHS[-1] else int(np.clip(columns // 4, 64, WIDTHS[-1]))
    with one_blas_thread():
        axes = _principal_axes(sample[:fitting_size], widest - 1, workers)
        if count < 2:
            return Components(axes, costs.Cost(math.inf, 0))
        # The rows that the axes were fitted to would flatter them.
        trial = sample[-trial_size:]
        counts = np.array(sorted({min(width - 1, len(axes)) for width in WIDTHS}))
        fractions = _surviving_fractions(trial, axes, counts, quantizer.margin, workers)
    choices = []
    for used, fraction in zip(counts, fractions, strict=True):
        cost = costs.projection(count, columns, used + 1, (fractions[0], fraction), len(trial))
        rescreened = costs.with_rescreen(cost, columns, crowd_in_bytes)
        choices += [Components(axes[:used], cost), Components(axes[:used], rescreened, True)]
    return min(choices, key=lambda choice: choice.cost.total)
