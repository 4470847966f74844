"""Metrics against SciPy and scikit-learn, and distances that are undefined or taken as given."""

import threading
import tracemalloc

import numpy as np
import pytest
import reference
from cases import HARD_DATA, Case
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import nan_euclidean_distances

from tonari import Index
from tonari.search.searcher import Searcher

WEIGHTS = np.array([0.5, 0, 3, 1, 1, 2, 0.1, 7, 1, 4])


@pytest.mark.parametrize(
    ("metric", "params"),
    [
        ("minkowski", {"p": 0.3, "w": WEIGHTS}),
        ("minkowski", {"p": 3}),
        ("minkowski", {"p": 40}),
        ("euclidean", {"w": WEIGHTS}),
        ("cityblock", {"w": WEIGHTS}),
        ("chebyshev", {"w": WEIGHTS}),
        ("hamming", {"w": WEIGHTS}),
        ("jaccard", {"w": WEIGHTS}),
        ("canberra", {"w": WEIGHTS}),
        ("correlation", {}),
    ],
)
def test_parameters_mean_what_they_do_in_scipy(metric, params, rng):
    X = rng.integers(4, size=(300, 10)) / 3
    expected = np.sort(cdist(X[:30], X, metric, **params))[:, :9]
    found = Index(X, metric, metric_params=params).query(X[:30], 9)[0]
    np.testing.assert_allclose(found, expected, atol=1e-14)


def test_a_zero_vector_is_at_one_from_everything():
    distances, indices = Index([[0, 0], [1, 0], [-1, 0]], "cosine").query([[0, 0], [2, 0]], 3)
    assert distances.tolist() == [[1, 1, 1], [0, 1, 2]]
    assert indices.tolist() == [[0, 1, 2], [1, 0, 2]]


@pytest.mark.parametrize("missing", [np.nan, 0.0, -1.0])
def test_missing_values(missing, rng):
    X = 1 + rng.random((80, 11))
    X[rng.random(X.shape) < 0.7] = missing
    expected = np.sort(nan_euclidean_distances(X[:20], X, missing_values=missing))
    found = Index(X, "nan_euclidean", metric_params={"missing_values": missing}).query(X[:20], 80)
    assert np.isnan(expected).any()
    np.testing.assert_allclose(found[0], expected, atol=1e-6)


@pytest.mark.parametrize("kind", HARD_DATA)
@pytest.mark.parametrize("fraction", [0.1, 0.6])
def test_the_screen_for_missing_values_loses_no_neighbor(kind, fraction, rng):
    rows = HARD_DATA[kind](rng, (320, 6))
    rows = np.where(rng.random(rows.shape) < fraction, np.nan, rows)
    Case("nan_euclidean", "brute").check(rows[:300], rows[290:], 1, 7)


def test_the_screen_for_missing_values_rules_most_rows_out(rng):
    X = 1e6 + rng.random((2000, 12))
    X[rng.random(X.shape) < 0.2] = np.nan
    examined, verified = Searcher(X, "nan_euclidean").nearest(X[:20], 5).work
    assert verified < examined / 20


def test_undefined_distances_sort_last_in_row_order(rng):
    X = rng.random((200, 3))
    X[rng.random(X.shape) < 0.8] = np.nan
    Case("nan_euclidean", "auto").check(X, X[:30], 5, 100, 200)


@pytest.mark.parametrize("k", [5, 60])
def test_a_callables_values_are_taken_as_given(k, rng):
    table = rng.choice([np.nan, np.inf, -np.inf, -2.0, 0.0, 1.5], (9, 60))
    index = Index(np.arange(60)[:, None], lambda a, b: table[int(a[0]), int(b[0])])
    reference.assert_same(index.query(np.arange(9)[:, None], k), reference.nearest_in(table, k))


def test_a_callable_runs_on_the_calling_thread_and_cannot_change_the_data(rng):
    X, threads = rng.random((300, 2)), set()

    def careless(a, b):
        threads.add(threading.get_ident())
        b[:] = 0
        return 1.0

    original, index = X.copy(), Index(X, careless, n_jobs=4)
    index.query(X[:200], 1)
    assert threads == {threading.get_ident()}
    np.testing.assert_array_equal(index.__getstate__()["rows"], original)


def test_precomputed_rows_are_left_out_by_number_not_by_distance():
    distances, indices = Index([[9, 1, 2], [0, 0, 0], [3, 3, 1]], "precomputed").query(None, 2)
    assert indices.tolist() == [[1, 2], [0, 2], [0, 1]]
    assert distances.tolist() == [[1, 2], [0, 0], [3, 3]]


def test_scipy_metrics_never_hold_the_whole_matrix(rng):
    X = rng.random((6000, 3))
    index = Index(X, "braycurtis", n_jobs=2)
    index.query(X[:1], 1)
    tracemalloc.start()
    found = index.query(X[:2000], 3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000 * 2000 * 8 / 10
    expected = reference.nearest_in(cdist(X[:50], X, "braycurtis"), 3)
    reference.assert_same([part[:50] for part in found], expected)


@pytest.mark.parametrize(
    "inverse",
    [np.ones((3, 3)), np.diag([1.0, -1, 1]), np.array([[1, 5, 0], [-5, 1, 0], [0, 0, 1e-14]])],
    ids=["singular", "indefinite", "lopsided"],
)
def test_any_mahalanobis_matrix_is_searched_exactly(inverse, rng):
    X, params = rng.standard_normal((400, 3)), {"VI": inverse}
    found = Index(X, "mahalanobis", metric_params=params).query(X[:30] + 0.1, 7)
    reference.assert_same(found, reference.nearest(X, X[:30] + 0.1, 7, "mahalanobis", params))
