"""Distances whose powers underflow, and rows so far out that whitening blurs them."""

import numpy as np
import pytest
import reference
import scipy.sparse
from cases import ALL, CASES, Case

from tonari import Index
from tonari.search import costs
from tonari.search.quantized import prescreen
from tonari.search.searcher import Searcher

# The metrics whose distances shrink in proportion to the gaps, however small.
PROPORTIONAL = "euclidean manhattan chebyshev p0.5 p1.5 p5_weighted p1_weighted p2_weighted"
PROPORTIONAL += " pinf_weighted seuclidean mahalanobis haversine nan_euclidean"


@pytest.mark.parametrize("algorithm", ALL)
@pytest.mark.parametrize(("p", "unit"), [(200, 1e-3), (2, 1e-170), (16, 1e-25), (2.5, 1e-140)])
def test_rows_whose_powers_underflow_are_in_their_true_order(p, unit, algorithm):
    index = Index(np.array([[3], [1], [2]]) * unit, p=p, algorithm=algorithm)
    distances, indices = index.query([[0]], 3)
    assert indices.tolist() == [[1, 2, 0]]
    np.testing.assert_allclose(distances, [[unit, 2 * unit, 3 * unit]], rtol=1e-15)


@pytest.mark.parametrize("case", [c for c in CASES if c.label in PROPORTIONAL.split()], ids=str)
def test_shrinking_the_gaps_only_shrinks_the_distances(case, rng):
    """The scales straddle the start of underflow for p = 5, 2 and 1.5."""
    rows = case.suited(rng.standard_normal((130, 11)))
    X, Q = rows[:120], rows[118:]
    distances, indices = reference.nearest(
        X * 2.0**-60, Q * 2.0**-60, 6, case.metric, case.params(X)
    )
    for exponent in (-205, -511, -535, -682, -900):
        small = rows * 2.0**exponent
        found = case.index(small[:120]).query(small[118:], 6)
        np.testing.assert_array_equal(found[1], indices)
        np.testing.assert_allclose(found[0], distances * 2.0 ** (exponent + 60), rtol=1e-12)


@pytest.mark.parametrize("algorithm", ALL)
def test_a_large_p_agrees_with_logarithms(algorithm, rng):
    rows = rng.standard_normal((320, 3)) * 10 ** rng.uniform(-4, 0, (320, 1))
    logs = np.logaddexp.reduce(200 * np.log(np.abs(rows[300:, None] - rows[:300])), axis=2)
    distances, indices = reference.nearest_in(np.exp(logs / 200), 7)
    found = Index(rows[:300], p=200, algorithm=algorithm).query(rows[300:], 7)
    np.testing.assert_array_equal(found[1], indices)
    np.testing.assert_allclose(found[0], distances, rtol=1e-12)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_matrix])
def test_tiny_gaps_count_beside_a_large_equal_column(form, rng):
    X = np.column_stack([np.ones(90), rng.standard_normal((90, 10)) * 2.0**-600])
    distances, indices = reference.nearest(X * [0, *[2.0**600] * 10], None, 4)
    reference.assert_same(Index(form(X)).query(None, 4), (distances / 2.0**600, indices))


@pytest.mark.parametrize(
    ("metric", "params", "gap"),
    [
        ("seuclidean", {"V": [1e300, 1]}, 1e-20),
        ("euclidean", {"w": [1e140, 1]}, 1e-170),
        ("minkowski", {"w": [1e-300, 1], "p": 3}, 1e-9),
        ("mahalanobis", {"VI": np.diag([1e-300, 1])}, 1e-20),
        ("mahalanobis", {"VI": np.diag([1e200, 1])}, 1e-280),
    ],
)
def test_weights_do_not_bring_underflow_back(metric, params, gap):
    index = Index([[3 * gap, 5], [gap, 5], [2 * gap, 5]], metric, metric_params=params)
    distances, indices = index.query([[0, 5]], 3)
    assert indices.tolist() == [[1, 2, 0]]
    np.testing.assert_allclose(distances / distances.min(), [[1, 2, 3]], rtol=1e-14)


