import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import distance_matrix
from sklearn import neighbors

from tonari import KNeighborsRegressor
from tonari.voting.averager import Averager
from tonari.voting.neighbors import Neighbors
from tonari.voting.rule import Rule


@pytest.mark.parametrize("weights", ["uniform", "distance", np.exp])
@pytest.mark.parametrize("shape", [(80,), (80, 1), (80, 3)])
def test_it_predicts_as_scikit_learn_does(weights, shape, rng):
    X, y = rng.random((80, 3)), rng.standard_normal(shape)
    Q = np.vstack([X[:3], rng.random((20, 3))])
    ours = KNeighborsRegressor(4, weights=weights).fit(X, y)
    theirs = neighbors.KNeighborsRegressor(4, weights=weights, algorithm="kd_tree").fit(X, y)
    for queries in (Q, None):
        np.testing.assert_allclose(ours.predict(queries), theirs.predict(queries), strict=True)
    assert ours.score(None, y) == pytest.approx(theirs.score(None, y))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(ours)).predict(Q), ours.predict(Q))


@settings(max_examples=40)
@given(
    st.integers(0, 2**32),
    st.sampled_from([13, 400]),
    st.sampled_from([1, 3, 9]),
    st.integers(1, 12),
)
def test_tied_rows_share_and_sample_weights_multiply(seed, rows, levels, k):
    rng = np.random.default_rng(seed)
    X, Q = rng.integers(levels, size=(rows, 2)), rng.integers(2 * levels, size=(9, 2)) / 2
    y, weights = rng.standard_normal(rows), rng.choice([0.5, 1, 7], rows)
    model = KNeighborsRegressor(k, weights="softmax", temperature=1, tied_neighbors="share")
    model.fit(X, y, weights)
    own = distance_matrix(X, X[:9]) + np.where(np.eye(9, rows), np.inf, 0)
    for matrix, found in ((distance_matrix(X, Q), model.predict(Q)), (own, model.predict(None))):
        last = np.sort(matrix)[:, [k - 1]]
        nearer, tied = matrix < last, matrix == last
        parts = nearer + tied * (k - nearer.sum(1, keepdims=True)) / tied.sum(1, keepdims=True)
        parts = parts * np.exp(-matrix) * weights
        np.testing.assert_allclose(found[:9], parts @ y / parts.sum(axis=1), atol=1e-12)


def test_every_k_comes_from_one_pass_and_an_offset_does_not_swamp_the_spread():
    averager = Averager(1e9 + np.array([[0.0], [2], [4], [12]]))
    found = Neighbors(np.arange(1), np.array([[0.0, 1, 1, 2]]), np.array([[0, 1, 2, 3]]))
    means, spreads = averager.average_at(np.array([1, 2, 4]), Rule(), found)
    assert (means.ravel() - 1e9).tolist() == [0, 1, 4.5]
    np.testing.assert_allclose(spreads.ravel(), [0, 1, np.std([0, 2, 4, 12])])


def test_bad_targets_and_silent_neighbors_are_refused():
    X = [[0], [1], [2]]
    for y, cause in (([1, np.nan, 2], "y contains NaN"), ([1, 2], "X has 3 rows"), (None, "None")):
        with pytest.raises(ValueError, match=cause):
            KNeighborsRegressor(1).fit(X, y)
    with pytest.raises(ValueError, match="query 1 are getting zero weights"):
        KNeighborsRegressor(1).fit(X, [1, 2, 3], [1, 0, 1]).predict(X)
