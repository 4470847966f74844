"""With eps > 0, the i-th distance is at most (1 + eps) times the true i-th."""

import numpy as np
import pytest
import reference
from cases import CASES, HARD_DATA, Case
from hypothesis import given, settings
from hypothesis import strategies as st

from tonari.search.searcher import Searcher

SCREENED = ("euclidean", "cosine", "sqeuclidean", "manhattan", "chebyshev", "p1.5", "hamming")


@pytest.mark.parametrize("case", [c for c in CASES if c.label in SCREENED], ids=str)
@settings(max_examples=12)
@given(
    kind=st.sampled_from(sorted(HARD_DATA)),
    columns=st.sampled_from([2, 3, 9, 30]),
    eps=st.sampled_from([1e-9, 0.1, 0.5, 2, 1e6]),
    k=st.sampled_from([1, 4, 50]),
    own_rows=st.booleans(),
)
def test_guarantee(case, kind, columns, eps, k, own_rows):
    rows = HARD_DATA[kind](np.random.default_rng(k), (250 if own_rows else 900, columns))
    X, Q = rows[:-20], None if own_rows else rows[-20:]
    distances, indices = case.index(X).query(Q, k, eps=eps)

    every = reference.distance_matrix(X, X if own_rows else Q, case.metric, case.params(X))
    true = reference.nearest_in(every, k, own_rows)[0]
    assert (distances <= (1 + eps) * true * (1 + 1e-14)).all()
    np.testing.assert_allclose(distances, np.take_along_axis(every, indices, 1), rtol=1e-14)
    assert (np.diff(distances) >= 0).all()
    assert (np.diff(np.sort(indices)) > 0).all()
    assert not own_rows or (indices != np.arange(len(X))[:, None]).all()


@pytest.mark.parametrize("algorithm", ["kd_tree", "ball_tree", "projection", "sweep"])
def test_a_larger_eps_examines_fewer_rows(algorithm, rng):
    rows = rng.standard_normal((20_050, 6)) * [4, 2, 1, 1, 1, 1]
    searcher = Searcher(rows[50:], algorithm=algorithm)
    exact, loose, looser = (searcher.nearest(rows[:50], 5, eps).work[0] for eps in (0, 0.5, 3))
    assert looser < loose < 0.8 * exact


def test_eps_zero_is_exact_after_an_approximate_search(rng):
    rows, case = rng.standard_normal((2000, 5)), Case("euclidean", "kd_tree")
    index, expected = case.index(rows), case.expected(rows, rows[:99] + 0.3, 5)
    assert (index.query(rows[:99] + 0.3, 5, eps=9)[1] != expected[1]).any()
    reference.assert_same(index.query(rows[:99] + 0.3, 5), expected)
