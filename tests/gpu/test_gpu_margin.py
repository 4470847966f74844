"""Each link of the margin's derivation, checked pair by pair."""

import numpy as np
import pytest
import reference
from cases import DEVICE, HARD_DATA, needs_cuda

pytest.importorskip("torch")
pytest.importorskip("triton")

import torch

from tonari.search import metrics
from tonari.search.cuda import revisit, screen
from tonari.search.cuda.margin import ERROR_PER_COLUMN, Margin, ProductMargin
from tonari.search.cuda.quantizer import Quantized, Quantizer

pytestmark = needs_cuda


def on_device(array):
    return torch.as_tensor(array, device=DEVICE).contiguous()


def quantized_by(quantizer, rows):
    return quantizer.quantize(on_device(rows), on_device(np.arange(len(rows), dtype=np.int32)))


def score_range(queries, rows, biases):
    """The lowest and highest score that a tensor core may give, as (queries, rows) each."""
    a, b = queries.double(), rows.double()
    error = ERROR_PER_COLUMN * a.shape[1] * (a.abs() @ b.abs().T + biases.abs())
    return a @ b.T + biases - error, a @ b.T + biases + error


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("columns", [1, 3, 200])
@pytest.mark.parametrize("name", HARD_DATA)
def test_bounds_hold_for_every_pair_under_the_worst_accumulation(name, columns, metric, rng):
    rows = HARD_DATA[name](rng, (150, columns))
    X, Q = rows[:-20], rows[-30:]
    quantizer = Quantizer(on_device(X), is_cosine=metric == "cosine")
    quantized_rows, quantized_queries = quantized_by(quantizer, X), quantized_by(quantizer, Q)
    margin = Margin(quantizer, metrics.resolve(metric, 2, None, columns), quantized_rows)
    lowest, highest = score_range(
        quantized_queries.values, quantized_rows.values, quantized_rows.squares / -2
    )
    distances = reference.distance_matrix(X, Q, metric)
    lengths = on_device(np.vectorize(margin.length_of)(distances))
    each = Quantized(*(field[:, None] for field in quantized_queries))
    assert (margin.longest_length(each, highest) >= lengths).all()
    # A computed score is a float32, so it is no lower than its bound rounded to one.
    assert (margin.lowest_score(each, lengths) <= lowest.float()).all()


@pytest.mark.parametrize("name", HARD_DATA)
def test_a_products_threshold_keeps_every_row_that_is_no_farther(name, rng):
    rows = HARD_DATA[name](rng, (150, 70))
    X, Q = rows[:-20], rows[-30:]
    quantizer = Quantizer(on_device(X), is_cosine=False)
    to_unit = Quantizer(on_device(np.ones((1, 70))), is_cosine=True, is_centred=False)
    quantized_rows, quantized_queries = quantized_by(quantizer, X), quantized_by(to_unit, Q)
    lowest, highest = score_range(quantized_queries.values, quantized_rows.values, torch.tensor(0))
    each = Quantized(*(field[:, None] for field in quantized_queries))
    thresholds = ProductMargin(quantizer, quantized_rows).threshold(each, highest.float())
    order = on_device(reference.distance_matrix(X, Q, "inner_product").argsort(axis=1))
    least_so_far = lowest.float().gather(1, order).cummin(dim=1).values
    assert (thresholds.gather(1, order) <= least_so_far).all()


def _lost_in_alignment(_rng, width):
    """After one large product, each of the others is just too small to be kept."""
    sizes = 2.0 ** -(np.arange(256) % 8 + 7) * (1 - 2.0**-11)
    queries, rows = np.full((4, width), 2.0**-6), np.repeat(sizes[:, None], width, axis=1)
    queries[:, 0] = rows[:, 0] = 2.0**4
    return queries, rows


def _same_sign(rng, width):
    return np.split(rng.uniform(1, 2, (260, width)), [4])


def _whole_range(rng, width):
    return np.split(
        rng.choice([-1, 1], (260, width)) * 2 ** rng.uniform(-14, 15, (260, width)), [4]
    )


@pytest.mark.parametrize("make", [_lost_in_alignment, _same_sign, _whole_range])
@pytest.mark.parametrize("width", [64, 128, 768])
def test_both_kernels_accumulate_as_well_as_the_margin_assumes(make, width, rng):
    queries, rows = (on_device(part).half() for part in make(rng, width))
    biases = rows.double().square().sum(dim=1) / -2
    lowest, highest = score_range(queries, rows, biases)

    twice = rows.repeat_interleave(2, dim=0), biases.float().repeat_interleave(2)
    scores = screen.best_scores(queries, *twice, group=2).T
    assert ((lowest <= scores) & (scores <= highest)).all()

    every_pair, wanted = queries.repeat_interleave(8, dim=0), on_device(np.ones((2, 32), bool))
    thresholds = lowest[:, :8].reshape(-1).float()
    found = revisit.survivors(every_pair, rows, biases.float(), thresholds, wanted, room=1)
    fewest, most = (
        (bound.repeat_interleave(8, dim=0) >= thresholds[:, None]).sum(dim=1)
        for bound in (lowest, highest)
    )
    assert ((fewest <= found.counts) & (found.counts <= most)).all()


def test_quantized_rows_are_finite_and_never_subnormal(rng):
    rows = rng.standard_normal((64, 30))
    quantized = quantized_by(
        Quantizer(on_device(rows), is_cosine=False), rows * np.logspace(-9, 9, 64)[:, None]
    )
    tiny = quantized_by(Quantizer(on_device(np.zeros((1, 30))), is_cosine=False), rows * 2.0**-22)
    sizes = torch.cat([quantized.values, tiny.values]).abs()
    assert sizes.max() == 65504
    assert sizes[sizes > 0].min() >= 2.0**-14


@pytest.mark.parametrize(("groups", "k"), [(5, 5), (300, 1), (1001, 10), (1001, 600)])
def test_k_groups_reach_the_kth_score(groups, k, rng):
    best = on_device(rng.standard_normal((groups, 50), np.float32))
    reaching = (best >= screen.kth_score(best, k)).sum(dim=0)
    assert reaching.min() >= k
    assert reaching.float().mean() <= 1.1 * k
