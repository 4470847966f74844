"""The look in 8 bits at a projection's survivors, which other test data is too narrow for."""

import numpy as np
import pytest
import reference
from cases import HARD_DATA, Case, algorithm_of

from tonari.search import costs
from tonari.search.collector import VERIFIED
from tonari.search.quantized import rescreen
from tonari.search.searcher import Searcher


@pytest.fixture(autouse=True)
def always_rescreen(monkeypatch):
    monkeypatch.setattr(rescreen, "MIN_COLUMNS", 64)
    monkeypatch.setattr(rescreen, "MAX_FINALISTS_PER_NEIGHBOR", 1000)
    monkeypatch.setattr(costs, "with_rescreen", lambda cost, *_: cost._replace(verifying=0))
    monkeypatch.setattr(costs, "max_projected_k", lambda *_: 1000)
    monkeypatch.setattr(costs, "verified_in", lambda *_: 1000)  # as for many more rows


def pixels(rng, rows, columns):
    mixed = rng.standard_normal((rows, 12)) @ rng.standard_normal((12, columns))
    return (100 + 20 * mixed).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("label", ["euclidean", "cosine"])
@pytest.mark.parametrize("name", HARD_DATA)
def test_hard_data(label, name, rng):
    rows = HARD_DATA[name](rng, (560, 70))
    Case(label, "projection").check(rows[:-12], rows[-16:], 1, 7, 40)


@pytest.mark.parametrize("columns", [64, 65, 127, 129])
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean"])
@pytest.mark.parametrize("divisor", [1, 255])
def test_little_more_than_k_rows_of_pixels_are_verified(columns, metric, divisor, rng):
    rows = pixels(rng, 630, columns)
    X, Q = np.split(rows if divisor == 1 else rows / divisor, [600])
    searcher = Searcher(X, metric, algorithm="projection")
    result = searcher.nearest(Q, 10)
    reference.assert_same(result, reference.nearest(X, Q, 10, metric))
    assert result.work[VERIFIED] < 13 * len(Q)
    stored = algorithm_of(searcher)._rescreens[0].screen.get()._byte_rows.rows
    assert np.shares_memory(stored, searcher.stored) == (divisor == 1)


def test_bytes_are_passed_over_where_they_would_have_to_find_many_times_k_rows(monkeypatch, rng):
    monkeypatch.setattr(rescreen, "MAX_FINALISTS_PER_NEIGHBOR", 2)
    X = pixels(rng, 30, 70).repeat(30, axis=0) + rng.normal(0, 0.01, (900, 70))
    searcher, Q, scanned = Searcher(X, algorithm="projection"), X[::45] + 0.001, []
    monkeypatch.setattr(rescreen, "_verify", lambda *given: scanned.append(given))
    reference.assert_same(searcher.nearest(Q, 5), reference.nearest(X, Q, 5))
    assert algorithm_of(searcher)._rescreens[0].screen.is_built
    assert not scanned


def test_queries_between_and_beyond_the_bytes_and_ties_among_the_rows(rng):
    X = pixels(rng, 600, 70)
    X[300:] = X[:300]
    X[300:, 0] ^= 1
    Q = X[:40] + rng.uniform(-1, 1, (40, 70)) * np.geomspace(0.1, 900, 40)[:, None]
    Q[::2, 0] = X[:40:2, 0] // 2 * 2 + 0.5  # halfway between each row and its twin
    for k in (1, 9, 599, 600):
        found = Searcher(X, algorithm="projection").nearest(Q, k)
        reference.assert_same(found, reference.nearest(X, Q, k))


@pytest.mark.parametrize("eps", [0.2, 1, 3])
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine"])
def test_approximate_search_keeps_its_bound(metric, eps, rng):
    X, Q = np.split(pixels(rng, 3200, 70), [3000])
    found = Searcher(X, metric, algorithm="projection").nearest(Q, 10, eps).distances
    assert (found <= (1 + eps) * reference.nearest(X, Q, 10, metric)[0]).all()
