"""Sparse rows give the very distances of their dense forms."""

import tracemalloc

import numpy as np
import pytest
import reference
import scipy.sparse
from cases import HARD_DATA, algorithm_of
from sklearn.preprocessing import normalize

from tonari import Index
from tonari._utils.workers import Workers
from tonari.search import column_lists
from tonari.search.algorithms import sparse
from tonari.search.searcher import Searcher

METRICS = ["euclidean", "sqeuclidean", "cosine", "manhattan"]


@pytest.mark.parametrize("row_pass_cost", [-1, 1000], ids=["by row", "by column"])
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("density", [0, 0.03, 0.4, 1])
def test_same_as_dense(metric, density, row_pass_cost, monkeypatch, rng):
    monkeypatch.setattr(sparse, "ROW_PASS_COST", row_pass_cost)
    for name, make in HARD_DATA.items():
        print(name)
        rows = make(rng, (150, 27)) * (rng.random((150, 27)) < density)
        X, Q = rows[:130], rows[125:]
        index = Index(scipy.sparse.csr_matrix(X), metric)
        expected, queries = reference.nearest(X, Q, 40, metric), scipy.sparse.csr_matrix(Q)
        for k in (1, 40):
            reference.assert_same(index.query(queries, k), [part[:, :k] for part in expected])
        reference.assert_same(index.query(None, 3), reference.nearest(X, None, 3, metric))


def texts(rng, count, columns=3000):
    """Rows like TF-IDF: a few columns are common and light, and most are rare and heavy."""
    odds = 1 / np.arange(1, columns + 1)
    used = rng.choice(columns, (count, 12), p=odds / odds.sum()).ravel()
    starts = np.arange(count + 1) * 12
    return scipy.sparse.csr_matrix((np.log(2.0 + used), used, starts), (count, columns))


@pytest.mark.parametrize("signs", [[1], [1, -1], [1, 1e-30, -1e-50]], ids=str)
def test_skipping_common_columns_loses_no_row(signs, monkeypatch, rng):
    monkeypatch.setattr(sparse, "MIN_SKIPPING_ROWS", 0)
    rows = texts(rng, 500, 300).toarray() * rng.choice(signs, (500, 300))
    rows[::50], rows[1::7] = 0, rows[1] * rng.integers(1, 9, (72, 1))
    X, Q = rows[:450], rows[420:]
    index, queries = Index(scipy.sparse.csr_matrix(X), "cosine"), scipy.sparse.csr_matrix(Q)
    distances, indices = reference.nearest(X, Q, 450, "cosine")
    for k in (1, 5, 40, 450):
        reference.assert_same(index.query(queries, k), (distances[:, :k], indices[:, :k]))
    for radius in (0, distances[2, 3], 1):
        found = Searcher(scipy.sparse.csr_matrix(X), "cosine").within(queries, radius)
        assert found.indices.tolist() == indices[distances <= radius].tolist()


def test_most_pairs_of_short_texts_are_skipped(rng):
    searcher = Searcher(texts(rng, 5000), "cosine")
    examined, verified = searcher.nearest(searcher.checked_queries(texts(rng, 100)), 5).work
    assert examined + verified < 0.02 * 5000 * 100


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr"])
def test_any_format_against_dense_or_sparse(form, rng):
    X = rng.integers(-1, 2, (60, 9)).astype(np.int8)
    expected, stored = reference.nearest(X, X[:20], 4), scipy.sparse.coo_array(X).asformat(form)
    reference.assert_same(Index(stored).query(X[:20], 4), expected)
    reference.assert_same(
        Index(X).query(scipy.sparse.coo_array(X[:20]).asformat(form), 4), expected
    )


def test_unsorted_and_repeated_entries_are_summed_and_the_input_is_untouched():
    X = scipy.sparse.csr_matrix(([1.0, 2.0, 3.0, 0.0], [2, 0, 2, 1], [0, 3, 4]), (2, 3))
    distances, indices = Index(X, "manhattan").query(X, 2)
    assert (distances.tolist(), indices.tolist()) == ([[0, 6], [0, 6]], [[0, 1], [1, 0]])
    assert X.indices.tolist() == [2, 0, 2, 1]


@pytest.mark.parametrize("metric", METRICS)
def test_a_billion_columns_are_never_made_dense(metric, rng):
    narrow = rng.random((200, 16)) * (rng.random((200, 16)) < 0.3)
    narrow[:150, 3] = 0  # a column that only queries use
    small = scipy.sparse.csr_matrix(narrow)
    columns = small.indices * (2**26 + 1)  # each stays in its lane
    wide = scipy.sparse.csr_matrix((small.data, columns, small.indptr), (200, 2**30))
    Index(small, metric).query(small, 1)
    tracemalloc.start()
    found = Index(wide[:150], metric).query(wide[150:], 5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    reference.assert_same(found, reference.nearest(narrow[:150], narrow[150:], 5, metric))
    assert peak < 5e6


def test_rows_with_no_column_in_common_are_not_verified_under_cosine():
    searcher = Searcher(scipy.sparse.identity(3000, format="csr"), "cosine")
    result = searcher.nearest(None, 2)
    assert result.indices[[0, 1, 2999]].tolist() == [[1, 2], [0, 2], [0, 1]]
    assert result.work[1] == 3000


def test_a_callable_gets_sparse_rows(rng):
    X = rng.integers(3, size=(20, 4))
    found = Index(scipy.sparse.csr_matrix(X), lambda a, b: abs(a - b).sum()).query(X[:3], 4)
    reference.assert_same(found, reference.nearest(X, X[:3], 4, "manhattan"))


def test_refusals_name_the_remedy():
    X = scipy.sparse.csr_matrix([[1.0, 0], [0, 0], [0, 2]])
    with pytest.raises(ValueError, match="'kd_tree' cannot serve sparse input; use auto, brute"):
        Index(X, algorithm="kd_tree")
    with pytest.raises(ValueError, match=r"chebyshev does not take sparse input. Use euclidean"):
        Index(X, "chebyshev")
    X[2, 1] = np.nan
    with pytest.raises(ValueError, match="NaN at row 2, column 1"):
        Index(X)


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_column_lists_hold_the_unit_rows_on_any_threads(threads, monkeypatch, rng):
    monkeypatch.setattr(column_lists, "THREAD_VALUES", 1)
    searcher = Searcher(texts(rng, 300, 50), "cosine")
    lists = column_lists.lists_of(algorithm_of(searcher)._rows, 51, Workers(threads))
    unit = normalize(searcher.stored).tocsc()
    np.testing.assert_array_equal(lists.columns.starts[:-1], unit.indptr)
    np.testing.assert_array_equal(lists.columns.positions, unit.indices)
    np.testing.assert_allclose(lists.columns.values, unit.data, rtol=1e-6)
    for tier, norms in enumerate(lists.norms):
        held = unit.toarray()[:, lists.tiers[:-1] <= tier]
        np.testing.assert_allclose(norms[:300], np.linalg.norm(held, axis=1), rtol=1e-6)