@pytest.mark.parametrize(
    ("metric", "params"), [("euclidean", {"w": [1, 0]}), ("mahalanobis", {"VI": np.diag([1, 0])})]
)
def test_a_large_gap_that_has_no_weight_hides_no_tiny_one(metric, params):
    index = Index([[3e-170, 5], [1e-170, 6], [2e-170, 7]], metric, metric_params=params)
    distances, indices = index.query([[0, 0]], 3)
    assert (indices.tolist(), distances.tolist()) == ([[1, 2, 0]], [[1e-170, 2e-170, 3e-170]])


@pytest.mark.parametrize("metric", ["hamming", "jaccard"])
def test_a_negligible_weight_does_not_make_rows_equal(metric):
    index = Index([[1, 1], [1, 0]], metric, metric_params={"w": [1e100, 1e-300]})
    assert index.query([[1, 0]], 1)[1].tolist() == [[1]]
    with pytest.raises(ValueError, match="training row 0 underflows"):
        index.query([[1, 0]], 2)


@pytest.mark.parametrize(
    ("label", "scale"), [("sqeuclidean", 1e-161), ("sqeuclidean", 1e-310), ("p2_weighted", 1e-310)]
)
@pytest.mark.parametrize("algorithm", ALL)
def test_every_algorithm_refuses_distances_that_float64_cannot_hold(label, scale, algorithm, rng):
    rows = rng.standard_normal((210, 4)) * scale
    with pytest.raises(ValueError, match=r"training row \d+ underflows.*Rescale"):
        Case(label, algorithm).index(rows[:200]).query(rows[200:], 5)


@pytest.mark.parametrize(
    ("form", "metric", "params"),
    [
        (np.asarray, "sqeuclidean", None),
        (scipy.sparse.csr_matrix, "sqeuclidean", None),
        (np.asarray, "manhattan", {"w": [1e-200]}),
        (np.asarray, "euclidean", {"w": [1e-300]}),
        (np.asarray, "minkowski", {"w": [1e-100], "p": 0.5}),
        (np.asarray, "mahalanobis", {"VI": [[1e-300]]}),
    ],
)
def test_only_equal_rows_are_at_zero(form, metric, params):
    searcher = Searcher(form([[1e-200], [0], [0]]), metric, metric_params=params)
    origin = np.zeros((1, 1))
    found = searcher.nearest(origin, 2)
    assert (found.indices.tolist(), found.distances.tolist()) == ([[1, 2]], [[0, 0]])
    assert searcher.within(origin, 0).indices.tolist() == [1, 2]
    with pytest.raises(ValueError, match="training row 0 underflows"):
        searcher.nearest(origin, 3)
    with pytest.raises(ValueError, match="training row 0 underflows"):
        searcher.within(origin, 1)


@pytest.mark.parametrize("algorithm", [*ALL, "prescreen"])
@pytest.mark.parametrize("columns", [2, 3, 9])
def test_whitening_far_rows_loses_no_neighbor(algorithm, columns, monkeypatch):
    """Far along one axis of the matrix, the other axes' coordinates are mostly rounding."""
    if algorithm == "prescreen":
        algorithm = "brute"
        for name in ("IS_FAST", "MIN_COLUMNS", "MIN_VALUES"):
            monkeypatch.setattr(prescreen, name, 1)
        monkeypatch.setattr(prescreen, "MAX_CROWDING", np.inf)
        monkeypatch.setattr(costs, "max_prescreened_k", lambda *_: 1000)
    params = {"VI": 0.5 + 0.5 * np.eye(columns)}
    for seed in range(5, 9):
        for offset in (1e8, 1e10, 1e11, 1e25):
            rng = np.random.default_rng(seed)
            X = rng.normal(size=(400, columns)) * 1e-5
            X[:30, :2] += [offset, -offset]
            Q = X[:30] + rng.normal(size=(30, columns)) * 1e-5
            searcher = Searcher(X, "mahalanobis", metric_params=params, algorithm=algorithm)
            matrix = reference.distance_matrix(X, Q, "mahalanobis", params)
            reference.assert_same(searcher.nearest(Q, 3), reference.nearest_in(matrix, 3))
            assert len(searcher.within(Q, 1e-5).indices) == (matrix <= 1e-5).sum()


def test_the_whitening_margin_costs_ordinary_rows_nothing(rng):
    X = rng.standard_normal((5000, 3)) + 1e9
    X[7] += 1e9
    params = {"VI": np.eye(3) + 0.5}
    found = Searcher(X, "mahalanobis", metric_params=params).nearest(X[100:200] + 0.1, 5)
    assert found.work[1] < 100 * 6
